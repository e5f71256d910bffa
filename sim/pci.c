#include "sim/pci.h"

#include <stdlib.h>

#include "sim/channel.h"
#include "sim/mmio.h"

enum { INTEL = 0x8086, MOST_FUNCTIONS = 12, CONFIG_BYTES = 4096, HEADER_BYTES = 0x40 };
enum { DISCOVERY_ID = 0x09a7, BRIDGE_ID = 0x09a2, MAPPED_SOCKETS = 8 };

/* A function with its role, so that the two can be sorted together. */
struct entry {
    struct sf_pci_function function;
    struct sim_function role;
};

/* Two sockets share a segment. In a larger machine each has its own, with the same buses in it. */
static struct sf_pci_address address_of(const struct sim *sim, unsigned socket,
                                        struct sim_place place)
{
    const unsigned sharing = sim->spec.sockets <= 4 ? 2 : 1;
    return (struct sf_pci_address){ socket / sharing, socket % sharing * 0x80 + place.bus,
                                    place.device, place.function };
}

/* Such a machine's firmware names no node unless the UBOX's map cannot do the job. */
static int node_of(const struct sim *sim, unsigned socket)
{
    const bool silent = sim->spec.sockets > 4 && sim->topology->node_count <= MAPPED_SOCKETS &&
                        sim->design->generation <= SKX;
    return silent ? -1 : (int)(socket * sim->spec.clusters);
}

static void add(struct sim *sim, struct entry *entries, struct sim_place place,
                struct sim_function role)
{
    if (place.id)
        entries[sim->function_count++] = (struct entry){
            { address_of(sim, role.socket, place), INTEL, place.id, node_of(sim, role.socket) },
            role,
        };
}

static void add_socket(struct sim *sim, struct entry *entries, unsigned socket)
{
    const struct sim_part *part = sim->spec.part;
    add(sim, entries, (struct sim_place){ .id = BRIDGE_ID },
        (struct sim_function){ SIM_BYSTANDER, socket, 0 });
    if (sim->spec.hidden & SIM_HIDE_PCI)
        return;
    add(sim, entries, part->ubox, (struct sim_function){ SIM_UBOX, socket, 0 });
    add(sim, entries, sim->design->capabilities,
        (struct sim_function){ SIM_CAPABILITIES, socket, 0 });
    if (!(sim->spec.hidden & SIM_HIDE_IMC))
        add(sim, entries, sim->design->memory_bars,
            (struct sim_function){ SIM_MEMORY_BARS, socket, 0 });
    for (unsigned i = 0; i < SF_COUNT(part->channel_functions); i++)
        if (sf_sim_channel_visible(sim, i))
            add(sim, entries, part->channel_functions[i],
                (struct sim_function){ SIM_CHANNEL, socket, i });
    for (unsigned i = 0; i < sim->design->discovery_tables; i++)
        add(sim, entries, (struct sim_place){ DISCOVERY_ID, 0x6a + i, 3, 1 },
            (struct sim_function){ SIM_TABLE, socket, i });
}

enum sf_status sf_sim_pci_init(struct sim *sim, struct sf_error *err)
{
    const size_t most = sim->spec.sockets * MOST_FUNCTIONS;
    sim->functions = calloc(most, sizeof *sim->functions);
    sim->roles = calloc(most, sizeof *sim->roles);
    struct entry *entries = sim->functions && sim->roles ? calloc(most, sizeof *entries) : NULL;
    if (!entries)
        return sf_fail_memory(err);

    for (unsigned socket = 0; socket < sim->spec.sockets; socket++)
        add_socket(sim, entries, socket);
    qsort(entries, sim->function_count, sizeof *entries, sf_compare_pci_addresses);
    for (size_t i = 0; i < sim->function_count; i++) {
        sim->functions[i] = entries[i].function;
        sim->roles[i] = entries[i].role;
    }
    free(entries);
    return SF_OK;
}

