#include "sim/clock.h"

#include "sim/core.h"
#include "sim/events.h"

enum { READS_A_LOOKUP = 8 };

/* What other programs count: mispredicted branches, and events that no model here drives. */
#define FOREIGN_CORE_EVENT UINT64_C(0x4300c5)
#define FOREIGN_BOX_EVENT UINT64_C(0x0113)

static void take_box_counter(struct sim *sim, struct sim_box *box, unsigned counter)
{
    sim_box_write(sim, (struct sim_box_register){ box, SIM_EVENT_CONTROL, counter },
                  FOREIGN_BOX_EVENT | sim->design->enable);
}

static void meddle_with(struct sim *sim, struct sim_box *box, bool held)
{
    if (held)
        take_box_counter(sim, box, 0);
    if (sim->spec.frozen)
        box->control = sim->design->freeze | sim->design->freeze_enable;
}

void sf_sim_meddle(struct sim *sim)
{
    const struct sim_spec *spec = &sim->spec;
    for (struct sim_socket *socket = sim->sockets; socket < sim->sockets + spec->sockets;
         socket++) {
        socket->frozen = spec->frozen;
        for (unsigned i = 0; i < spec->slices; i++)
            meddle_with(sim, &socket->slices[i].box, spec->held & SIM_HOLD_CHA);
        for (unsigned i = 0; i < sim->design->channels; i++)
            meddle_with(sim, &socket->channels[i], spec->held & SIM_HOLD_IMC);
    }
    for (size_t cpu = 0; spec->held & SIM_HOLD_CORE && cpu < sim->topology->cpu_count; cpu++)
        sim_core_write(sim, (int)cpu, SIM_MSR_EVENT_SELECT, FOREIGN_CORE_EVENT);
}

static bool reprogram_box(struct sim *sim, struct sim_box *box)
{
    for (unsigned i = 0; i < SIM_BOX_COUNTERS; i++)
        if (sf_sim_box_enabled(sim, box, i) &&
            box->counters[i].control != (FOREIGN_BOX_EVENT | sim->design->enable)) {
            take_box_counter(sim, box, i);
            return true;
        }
    return false;
}

static bool reprogram_cpu(struct sim *sim, int cpu)
{
    for (unsigned i = 0; i < sim->general_counters; i++) {
        const uint64_t control = sf_sim_core_control(sim, cpu, i);
        if (control && control != FOREIGN_CORE_EVENT) {
            sim_core_write(sim, cpu, SIM_MSR_EVENT_SELECT + i, FOREIGN_CORE_EVENT);
            return true;
        }
    }
    return false;
}

/* Takes over the first counter that is in use. */
static bool reprogram(struct sim *sim)
{
    for (unsigned socket = 0; socket < sim->spec.sockets; socket++) {
        for (unsigned i = 0; i < sim->spec.slices; i++)
            if (reprogram_box(sim, &sim->sockets[socket].slices[i].box))
                return true;
        for (unsigned i = 0; i < sim->design->channels; i++)
            if (reprogram_box(sim, &sim->sockets[socket].channels[i]))
                return true;
    }
    for (size_t cpu = 0; cpu < sim->topology->cpu_count; cpu++)
        if (reprogram_cpu(sim, (int)cpu))
            return true;
    return false;
}

void sf_sim_advance_to(struct sim *sim, uint64_t ns)
{
    if (ns <= sim->now_ns)
        return;
    uint64_t *due = &sim->spec.faults.reprogram_ns;
    if (ns - SIM_BOOT_NS >= *due) {
        if (*due > sim_age_ns(sim))
            sim->now_ns = SIM_BOOT_NS + *due;
        if (reprogram(sim))
            *due = SIM_NEVER;
    }
    sim->now_ns = ns;
}

static void charge(struct sim *sim, uint64_t ns)
{
    if (!sim->clock_held)
        sf_sim_advance_to(sim, sim->now_ns + ns);
}

void sf_sim_charge_reads(struct sim *sim, unsigned socket, size_t count)
{
    struct sim_socket *reader = &sim->sockets[socket];
    for (size_t i = 0; i < count && sim->spec.noise != SF_SIM_NONE; i++)
        if (++reader->register_reads % READS_A_LOOKUP == 0) {
            const size_t turn = reader->register_reads % SF_COUNT(reader->entry_slices);
            reader->slices[reader->entry_slices[turn]].misses++;
        }
    charge(sim, count * (SIM_REGISTER_NS + sim->spec.read_delay_ns));
}

void sf_sim_charge_write(struct sim *sim)
{
    charge(sim, SIM_REGISTER_NS);
}
