#include "sim/sim.h"

#include <errno.h>
#include <stdlib.h>

#include "sim/clock.h"
#include "sim/core.h"
#include "sim/cpus.h"
#include "sim/crew.h"
#include "sim/kernel.h"
#include "sim/pages.h"
#include "sim/pci.h"
#include "sim/perf.h"
#include "sim/pmus.h"
#include "sim/process.h"
#include "sim/registers.h"
#include "sim/touch.h"

static void close_sim(void *self)
{
    struct sim *sim = self;
    for (size_t i = 0; sim->sockets && i < sim->spec.sockets; i++)
        free(sim->sockets[i].slices);
    free(sim->sockets);
    free(sim->cpus);
    free(sim->functions);
    free(sim->roles);
    free(sim->pmus);
    free(sim->nodes);
    free(sim->taken_frames);
    free(sim->node_hash.slices);
    free(sim->socket_hash.slices);
    free(sim->spec.cpuset.ids);
    pthread_key_delete(sim->pinned);
    pthread_mutex_destroy(&sim->lock);
    free(sim);
}

static const struct sf_machine_ops ops = {
    .check = sf_sim_check,
    .close = close_sim,
    .use_msr_driver = sf_sim_use_msr_driver,
    .list_pci = sf_sim_list_pci,
    .read_registers = sf_sim_read_registers,
    .write_registers = sf_sim_write_registers,
    .list_pmu_folder = sf_sim_list_pmu_folder,
    .read_pmu_file = sf_sim_read_pmu_file,
    .open_perf = sf_sim_open_perf,
    .enable_perf = sf_sim_enable_perf,
    .read_perf = sf_sim_read_perf,
    .close_perf = sf_sim_close_perf,
    .get_pages = sf_sim_get_pages,
    .check_pages = sf_sim_check_pages,
    .swap_pages = sf_sim_swap_pages,
    .release_pages = sf_sim_release_pages,
    .physical_addresses = sf_sim_physical_addresses,
    .process_pages = sf_sim_process_pages,
    .pin = sf_sim_pin,
    .touch = sf_sim_touch,
    .run_kernel = sf_sim_run_kernel,
    .run_crew = sf_sim_run_crew,
    .now_ns = sf_sim_now_ns,
    .now_tsc = sf_sim_now_tsc,
};

static enum sf_status init_hashes(struct sim *sim, struct sf_error *err)
{
    const struct sim_spec *spec = &sim->spec;
    const unsigned node_slices = spec->slices / spec->clusters;
    if (spec->clusters > 1)
        SF_TRY(sf_sim_hash_make(&sim->socket_hash, spec->slices, err));
    return spec->hash[0] ? sf_sim_hash_read(&sim->node_hash, spec->hash, node_slices, err)
                         : sf_sim_hash_make(&sim->node_hash, node_slices, err);
}

static enum sf_status init_socket(struct sim *sim, unsigned index, struct sf_error *err)
{
    struct sim_socket *socket = &sim->sockets[index];
    socket->slices = calloc(sim->spec.part->tiles, sizeof *socket->slices);
    if (!socket->slices)
        return sf_fail_memory(err);
    socket->settled_ns = sim->now_ns;
    for (unsigned i = 0; i < sim->spec.part->tiles; i++) {
        socket->slices[i].settled_ns = sim->now_ns;
        sf_sim_box_init(sim, &socket->slices[i].box, (struct sim_source){ SIM_CHA, index, i });
    }
    for (unsigned i = 0; i < sim->design->channels; i++)
        sf_sim_box_init(sim, &socket->channels[i], (struct sim_source){ SIM_IMC, index, i });
    for (size_t i = 0; i < SF_COUNT(socket->energy_offsets); i++)
        socket->energy_offsets[i] = sf_sim_first_count(sim);
    for (size_t i = 0; i < SF_COUNT(socket->entry_slices); i++)
        socket->entry_slices[i] = sf_random_below(&sim->random, sim->spec.slices);
    socket->hot_slice = sf_random_below(&sim->random, sim->spec.slices);
    return SF_OK;
}

static enum sf_status init_counters(struct sim *sim, struct sf_error *err)
{
    sim->sockets = calloc(sim->spec.sockets, sizeof *sim->sockets);
    sim->cpus = calloc(sim->topology->cpu_count, sizeof *sim->cpus);
    if (!sim->sockets || !sim->cpus)
        return sf_fail_memory(err);
    for (unsigned socket = 0; socket < sim->spec.sockets; socket++)
        SF_TRY(init_socket(sim, socket, err));

    /* Before Ice Lake, two threads split their core's eight counters. */
    const bool split = sim->design->generation < ICX && sim->spec.threads > 1;
    sim->general_counters = split ? SIM_MOST_GENERAL / 2 : SIM_MOST_GENERAL;
    for (size_t cpu = 0; cpu < sim->topology->cpu_count; cpu++)
        sf_sim_core_init(sim, (int)cpu);
    sf_sim_meddle(sim);
    return SF_OK;
}

enum sf_status sf_sim_open(const char *spec, struct sf_machine *machine, struct sf_error *err)
{
    struct sim *sim = calloc(1, sizeof *sim);
    if (!sim)
        return sf_fail_memory(err);
    errno = pthread_key_create(&sim->pinned, NULL);
    if (errno != 0) {
        free(sim);
        return sf_fail(err, SF_NO_MEMORY, "too many simulated machines are open");
    }
    /* Recursive, so that a crash handler can put registers back. */
    sim->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    machine->ops = &ops;
    machine->self = sim;

    SF_TRY(sf_sim_parse_spec(spec, &sim->spec, err));
    sim->design = sim->spec.part->design;
    sim->random.state = sim_draw(sim, 0);
    sim->now_ns = SIM_BOOT_NS;
    sim->until_loss = sf_random_below(&sim->random, 100);
    SF_TRY(init_hashes(sim, err));
    SF_TRY(sf_sim_describe(sim, &machine->is, err));
    SF_TRY(init_counters(sim, err));
    SF_TRY(sf_sim_pci_init(sim, err));
    SF_TRY(sf_sim_pmus_init(sim, err));
    return sf_sim_memory_init(sim, err);
}
