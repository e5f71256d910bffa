/* What the experiment runs: which kernel, on which CPUs, over how much memory. */
#pragma once

#include "machine/machine.h"

#define SF_MAX_PASSES UINT64_C(1000000000)

struct sf_workload {
    enum sf_kernel kernel;
    int *cpus; /* one for each thread, all on one socket; owned */
    size_t threads;
    uint64_t bytes_per_thread, passes;
    int socket, node;          /* -1: not yet chosen */
    const char *places, *bind; /* in place of OMP_PLACES and OMP_PROC_BIND; unused with `cpus` */
};

/* Checks what is set, and takes every member that is 0, NULL or -1 from the machine, the cpuset and
 * OMP_*: one thread a core of one socket or cluster, 95% of L2, 1,000 passes. Each thread's part is
 * rounded up to whole lines. `node` stays -1 if the threads span several. */
enum sf_status sf_workload_complete(struct sf_workload *workload, const struct sf_machine *machine,
                                    struct sf_error *err);
void sf_workload_free(struct sf_workload *workload);

/* Of the whole array. */
static inline uint64_t sf_workload_bytes(const struct sf_workload *workload)
{
    return workload->threads * workload->bytes_per_thread;
}

/* The memory that the workload may draw on: its node's, or else the machine's. 0 if unknown. */
uint64_t sf_workload_memory(const struct sf_workload *workload, const struct sf_topology *topology);

/* Faults pages in near the workload's CPUs, whatever request.node says. With `or_transparent`, too
 * few reserved huge pages give transparent ones, as (*out)->size then shows, and `err` still says
 * how to reserve them. */
enum sf_status sf_workload_get_pages(const struct sf_workload *workload, struct sf_machine *machine,
                                     struct sf_page_request request, bool or_transparent,
                                     struct sf_pages **out, struct sf_error *err);

const char *sf_kernel_name(enum sf_kernel kernel); /* "sum", "reduction", "write" */
enum sf_status sf_parse_kernel(const char *text, enum sf_kernel *out, struct sf_error *err);
