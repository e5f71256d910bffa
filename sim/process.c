#include "sim/process.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/order.h"
#include "sim/cpus.h"
#include "sim/kernel.h"
#include "sim/pages.h"
#include "sim/registers.h"

enum { MOST_CORES = 128, PASSES = 100 };

struct stand_in {
    int cpus[MOST_CORES];
    struct sf_thread_time times[MOST_CORES];
    struct sim_slot slots[MOST_CORES]; /* no L2 is larger than a page */
    struct sim_pages pages;
    struct sf_kernel_run run;
};

/* It runs on the cores, and in the memory, of the first node that we may use. */
static enum sf_status cast_stand_in(const struct sim *sim, struct stand_in *out,
                                    struct sf_error *err)
{
    const struct sf_topology *topology = sim->topology;
    const struct sf_cpu *first;
    SF_TRY(sf_topology_find_cpu(topology, -1, -1, &first, err));
    struct sf_kernel_run *run = &out->run;
    *run = (struct sf_kernel_run){
        .pages = &out->pages.public,
        .bytes_per_thread = topology->l2_bytes * 95 / 100 / SF_LINE_BYTES * SF_LINE_BYTES,
        .passes = PASSES,
        .cpus = out->cpus,
        .times = out->times,
    };
    const struct sf_cpu *end = topology->cpus + topology->cpu_count;
    for (const struct sf_cpu *cpu = first;
         cpu < end && cpu->node == first->node && (cpu == first || cpu->core > cpu[-1].core); cpu++)
        if (cpu->allowed && sf_sim_online(sim, cpu->id))
            out->cpus[run->threads++] = cpu->id;

    const size_t count = howmany(run->threads * run->bytes_per_thread, SF_HUGE_BYTES);
    if (count == 0 || count >= sim->node_bytes / SF_HUGE_BYTES)
        return sf_fail(err, SF_UNAVAILABLE, "the simulated machine has no room for a process");
    out->pages = (struct sim_pages){ .public = { SF_PAGE_2M, SF_HUGE_BYTES, count, .fd = -1 },
                                     .slots = out->slots };
    for (size_t i = 0, n = 0; i < count; n++) {
        out->slots[i].physical = sf_sim_shuffled_frame(sim, first->node, sim->processes, n);
        i += out->slots[i].physical != 0;
    }
    return SF_OK;
}

enum sf_status sf_sim_process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                    struct sf_error *err)
{
    SIM_ENTER(self);
    SF_TRY(sf_sim_check(sim, SF_NEED_FRAME_NUMBERS, err));
    const bool fresh = sim->processes == 0 || pid != sim->last_process;
    sim->processes += fresh;
    sim->last_process = pid;

    struct stand_in stand_in;
    SF_TRY(cast_stand_in(sim, &stand_in, err));
    if (fresh)
        SF_TRY(sf_sim_run_trial(sim, &stand_in.run, err));

    *count = stand_in.pages.public.count;
    *physical = calloc(*count, sizeof **physical);
    if (!*physical)
        return sf_fail_memory(err);
    for (size_t i = 0; i < *count; i++)
        (*physical)[i] = stand_in.slots[i].physical;
    qsort(*physical, *count, sizeof **physical, sf_compare_addresses);
    return SF_OK;
}
