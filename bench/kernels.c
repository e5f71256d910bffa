/* kernels flush: nanoseconds an access of the serial loop, then of two uses of the interleaved one.
 * kernels sum THREADS BYTES PASSES: GB/s of the sum over BYTES for each thread, on huge pages. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "snoop/experiment.h"

static struct sf_error err;

static void must(enum sf_status status)
{
    if (status != SF_OK) {
        fprintf(stderr, "kernels: %s\n", err.message);
        exit(1);
    }
}

static double ns_an_access(struct sf_machine *machine, const struct sf_pages *pages,
                           enum sf_touch_mode mode, const struct sf_touch *lines, size_t count)
{
    double best = INFINITY;
    for (int i = 0; i < 50; i++) {
        uint64_t accesses = machine->accesses, start = sf_monotonic_ns();
        sf_machine_touch(machine, pages, mode, lines, count);
        best = fmin(best,
                    (double)(sf_monotonic_ns() - start) / (double)(machine->accesses - accesses));
    }
    return best;
}

/* The classic method's one line, a reading's five weighted lines, and a check's slice of a page. */
static void time_flushes(struct sf_machine *machine, const struct sf_pages *pages)
{
    enum { WEIGHTED = 5, SLICE = SF_HUGE_LINES / 24 };
    static struct sf_touch one = { 0, 1000 }, weighted[WEIGHTED], slice[SLICE];
    for (size_t i = 0; i < SLICE; i++)
        slice[i] = (struct sf_touch){ i * 7919 % SF_HUGE_LINES * SF_LINE_BYTES, 4 };
    for (size_t i = 0; i < WEIGHTED; i++)
        weighted[i] = (struct sf_touch){ slice[i].offset, 64 >> i };
    printf("%.1f ", ns_an_access(machine, pages, SF_TOUCH_SERIAL, &one, 1));
    printf("%.1f ", ns_an_access(machine, pages, SF_TOUCH_INTERLEAVED, weighted, WEIGHTED));
    printf("%.1f\n", ns_an_access(machine, pages, SF_TOUCH_INTERLEAVED, slice, SLICE));
}

static void time_sum(struct sf_machine *machine, const struct sf_workload *workload,
                     const struct sf_pages *pages)
{
    struct sf_platform *platform;
    struct sf_experiment *experiment;
    struct sf_trial trial;
    must(sf_platform_open(machine, NULL, &platform, &err));
    must(sf_experiment_open(platform, workload, NULL, &experiment, &err));
    must(sf_experiment_run(experiment, &(struct sf_placement){ .pages = pages }, &trial, &err));
    printf("%.2f\n", trial.gb_per_s);
    must(sf_experiment_close(experiment, &err));
    sf_platform_close(platform);
}

int main(int argc, char **argv)
{
    struct sf_workload workload = { .socket = -1, .node = -1, .threads = 1 };
    bool sum = argc == 5 && strcmp(argv[1], "sum") == 0;
    if (sum) {
        workload.threads = strtoull(argv[2], NULL, 10);
        workload.bytes_per_thread = strtoull(argv[3], NULL, 10);
        workload.passes = strtoull(argv[4], NULL, 10);
    }
    struct sf_machine *machine;
    struct sf_pages *pages;
    must(sf_machine_open(&(struct sf_machine_options){ 0 }, &machine, &err));
    must(sf_workload_complete(&workload, machine, &err));
    struct sf_page_request request = { .size = SF_PAGE_THP,
                                       .count = sf_workload_bytes(&workload) / SF_HUGE_BYTES + 1 };
    must(sf_workload_get_pages(&workload, machine, request, false, &pages, &err));
    if (sum)
        time_sum(machine, &workload, pages);
    else
        time_flushes(machine, pages);
    sf_machine_release_pages(machine, pages, 0);
    sf_workload_free(&workload);
    sf_machine_close(machine);
    return 0;
}
