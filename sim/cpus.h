/* The shape of the machine, and where in it a thread or an address is. */
#pragma once

#include "sim/state.h"

/* Fills in the description, and with it sim->topology, node_bytes and unpinned_cpu. */
enum sf_status sf_sim_describe(struct sim *sim, struct sf_description *is, struct sf_error *err);

bool sf_sim_online(const struct sim *sim, int cpu);
/* Fails unless a thread may be bound to it. */
enum sf_status sf_sim_check_cpu(const struct sim *sim, int cpu, struct sf_error *err);

/* The calling thread's CPU, or -1 if it is not bound to one. */
int sf_sim_pinned_cpu(const struct sim *sim);
/* An unbound thread is on the last allowed CPU, where code that forgot to pin expects it least. */
int sf_sim_current_cpu(const struct sim *sim);

static inline unsigned sim_socket_of(const struct sim *sim, int cpu)
{
    return sim->topology->cpus[cpu].socket;
}

static inline struct sim_source sim_cpu_source(const struct sim *sim, int cpu)
{
    return (struct sim_source){ SIM_CORE, sim_socket_of(sim, cpu), cpu };
}

/* How one socket's CPUs reach one page. */
struct sim_route {
    const struct sim_hash *hash;
    unsigned first_slice;
    unsigned home; /* the socket whose memory holds it */
};

struct sim_route sf_sim_route(const struct sim *sim, unsigned socket, uint64_t physical);

static inline unsigned sim_route_slice(const struct sim_route *route, uint64_t physical)
{
    return route->first_slice + sim_hash_slice(route->hash, physical);
}
