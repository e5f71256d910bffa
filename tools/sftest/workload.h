/* The options that `sftest` and `sftest run` share: where the threads run, and on what memory. */
#pragma once

#include "base/parse.h"
#include "snoop/workload.h"
#include "tools/cli/options.h"

/* Filled in by the table below. Zero, NULL and -1 are "not given". */
struct sftest_workload {
    uint64_t threads, bytes_per_thread;
    struct sf_cpu_list cpus;
    int socket;
    const char *places, *bind;
    enum sf_page_size page_size;
    bool page_size_given; /* if not, transparent huge pages may stand in for reserved ones */
    const char *dir;
    uint64_t pool_factor; /* 4 unless given */
    bool pool_factor_given;
};

extern struct sftest_workload sftest_workload;
extern const struct cli_option sftest_workload_options[];

/* Completes `workload` from the options and the machine. Set its kernel and passes first, and its
 * bytes_per_thread if that is to stand whatever --bytes says. The caller frees it, failed or not.
 */
enum sf_status sftest_make_workload(const struct sf_machine *machine, struct sf_workload *workload,
                                    struct sf_error *err);
