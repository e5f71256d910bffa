#include "sim/box.h"

#include "sim/activity.h"
#include "sim/events.h"

#define EVENT_FIELDS UINT64_C(0xff94ffff) /* with bit 20, the overflow interrupt */
#define EVENT_RESET SIM_BIT(17)
#define CLOCK_RESET SIM_BIT(19)
#define CLOCK_ENABLE SIM_BIT(22)

uint64_t sf_sim_first_count(struct sim *sim)
{
    const uint64_t arbitrary = sf_random_next(&sim->random) & SIM_COUNTER_MASK;
    const uint64_t little = sf_random_below(&sim->random, 2000);
    switch (sf_random_below(&sim->random, 4)) {
    case 0:
        return SIM_COUNTER_MASK - little;
    case 1:
        return (arbitrary | UINT32_MAX) - little;
    default:
        return arbitrary;
    }
}

void sf_sim_box_init(struct sim *sim, struct sim_box *box, struct sim_source source)
{
    *box = (struct sim_box){ .source = source };
    for (size_t i = 0; i < SF_COUNT(box->counters); i++)
        box->counters[i].value = sf_sim_first_count(sim);
}

bool sf_sim_box_enabled(const struct sim *sim, const struct sim_box *box, unsigned counter)
{
    const uint64_t control = box->counters[counter].control;
    const uint64_t enable = counter == SIM_CLOCK_COUNTER ? CLOCK_ENABLE : sim->design->enable;
    return enable ? control & enable : control != 0;
}

uint64_t sf_sim_box_total(struct sim *sim, const struct sim_box *box, unsigned counter)
{
    if (counter != SIM_CLOCK_COUNTER)
        return sf_sim_event_total(sim, box->source, counter, box->counters[counter].control,
                                  box->filters);
    const uint64_t ticks = sf_sim_total(sim, box->source, DRAM_TICKS, 0);
    return sim->design->generation >= ICX ? ticks / 2 : ticks;
}

static bool frozen(const struct sim *sim, const struct sim_box *box)
{
    const uint64_t bits = sim->design->freeze | sim->design->freeze_enable;
    return sim->sockets[box->source.socket].frozen || (box->control & bits) == bits;
}

static void update(struct sim *sim, struct sim_box *box, unsigned index, bool count)
{
    if (!sf_sim_box_enabled(sim, box, index))
        return;
    struct sim_counter *counter = &box->counters[index];
    const uint64_t total = sf_sim_box_total(sim, box, index);
    if (count && !frozen(sim, box))
        counter->value = (counter->value + total - counter->seen) & SIM_COUNTER_MASK;
    counter->seen = total;
}

/* With `count` before a setting changes, and without it afterwards. */
static void update_all(struct sim *sim, struct sim_box *box, bool count)
{
    for (unsigned i = 0; i < SF_COUNT(box->counters); i++)
        update(sim, box, i, count);
}

static void write_box_control(const struct sim_design *design, struct sim_box *box, uint64_t value)
{
    for (size_t i = 0; i < SF_COUNT(box->counters); i++) {
        if (value & design->reset_controls)
            box->counters[i].control = 0;
        if (value & design->reset_counters)
            box->counters[i].value = 0;
    }
    box->control = value & (design->freeze | design->freeze_enable);
}

static void write_event_control(const struct sim_design *design, struct sim_box *box,
                                unsigned index, uint64_t value)
{
    uint64_t fields = EVENT_FIELDS | design->enable;
    if (box->source.unit == SIM_CHA)
        fields |= design->thread_filter | design->cha_extension;
    const bool clock = index == SIM_CLOCK_COUNTER;
    if (value & (clock ? CLOCK_RESET : EVENT_RESET))
        box->counters[index].value = 0;
    box->counters[index].control = value & (clock ? CLOCK_ENABLE : fields);
}

/* Bits that a register lacks are dropped without a word; only reading back shows it. */
static void write_register(struct sim *sim, struct sim_box_register reg, uint64_t value)
{
    update_all(sim, reg.box, true);
    if (reg.role == SIM_BOX_CONTROL)
        write_box_control(sim->design, reg.box, value);
    else if (reg.role == SIM_EVENT_CONTROL)
        write_event_control(sim->design, reg.box, reg.index, value);
    else if (reg.role == SIM_FILTER)
        reg.box->filters[reg.index] = value & sim->design->filter_bits[reg.index];
    else
        reg.box->counters[reg.index].value = value & SIM_COUNTER_MASK;
    update_all(sim, reg.box, false);
}

static uint64_t read_register(struct sim *sim, struct sim_box_register reg)
{
    if (reg.role == SIM_BOX_CONTROL)
        return reg.box->control;
    if (reg.role == SIM_EVENT_CONTROL)
        return reg.box->counters[reg.index].control;
    if (reg.role == SIM_FILTER)
        return reg.box->filters[reg.index];
    update(sim, reg.box, reg.index, true);
    return reg.box->counters[reg.index].value;
}

void sf_sim_box_access(struct sim *sim, struct sim_box_register reg, struct sim_access *access)
{
    if (access->kind == SIM_READ)
        access->value = read_register(sim, reg);
    else
        write_register(sim, reg, access->value);
}

void sf_sim_freeze_socket(struct sim *sim, unsigned socket, bool frozen)
{
    struct sim_socket *boxes = &sim->sockets[socket];
    for (unsigned i = 0; i < sim->spec.slices; i++)
        update_all(sim, &boxes->slices[i].box, true);
    for (unsigned i = 0; i < sim->design->channels; i++)
        update_all(sim, &boxes->channels[i], true);
    boxes->frozen = frozen;
}