const struct sim_function *sf_sim_pci_find(const struct sim *sim, struct sf_pci_address address)
{
    const struct sf_pci_function *found = bsearch(&address, sim->functions, sim->function_count,
                                                  sizeof *sim->functions, sf_compare_pci_addresses);
    return found ? &sim->roles[found - sim->functions] : NULL;
}

/* Node ids run against the package ids, and have other bits set above their three. */
static uint32_t read_ubox(const struct sim *sim, unsigned socket, uint64_t offset)
{
    if (offset == sim->design->node_id_offset)
        return 0x1a0 | (7 - socket % MAPPED_SOCKETS);
    return offset == sim->design->node_map_offset ? 001234567 : 0;
}

/* Which tiles are enabled differs from socket to socket, but not with the seed. */
static uint64_t tile_mask(const struct sim_spec *spec, unsigned socket)
{
    struct sf_random random = { socket << 8 | spec->slices };
    uint64_t mask = 0;
    while ((uint64_t)__builtin_popcountll(mask) < spec->slices)
        mask |= SIM_BIT(sf_random_below(&random, spec->part->tiles));
    return mask;
}

static uint32_t read_capabilities(const struct sim *sim, unsigned socket, uint64_t offset)
{
    /* Skylake uses what lies above its 28 bits for other things. */
    const uint64_t others = sim->design->generation == SKX ? UINT64_C(0x00000f0050000000) : 0;
    if (offset != 0x9c && offset != 0xa0)
        return 0;
    return (tile_mask(&sim->spec, socket) | others) >> (offset == 0xa0 ? 32 : 0);
}

static uint32_t read_memory_bars(const struct sim *sim, unsigned socket, uint64_t offset)
{
    const struct sim_design *design = sim->design;
    const uint64_t controller = (offset - (design->generation == GNR ? 0xd4 : 0xd8)) / 4;
    if (offset == 0xd0)
        return 0x20000000 | sim_window(socket) >> 23;
    if (controller < design->channels / design->channels_per_controller)
        return 0x800 | sim_controller_offset(controller) >> 12;
    return 0;
}

/* The capability that leads to the table comes after two that do not. */
static uint32_t read_discovery(const struct sim_function *function, uint64_t offset)
{
    const uint64_t table = sim_table_address(function->socket, function->index);
    const uint32_t registers[][2] = {
        { 0x018, (uint32_t)table | 0xc }, /* BAR 2: 64 bits, prefetchable */
        { 0x01c, table >> 32 },
        { 0x100, 0x14010001 }, /* error reporting */
        { 0x140, 0x18010023 }, /* vendor-specific, for telemetry */
        { 0x144, 0x01000000 | INTEL },
        { 0x148, 0x03040002 },
        { 0x180, 0x00010023 }, /* vendor-specific, for these counters */
        { 0x184, 0x01000000 | INTEL },
        { 0x188, 0x03040001 },
        { 0x18c, 2 },
    };
    for (size_t i = 0; i < SF_COUNT(registers); i++)
        if (registers[i][0] == offset)
            return registers[i][1];
    return 0;
}

static uint32_t read_config(const struct sim *sim, const struct sim_function *function,
                            uint64_t offset)
{
    if (offset == 0)
        return (uint32_t)sim->functions[function - sim->roles].id << 16 | INTEL;
    switch (function->role) {
    case SIM_UBOX:
        return read_ubox(sim, function->socket, offset);
    case SIM_CAPABILITIES:
        return read_capabilities(sim, function->socket, offset);
    case SIM_MEMORY_BARS:
        return read_memory_bars(sim, function->socket, offset);
    case SIM_TABLE:
        return read_discovery(function, offset);
    default:
        return 0;
    }
}

bool sf_sim_pci_access(struct sim *sim, const struct sim_function *function, uint64_t offset,
                       struct sim_access *access)
{
    if (offset % 4 || offset >= CONFIG_BYTES)
        return false;
    if (function->role == SIM_CHANNEL && offset >= HEADER_BYTES && offset < 0x100)
        return sf_sim_channel_access(sim, function->socket, function->index, offset, 4, access);
    if (access->kind != SIM_READ)
        return false;
    access->value = read_config(sim, function, offset);
    return true;
}
