#include "sim/core.h"

#include "sim/cpus.h"
#include "sim/events.h"

enum { MSR_COUNTER = 0xc1, MSR_FULL_WIDTH_COUNTER = 0x4c1, MSR_FIXED_COUNTER = 0x309 };
enum { FIXED_KERNEL = 1, FIXED_USER = 2, FIXED_INTERRUPT = 8 };

#define FIXED_ENABLES (UINT64_C(7) << 32)
#define WATCHDOG_PERIOD SIM_BIT(31)

static unsigned fixed_field(const struct sim_cpu *cpu, unsigned counter)
{
    return cpu->fixed_control >> 4 * (counter - SIM_MOST_GENERAL) & 0xf;
}

uint64_t sf_sim_core_control(const struct sim *sim, int cpu, unsigned counter)
{
    const struct sim_cpu *state = &sim->cpus[cpu];
    if (counter < SIM_MOST_GENERAL) {
        const uint64_t control = state->counters[counter].control;
        return state->global_control >> counter & control >> SIM_ENABLE_BIT & 1 ? control : 0;
    }
    const unsigned fixed = counter - SIM_MOST_GENERAL, field = fixed_field(state, counter);
    if (!(state->global_control >> (32 + fixed) & 1) || !(field & (FIXED_USER | FIXED_KERNEL)))
        return 0;
    return sf_sim_fixed_event(fixed) | (field & FIXED_USER ? SIM_BIT(SIM_USER_BIT) : 0) |
           (field & FIXED_KERNEL ? SIM_BIT(SIM_KERNEL_BIT) : 0);
}

static void update(struct sim *sim, int cpu, unsigned index, bool count)
{
    static const uint64_t no_filters[2];
    const uint64_t control = sf_sim_core_control(sim, cpu, index);
    if (!control)
        return;
    struct sim_counter *counter = &sim->cpus[cpu].counters[index];
    const uint64_t total =
        sf_sim_event_total(sim, sim_cpu_source(sim, cpu), index, control, no_filters);
    if (count)
        counter->value = (counter->value + total - counter->seen) & SIM_COUNTER_MASK;
    counter->seen = total;

    /* At each overflow the kernel winds the watchdog's counter back, which spoils differences. */
    if (index == SIM_WATCHDOG_COUNTER && fixed_field(&sim->cpus[cpu], index) & FIXED_INTERRUPT)
        counter->value |= SIM_COUNTER_MASK - (WATCHDOG_PERIOD - 1);
}

static void update_all(struct sim *sim, int cpu, bool count)
{
    for (unsigned i = 0; i < SF_COUNT(sim->cpus[cpu].counters); i++)
        update(sim, cpu, i, count);
}

void sf_sim_core_init(struct sim *sim, int cpu)
{
    struct sim_cpu *state = &sim->cpus[cpu];
    state->settled_ns = sim->now_ns;
    for (size_t i = 0; i < SF_COUNT(state->counters); i++)
        state->counters[i].value = sf_sim_first_count(sim);
    state->global_control = SIM_BIT(sim->general_counters) - 1;
    if (sim->spec.watchdog) {
        state->global_control |= FIXED_ENABLES;
        state->fixed_control = (FIXED_KERNEL | FIXED_USER | FIXED_INTERRUPT) << 4;
    }
}

struct core_register {
    uint64_t *storage; /* NULL if there is no such register */
    uint64_t bits;
    int counter; /* whose count it is, or -1 */
};

static struct core_register find(const struct sim *sim, struct sim_cpu *cpu, uint64_t number)
{
    const unsigned general = sim->general_counters;
    /* From Ice Lake on there is a fourth fixed counter. It can be enabled, but is not modelled. */
    const unsigned fixed = SIM_FIXED_COUNTERS + (sim->design->generation >= ICX);
    uint64_t counter;
    if (number == SIM_MSR_FIXED_CONTROL)
        return (struct core_register){ &cpu->fixed_control, SIM_BIT(4 * fixed) - 1, -1 };
    if (number == SIM_MSR_GLOBAL_CONTROL)
        return (struct core_register){ &cpu->global_control,
                                       (SIM_BIT(fixed) - 1) << 32 | (SIM_BIT(general) - 1), -1 };
    if (number - SIM_MSR_EVENT_SELECT < general)
        return (struct core_register){ &cpu->counters[number - SIM_MSR_EVENT_SELECT].control,
                                       UINT32_MAX, -1 };
    if (number - MSR_COUNTER < general)
        counter = number - MSR_COUNTER;
    else if (number - MSR_FULL_WIDTH_COUNTER < general)
        counter = number - MSR_FULL_WIDTH_COUNTER;
    else if (number - MSR_FIXED_COUNTER < SIM_FIXED_COUNTERS)
        counter = SIM_MOST_GENERAL + number - MSR_FIXED_COUNTER;
    else
        return (struct core_register){ 0 };
    return (struct core_register){ &cpu->counters[counter].value, SIM_COUNTER_MASK, (int)counter };
}

bool sf_sim_is_core_counter_msr(const struct sim *sim, uint64_t number)
{
    return find(sim, sim->cpus, number).storage != NULL;
}

bool sf_sim_core_access(struct sim *sim, int cpu, uint64_t number, struct sim_access *access)
{
    const struct core_register reg = find(sim, &sim->cpus[cpu], number);
    if (!reg.storage)
        return false;
    if (access->kind == SIM_READ) {
        if (reg.counter >= 0)
            update(sim, cpu, reg.counter, true);
        access->value = *reg.storage;
        return true;
    }

    uint64_t value = access->value;
    /* At its old address a counter takes 32 bits, and extends their sign. */
    if (access->kind == SIM_WRITE && number - MSR_COUNTER < SIM_MOST_GENERAL)
        value = (uint64_t)(int32_t)value & SIM_COUNTER_MASK;
    if (value & ~reg.bits)
        return false;
    update_all(sim, cpu, true);
    *reg.storage = value;
    update_all(sim, cpu, false);
    return true;
}
