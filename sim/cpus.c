#include "sim/cpus.h"

#include <stdio.h>
#include <stdlib.h>

static void describe_processor(const struct sim_spec *spec, struct sf_processor *out)
{
    const struct sim_part *part = spec->part;
    *out = (struct sf_processor){
        .vendor = "GenuineIntel", .family = 6, .model = part->model, .stepping = part->stepping
    };
    snprintf(out->identity, sizeof out->identity, "GenuineIntel-6-%X-%X", part->model,
             part->stepping);
    snprintf(out->name, sizeof out->name, "Simulated Xeon (%s, %u slices)", part->name,
             (unsigned)spec->slices);
}

/* As Linux numbers them: the first thread of every core, socket by socket, then the second. */
static void describe_cpus(const struct sim_spec *spec, struct sf_topology *topology)
{
    for (size_t id = 0; id < topology->cpu_count; id++) {
        const size_t core = id % topology->core_count, socket = core / spec->cores;
        topology->cpus[id] = (struct sf_cpu){
            .id = (int)id,
            .socket = (int)socket,
            .core = (int)core,
            .node = (int)(core * spec->clusters / spec->cores),
            .allowed = spec->cpuset.count == 0,
        };
        topology->sockets[socket] = (int)socket;
    }
    for (size_t i = 0; i < spec->cpuset.count; i++)
        topology->cpus[spec->cpuset.ids[i]].allowed = true;
}

static enum sf_status describe_nodes(const struct sim *sim, struct sf_topology *topology,
                                     struct sf_error *err)
{
    for (size_t id = 0; id < topology->node_count; id++) {
        struct sf_range *range = malloc(sizeof *range);
        if (!range)
            return sf_fail_memory(err);
        *range = (struct sf_range){ id * sim->node_bytes, (id + 1) * sim->node_bytes };
        topology->nodes[id] = (struct sf_node){
            .id = (int)id,
            .socket = (int)(id / sim->spec.clusters),
            .bytes = sim->node_bytes,
            .ranges = range,
            .range_count = 1,
        };
    }
    return SF_OK;
}

enum sf_status sf_sim_describe(struct sim *sim, struct sf_description *is, struct sf_error *err)
{
    const struct sim_spec *spec = &sim->spec;
    const struct sim_cache_shape *l2 = &sim->design->l2;
    is->simulated = true;
    is->seed = spec->seed;
    is->settings = (struct sf_settings){ .host = "simulated", .kernel = "simulated" };
    describe_processor(spec, &is->processor);

    struct sf_topology *topology = &is->topology;
    *topology = (struct sf_topology){
        .cpu_count = spec->sockets * spec->cores * spec->threads,
        .socket_count = spec->sockets,
        .node_count = spec->sockets * spec->clusters,
        .core_count = spec->sockets * spec->cores,
        .dies_per_socket = 1,
        .l2_bytes = l2->sets * l2->ways * SF_LINE_BYTES,
        .l3_bytes = spec->slices * sim->design->l3_slice_kib * 1024,
        .l2_ways = l2->ways,
    };
    topology->cpus = calloc(topology->cpu_count, sizeof *topology->cpus);
    topology->sockets = calloc(topology->socket_count, sizeof *topology->sockets);
    topology->nodes = calloc(topology->node_count, sizeof *topology->nodes);
    if (!topology->cpus || !topology->sockets || !topology->nodes)
        return sf_fail_memory(err);

    sim->topology = topology;
    sim->node_bytes = spec->memory / topology->node_count / SF_HUGE_BYTES * SF_HUGE_BYTES;
    describe_cpus(spec, topology);
    for (size_t id = 0; id < topology->cpu_count; id++)
        if (topology->cpus[id].allowed)
            sim->unpinned_cpu = (int)id;
    return describe_nodes(sim, topology, err);
}

bool sf_sim_online(const struct sim *sim, int cpu)
{
    const struct sim_faults *faults = &sim->spec.faults;
    return cpu >= 0 && (size_t)cpu < sim->topology->cpu_count &&
           ((uint64_t)cpu != faults->offline_cpu || sim_age_ns(sim) < faults->offline_ns);
}

enum sf_status sf_sim_check_cpu(const struct sim *sim, int cpu, struct sf_error *err)
{
    SF_TRY(sf_topology_check_cpu(sim->topology, cpu, err));
    return sf_sim_online(sim, cpu) ? SF_OK : sf_fail(err, SF_UNAVAILABLE, "CPU %d is offline", cpu);
}

int sf_sim_pinned_cpu(const struct sim *sim)
{
    const struct sim_cpu *pinned = pthread_getspecific(sim->pinned);
    const int cpu = pinned ? (int)(pinned - sim->cpus) : -1;
    return sf_sim_online(sim, cpu) ? cpu : -1;
}

int sf_sim_current_cpu(const struct sim *sim)
{
    const int cpu = sf_sim_pinned_cpu(sim);
    return cpu >= 0 ? cpu : sim->unpinned_cpu;
}

/* A socket's own memory goes to the slices of its cluster; another socket's goes to all. */
struct sim_route sf_sim_route(const struct sim *sim, unsigned socket, uint64_t physical)
{
    const unsigned clusters = sim->spec.clusters, node = physical / sim->node_bytes;
    struct sim_route route = { .hash = &sim->node_hash, .home = node / clusters };
    if (route.home == socket)
        route.first_slice = node % clusters * (sim->spec.slices / clusters);
    else if (clusters > 1)
        route.hash = &sim->socket_hash;
    return route;
}
