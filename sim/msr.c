#include "sim/msr.h"

#include "sim/activity.h"
#include "sim/core.h"
#include "sim/cpus.h"

enum {
    MSR_TSC = 0x10,
    MSR_PLATFORM_INFO = 0xce,
    MSR_APERF = 0xe8,
    MSR_PREFETCHERS = 0x1a4,
    MSR_POWER_UNIT = 0x606,
    MSR_PACKAGE_ENERGY = 0x611,
    MSR_DRAM_ENERGY = 0x619,
};

enum { ENERGY_SHIFT = 14, CHA_COUNTERS = 8 };

uint32_t sf_sim_cha_msr(const struct sim_design *design, unsigned box)
{
    if (design->generation != ICX)
        return (design->generation >= SPR ? 0x2000 : 0xe00) + 0x10 * box;
    if (box < 18)
        return 0xe00 + 0xe * box;
    return box < 34 ? 0xf0a + 0xe * (box - 18) : 0xb60 + 0xe * (box - 34);
}

static bool find_in_cha(const struct sim_design *design, uint64_t offset,
                        struct sim_box_register *reg)
{
    const unsigned filters = design->filter_bits[1] ? 2 : 1;
    if (offset == 0)
        *reg = (struct sim_box_register){ reg->box, SIM_BOX_CONTROL, 0 };
    else if (offset - design->cha_controls < SIM_BOX_COUNTERS)
        *reg =
            (struct sim_box_register){ reg->box, SIM_EVENT_CONTROL, offset - design->cha_controls };
    else if (offset - design->cha_filters < filters)
        *reg = (struct sim_box_register){ reg->box, SIM_FILTER, offset - design->cha_filters };
    else if (offset - CHA_COUNTERS < SIM_BOX_COUNTERS)
        *reg = (struct sim_box_register){ reg->box, SIM_COUNT, offset - CHA_COUNTERS };
    else
        return false;
    return true;
}

static bool access_cha(struct sim *sim, unsigned socket, uint64_t number, struct sim_access *access)
{
    const struct sim_design *design = sim->design;
    /* Skylake's disabled tiles still answer, so that probing cannot count the active ones. */
    const unsigned boxes = design->generation == SKX ? sim->spec.part->tiles : sim->spec.slices;
    for (unsigned box = 0; box < boxes; box++) {
        const uint64_t offset = number - sf_sim_cha_msr(design, box);
        struct sim_box_register reg = { .box = &sim->sockets[socket].slices[box].box };
        if (offset < 0x10 && find_in_cha(design, offset, &reg)) {
            sf_sim_box_access(sim, reg, access);
            return true;
        }
    }
    return false;
}

/* Up to Ice Lake, unfreezing takes a bit of its own, which does not read back. */
static bool access_global(struct sim *sim, unsigned socket, struct sim_access *access)
{
    const struct sim_design *design = sim->design;
    if (access->kind == SIM_READ)
        access->value = sim->sockets[socket].frozen ? design->global_freeze : 0;
    else if (access->value & ~(design->global_freeze | design->global_unfreeze))
        return false;
    else if (access->value || !design->global_unfreeze)
        sf_sim_freeze_socket(sim, socket, access->value & design->global_freeze);
    return true;
}

static bool access_energy(struct sim *sim, unsigned socket, bool dram, struct sim_access *access)
{
    uint32_t *offset = &sim->sockets[socket].energy_offsets[dram];
    const uint32_t used =
        sf_sim_energy(sim, socket, dram, dram ? sim->design->dram_energy_shift : ENERGY_SHIFT);
    if (access->kind == SIM_READ)
        access->value = (uint32_t)(*offset + used);
    else if (access->kind == SIM_POKE)
        *offset = access->value - used;
    return access->kind != SIM_WRITE;
}

static bool access_prefetchers(struct sim *sim, int cpu, struct sim_access *access)
{
    if (access->kind == SIM_READ)
        access->value = *sim_prefetchers(sim, cpu);
    else if (access->value & ~sim->design->prefetcher_bits)
        return false;
    else
        *sim_prefetchers(sim, cpu) = access->value;
    return true;
}

static bool read_only(uint64_t value, struct sim_access *access)
{
    if (access->kind == SIM_READ)
        access->value = value;
    return access->kind == SIM_READ;
}

bool sf_sim_msr_access(struct sim *sim, int cpu, uint64_t number, struct sim_access *access)
{
    const unsigned socket = sim_socket_of(sim, cpu);
    switch (number) {
    case MSR_TSC:
        return read_only(sim_ticks(sim->now_ns, SIM_TSC_MHZ), access);
    case MSR_PLATFORM_INFO:
        return read_only(SIM_TSC_MHZ / 100 << 8, access);
    case MSR_APERF:
        return read_only(sf_sim_total(sim, sim_cpu_source(sim, cpu), CYCLES, SIM_USER | SIM_KERNEL),
                         access);
    case MSR_PREFETCHERS:
        return access_prefetchers(sim, cpu, access);
    case MSR_POWER_UNIT:
        return read_only(0xa0003 | ENERGY_SHIFT << 8, access);
    case MSR_PACKAGE_ENERGY:
    case MSR_DRAM_ENERGY:
        return access_energy(sim, socket, number == MSR_DRAM_ENERGY, access);
    default:
        break;
    }
    if (number == sim->design->global_msr)
        return access_global(sim, socket, access);
    if (number && number == sim->design->count_msr)
        return read_only(sim->spec.msr_slices, access);
    return sf_sim_core_access(sim, cpu, number, access) || access_cha(sim, socket, number, access);
}
