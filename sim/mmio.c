#include "sim/mmio.h"

#include "sim/channel.h"
#include "sim/msr.h"

enum { CHANNEL_BYTES = 0x100, RECORD_WORDS = 4 };
enum { BY_MSR, BY_MMIO, BY_PCI };
enum { TYPE_CHA = 0, TYPE_PCU = 4, TYPE_IMC = 6, TYPE_UPI = 8 };

/* A table's slots: these few, then the channels backwards, then the CHAs. */
enum { EMPTY_SLOT, PCU_SLOT, BROKEN_SLOT, UPI_SLOT, FIRST_CHANNEL_SLOT };

struct record {
    uint64_t words[RECORD_WORDS];
};

static uint64_t channel_address(const struct sim_design *design, unsigned socket, unsigned channel)
{
    return sim_window(socket) + sim_controller_offset(channel / design->channels_per_controller) +
           design->first_channel + channel % design->channels_per_controller * design->channel_step;
}

static struct record unit(uint64_t access, uint64_t control, uint64_t controls_offset,
                          uint64_t type, uint64_t box)
{
    const uint64_t width = 48, counters_offset = 8, status_offset = access == BY_MSR ? 1 : 0x5c;
    return (struct record){ {
        SIM_BOX_COUNTERS | controls_offset << 8 | width << 16 | counters_offset << 24 |
            status_offset << 32 | access << 62,
        control,
        type | box << 16,
    } };
}

static unsigned slot_count(const struct sim *sim)
{
    return FIRST_CHANNEL_SLOT + sim->design->channels + sim->spec.table_slices;
}

/* Where a socket has several tables, each lists its own die's share and leaves the rest empty. */
static struct record slot(const struct sim *sim, unsigned socket, unsigned table, unsigned index)
{
    const struct sim_design *design = sim->design;
    const unsigned first_cha = FIRST_CHANNEL_SLOT + design->channels;
    if (index >= first_cha) {
        const unsigned cha = index - first_cha;
        if (cha * design->discovery_tables / sim->spec.table_slices == table)
            return unit(BY_MSR, sf_sim_cha_msr(design, cha), design->cha_controls, TYPE_CHA, cha);
    } else if (index >= FIRST_CHANNEL_SLOT) {
        const unsigned channel = first_cha - 1 - index;
        if (channel * design->discovery_tables / design->channels == table &&
            sf_sim_channel_visible(sim, channel))
            return unit(BY_MMIO, channel_address(design, socket, channel), 0x40, TYPE_IMC, channel);
    } else if (index == PCU_SLOT) {
        return unit(BY_MSR, 0x2fc0, 2, TYPE_PCU, table);
    } else if (index == UPI_SLOT) {
        return unit(BY_PCI, 0x7e09318, 0x38, TYPE_UPI, table);
    } else if (index == BROKEN_SLOT) {
        return (struct record){ { UINT64_MAX, UINT64_MAX, UINT64_MAX } };
    }
    return (struct record){ { 0 } };
}

static bool read_table(const struct sim *sim, unsigned socket, unsigned table, uint64_t offset,
                       unsigned bytes, uint64_t *value)
{
    const uint64_t index = offset / sizeof(struct record);
    if (index > slot_count(sim))
        return false;
    const struct record global = { { RECORD_WORDS << 8 | slot_count(sim) << 16,
                                     sim->design->global_msr, 0x1002 } };
    const struct record record = index == 0 ? global : slot(sim, socket, table, index - 1);
    const uint64_t word = record.words[offset / 8 % RECORD_WORDS];
    *value = bytes == 8 ? word : (uint32_t)(word >> offset % 8 * 8);
    return true;
}

int sf_sim_mmio_socket(const struct sim *sim, uint64_t address)
{
    const uint64_t socket = (address - SIM_MMIO_START) / SIM_WINDOW_BYTES;
    return socket < sim->spec.sockets ? (int)socket : -1;
}

bool sf_sim_mmio_access(struct sim *sim, uint64_t address, unsigned bytes,
                        struct sim_access *access)
{
    const struct sim_design *design = sim->design;
    const int socket = sf_sim_mmio_socket(sim, address);
    if (socket < 0 || !design->channels_per_controller || (bytes != 4 && bytes != 8) ||
        address % bytes)
        return false;

    for (unsigned channel = 0; channel < design->channels; channel++) {
        const uint64_t offset = address - channel_address(design, socket, channel);
        if (offset >= CHANNEL_BYTES)
            continue;
        if (sf_sim_channel_visible(sim, channel))
            return sf_sim_channel_access(sim, socket, channel, offset, bytes, access);
        /* With nothing behind a mapped address, writes vanish and reads give all ones. */
        if (access->kind == SIM_READ)
            access->value = bytes == 8 ? UINT64_MAX : UINT32_MAX;
        return true;
    }
    for (unsigned table = 0; access->kind == SIM_READ && table < design->discovery_tables; table++)
        if (read_table(sim, socket, table, address - sim_table_address(socket, table), bytes,
                       &access->value))
            return true;
    return false;
}
