#include "sim/channel.h"

static const struct offsets {
    unsigned box_control, controls, counters, clock_control, clock_counter;
} in_config_space = { 0xf4, 0xd8, 0xa0, 0xf0, 0xd0 }, in_memory = { 0x00, 0x40, 0x08, 0x54, 0x38 };

bool sf_sim_channel_visible(const struct sim *sim, unsigned channel)
{
    const uint64_t hidden = sim->spec.hidden;
    return !(hidden & (SIM_HIDE_IMC | SIM_HIDE_PCI)) &&
           !(hidden & SIM_HIDE_CHANNEL && channel == 1);
}

static bool find(const struct offsets *at, uint64_t offset, struct sim_box_register *reg)
{
    if (offset == at->box_control)
        *reg = (struct sim_box_register){ reg->box, SIM_BOX_CONTROL, 0 };
    else if (offset == at->clock_control)
        *reg = (struct sim_box_register){ reg->box, SIM_EVENT_CONTROL, SIM_CLOCK_COUNTER };
    else if (offset - at->clock_counter < 8)
        *reg = (struct sim_box_register){ reg->box, SIM_COUNT, SIM_CLOCK_COUNTER };
    else if (offset - at->controls < 4 * SIM_BOX_COUNTERS)
        *reg =
            (struct sim_box_register){ reg->box, SIM_EVENT_CONTROL, (offset - at->controls) / 4 };
    else if (offset - at->counters < 8 * SIM_BOX_COUNTERS)
        *reg = (struct sim_box_register){ reg->box, SIM_COUNT, (offset - at->counters) / 8 };
    else
        return false;
    return true;
}

/* Nothing latches the other half, so a carry between two reads tears the count. */
static void access_half(struct sim *sim, struct sim_box_register reg, unsigned shift,
                        struct sim_access *access)
{
    struct sim_access whole = { .kind = SIM_READ };
    sf_sim_box_access(sim, reg, &whole);
    if (access->kind == SIM_READ)
        access->value = (uint32_t)(whole.value >> shift);
    else
        sim_box_write(sim, reg,
                      (whole.value & ~((uint64_t)UINT32_MAX << shift)) |
                          (access->value & UINT32_MAX) << shift);
}

bool sf_sim_channel_access(struct sim *sim, unsigned socket, unsigned channel, uint64_t offset,
                           unsigned bytes, struct sim_access *access)
{
    struct sim_box_register reg = { .box = &sim->sockets[socket].channels[channel] };
    if (!find(sim->design->generation <= SKX ? &in_config_space : &in_memory, offset, &reg) ||
        (reg.role != SIM_COUNT && bytes != 4))
        return false;
    if (reg.role == SIM_COUNT && bytes == 4)
        access_half(sim, reg, offset % 8 * 8, access);
    else
        sf_sim_box_access(sim, reg, access);
    return true;
}
