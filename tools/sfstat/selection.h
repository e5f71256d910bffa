/* What to count and where, from the options. It tells the user what it had to leave out. */
#pragma once

#include "counters/counters.h"
#include "tools/sfstat/options.h"

struct selection {
    const char *texts[MAX_SETS];
    struct sf_event_set sets[MAX_SETS];
    size_t set_count;
    bool follows_task; /* a COMMAND's own threads, and no CPUs */
    int *cpus, *sockets;
    size_t cpu_count, socket_count;
};

enum sf_status selection_make(struct selection *selection, const struct sf_platform *platform,
                              const struct sf_catalog *catalog, const struct options *options,
                              struct sf_error *err);
void selection_free(struct selection *selection);

/* `task` is the COMMAND's process. Where the kernel lets this user count only user mode, it
 * narrows the events to that and says so. */
enum sf_status selection_open(struct selection *selection, struct sf_platform *platform, pid_t task,
                              struct sf_counters **out, struct sf_error *err);

bool selection_kernel_only(const struct selection *selection, size_t set);
