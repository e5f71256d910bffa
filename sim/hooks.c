#include "sim/sim.h"

#include "sim/activity.h"
#include "sim/clock.h"
#include "sim/cpus.h"
#include "sim/registers.h"

bool sf_sim_peek(struct sf_machine *machine, struct sf_register reg, uint64_t *value)
{
    SIM_ENTER(machine->self);
    struct sim_access access = { .kind = SIM_READ };
    const bool exists = sf_sim_access(sim, &reg, &access);
    *value = access.value;
    return exists;
}

bool sf_sim_poke(struct sf_machine *machine, struct sf_register reg, uint64_t value)
{
    SIM_ENTER(machine->self);
    return sf_sim_access(sim, &reg, &(struct sim_access){ SIM_POKE, value });
}

static void absorb(struct sf_random *digest, uint64_t value)
{
    digest->state = sf_random_next(digest) ^ value;
}

static void absorb_box(struct sf_random *digest, const struct sim_box *box)
{
    absorb(digest, box->control);
    for (size_t i = 0; i < SF_COUNT(box->filters); i++)
        absorb(digest, box->filters[i]);
    for (size_t i = 0; i < SF_COUNT(box->counters); i++)
        absorb(digest, box->counters[i].control);
}

uint64_t sf_sim_controls(struct sf_machine *machine)
{
    SIM_ENTER(machine->self);
    struct sf_random digest = { 0 };
    for (const struct sim_socket *s = sim->sockets; s < sim->sockets + sim->spec.sockets; s++) {
        absorb(&digest, s->frozen);
        for (unsigned i = 0; i < sim->spec.part->tiles; i++)
            absorb_box(&digest, &s->slices[i].box);
        for (unsigned i = 0; i < sim->design->channels; i++)
            absorb_box(&digest, &s->channels[i]);
    }
    for (const struct sim_cpu *cpu = sim->cpus; cpu < sim->cpus + sim->topology->cpu_count; cpu++) {
        absorb(&digest, cpu->fixed_control);
        absorb(&digest, cpu->global_control);
        absorb(&digest, cpu->prefetchers);
        for (size_t i = 0; i < SF_COUNT(cpu->counters); i++)
            absorb(&digest, cpu->counters[i].control);
    }
    return digest.state;
}

static void absorb_counts(struct sf_random *digest, const struct sim_counter *counters,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        absorb(digest, counters[i].value);
}

uint64_t sf_sim_counts(struct sf_machine *machine)
{
    SIM_ENTER(machine->self);
    struct sf_random digest = { 0 };
    for (const struct sim_socket *s = sim->sockets; s < sim->sockets + sim->spec.sockets; s++) {
        for (unsigned i = 0; i < sim->spec.slices; i++)
            absorb_counts(&digest, s->slices[i].box.counters, SIM_BOX_COUNTERS);
        for (unsigned i = 0; i < sim->design->channels; i++)
            absorb_counts(&digest, s->channels[i].counters, SF_COUNT(s->channels[i].counters));
    }
    for (const struct sim_cpu *cpu = sim->cpus; cpu < sim->cpus + sim->topology->cpu_count; cpu++)
        absorb_counts(&digest, cpu->counters, SF_COUNT(cpu->counters));
    return digest.state;
}

void sf_sim_add_lookups(struct sf_machine *machine, int socket, unsigned slice, uint64_t count)
{
    SIM_ENTER(machine->self);
    sim->sockets[socket].slices[slice].misses += count;
}

unsigned sf_sim_slice_of(struct sf_machine *machine, uint64_t physical)
{
    const struct sim *sim = machine->self;
    const struct sim_route route =
        sf_sim_route(sim, physical / sim->node_bytes / sim->spec.clusters, physical);
    return sim_route_slice(&route, physical);
}

struct sf_sim_tally sf_sim_tally(struct sf_machine *machine)
{
    SIM_ENTER(machine->self);
    return sim->tally;
}

void sf_sim_advance(struct sf_machine *machine, uint64_t ns)
{
    SIM_ENTER(machine->self);
    sf_sim_advance_to(sim, sim->now_ns + ns);
}

void sf_sim_set_noise(struct sf_machine *machine, enum sf_sim_noise noise)
{
    SIM_ENTER(machine->self);
    sf_sim_change_noise(sim, noise);
}
