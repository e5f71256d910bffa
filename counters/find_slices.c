/* How many slices each socket has. Every source has been wrong on some part, so all are asked. */
#include <sys/param.h>

#include "counters/discovery.h"

struct answer {
    const char *source;
    unsigned slices; /* 0 if it has none */
};

static uint64_t read_tile_mask(struct sf_platform *platform, int socket)
{
    enum { LOW_HALF = 0x9c, HIGH_HALF = 0xa0 };
    const struct sf_discovery *found = platform->discovery;
    const struct sf_slice_sources *sources = &found->layout->slices;
    for (size_t i = 0; i < found->pci_count; i++) {
        const struct sf_pci_function *function = &found->pci[i];
        if (!sf_is_intel(function, sources->mask_id) ||
            sf_socket_by_bus(platform, function) != socket)
            continue;
        const struct sf_register halves[] = { sf_config(function->address, LOW_HALF),
                                              sf_config(function->address, HIGH_HALF) };
        const size_t count = sources->mask_bits >> 32 ? 2 : 1;
        uint64_t words[2] = { 0 };
        /* 32 tiles in a row may fill the low half, but only an absent device fills the last. */
        if (sf_machine_read_registers(platform->machine, halves, count, words, NULL) == SF_OK &&
            words[count - 1] != UINT32_MAX)
            return (words[0] | words[1] << 32) & sources->mask_bits;
    }
    return 0;
}

static unsigned read_count_msr(struct sf_platform *platform, int cpu)
{
    const struct sf_slice_sources *sources = &platform->discovery->layout->slices;
    uint64_t value;
    if (!sources->msr || cpu < 0 ||
        sf_read_present(platform->machine, sf_msr(cpu, sources->msr), &value, NULL) != SF_OK)
        return 0;
    return value & sources->msr_bits;
}

static unsigned count_cores(const struct sf_topology *topology, int socket)
{
    unsigned cores = 0;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        if (topology->cpus[i].socket != socket)
            continue;
        size_t first = 0;
        while (topology->cpus[first].core != topology->cpus[i].core)
            first++;
        cores += first == i;
    }
    return cores;
}

/* Parts made for clock rate keep more slices than cores. Cluster-on-Die halves the size shown. */
static unsigned count_l3(const struct sf_platform *platform, int socket)
{
    const struct sf_topology *topology = &platform->machine->is.topology;
    const uint32_t each = platform->discovery->layout->slices.l3_bytes;
    const unsigned slices = each && topology->l3_bytes % each == 0 ? topology->l3_bytes / each : 0;
    if (slices >= count_cores(topology, socket))
        return slices;
    return sf_topology_clusters(topology, socket) == 2 ? 2 * slices : 0;
}

unsigned sf_slice_limit(const struct sf_platform *platform, int socket)
{
    const unsigned known = platform->discovery->layout->units[SF_UNIT_CHA]->most_boxes;
    const unsigned listed = sf_socket_boxes(platform, socket)->listed_slices;
    return MAX(listed, known);
}

static void weigh(struct sf_platform *platform, struct sf_socket *socket, struct answer answer)
{
    if (answer.slices == 0 || answer.slices == socket->slices)
        return;
    if (answer.slices > sf_slice_limit(platform, socket->id)) {
        sf_platform_warn(platform, "socket %d: ignoring %s, as no %s has %u slices", socket->id,
                         answer.source, platform->generation_name, answer.slices);
    } else if (socket->slices == 0) {
        socket->slices = answer.slices;
        socket->slice_source = answer.source;
    } else {
        sf_platform_warn(
            platform, "socket %d has %u slices by %s but %u by %s; using %u (--slices overrides)",
            socket->id, socket->slices, socket->slice_source, answer.slices, answer.source,
            socket->slices);
    }
}

static void count_slices(struct sf_platform *platform, struct sf_socket *socket)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct answer mask = { "the tile mask", __builtin_popcountll(socket->tile_mask) };
    const struct answer msr = { "the count MSR", read_count_msr(platform, socket->cpu) };
    const struct answer table = { "the discovery table",
                                  sf_socket_boxes(platform, socket->id)->listed_slices };
    const struct answer pmus = { "the kernel's PMUs",
                                 platform->discovery->units[SF_UNIT_CHA].pmu_count };

    weigh(platform, socket, (struct answer){ "the size of L3", count_l3(platform, socket->id) });
    if (!layout->discovery_table)
        weigh(platform, socket, mask);
    weigh(platform, socket, layout->slices.table_first ? table : msr);
    weigh(platform, socket, layout->slices.table_first ? msr : table);
    if (layout->discovery_table)
        weigh(platform, socket, mask);
    /* The kernel repeats one of the above, and for one socket only. */
    if (socket->slices == 0)
        weigh(platform, socket, pmus);
    /* Offline cores keep their slices, so this comes last. */
    if (layout->slices.l3_bytes)
        weigh(platform, socket,
              (struct answer){ "the number of cores",
                               count_cores(&platform->machine->is.topology, socket->id) });
}

void sf_find_slices(struct sf_platform *platform)
{
    for (size_t s = 0; s < platform->socket_count; s++) {
        struct sf_socket *socket = &platform->sockets[s];
        socket->tile_mask = read_tile_mask(platform, socket->id);
        if (platform->options.slices) {
            socket->slices = platform->options.slices;
            socket->slice_source = "--slices";
        } else {
            count_slices(platform, socket);
        }
    }
}
