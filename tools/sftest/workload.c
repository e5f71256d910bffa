#include "tools/sftest/workload.h"

struct sftest_workload sftest_workload = { .socket = -1, .pool_factor = 4 };

static enum sf_status set_page_size(const struct cli_option *option, const char *text,
                                    struct sf_error *err)
{
    sftest_workload.page_size_given = true;
    return cli_page_size(option, text, err);
}

static enum sf_status set_pool_factor(const struct cli_option *option, const char *text,
                                      struct sf_error *err)
{
    sftest_workload.pool_factor_given = true;
    return cli_number(option, text, err);
}

const struct cli_option sftest_workload_options[] = {
    { "threads", 0, "N", "threads (OMP_NUM_THREADS; default: one a core of one socket)", cli_number,
      &sftest_workload.threads, .min = 1, .max = SF_MAX_CPU_ID },
    { "cpus", 'C', "LIST", "one CPU for each thread, as in 0-11,24", cli_cpus,
      .target = &sftest_workload.cpus },
    { "socket", 0, "N", "the socket to run on (default: the one with most CPUs for us)", cli_id,
      .target = &sftest_workload.socket },
    { "places", 0, "PLACES", "as OMP_PLACES, which sudo drops", cli_text,
      .target = &sftest_workload.places },
    { "bind", 0, "POLICY", "as OMP_PROC_BIND: close, spread or primary", cli_text,
      .target = &sftest_workload.bind },
    { "bytes", 0, "SIZE", "memory for each thread (default: 95% of its L2)", cli_size,
      &sftest_workload.bytes_per_thread, .min = SF_LINE_BYTES, .max = UINT64_C(1) << 40 },
    { "page-size", 0, "SIZE", "4K, 2M, 1G or thp (default: 2M, or thp if too few are reserved)",
      set_page_size, .target = &sftest_workload.page_size },
    { "dir", 0, "DIR", "the map store, which is only read", cli_text,
      .target = &sftest_workload.dir },
    { "pool-factor", 0, "N", "pages in the pool for each that is used (with --pick, 4 by default)",
      set_pool_factor, &sftest_workload.pool_factor, .min = 1, .max = 64 },
    { 0 },
};

enum sf_status sftest_make_workload(const struct sf_machine *machine, struct sf_workload *workload,
                                    struct sf_error *err)
{
    struct sftest_workload *given = &sftest_workload;
    workload->cpus = given->cpus.ids;
    given->cpus.ids = NULL;
    workload->threads = given->threads ? given->threads : given->cpus.count;
    workload->socket = given->socket;
    workload->node = -1;
    workload->places = given->places;
    workload->bind = given->bind;
    if (workload->bytes_per_thread == 0)
        workload->bytes_per_thread = given->bytes_per_thread;

    if (workload->cpus && (given->places || given->bind))
        return sf_fail(err, SF_INVALID, "--cpus leaves nothing for --places or --bind to decide");
    if (workload->cpus && workload->threads > given->cpus.count)
        return sf_fail(err, SF_INVALID, "--threads is %zu, but --cpus lists only %zu",
                       workload->threads, given->cpus.count);
    return sf_workload_complete(workload, machine, err);
}
