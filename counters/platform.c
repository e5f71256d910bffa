#include "counters/platform.h"

#include <stdlib.h>

#include "counters/access.h"
#include "counters/discovery.h"

const char *sf_unit_name(enum sf_unit unit)
{
    static const char *const names[] = { "core", "fixed", "cha", "imc", "rapl", "perf" };
    return names[unit];
}

const char *sf_access_name(enum sf_access access)
{
    static const char *const names[] = { "auto", "direct", "msr-safe", "perf" };
    return names[access];
}

const struct sf_socket *sf_platform_socket(const struct sf_platform *platform, int id)
{
    for (size_t s = 0; s < platform->socket_count; s++)
        if (platform->sockets[s].id == id)
            return &platform->sockets[s];
    return NULL;
}

static enum sf_status describe(struct sf_platform *platform, struct sf_error *err)
{
    const struct sf_topology *topology = &platform->machine->is.topology;
    struct sf_discovery *found = platform->discovery = calloc(1, sizeof *found);
    if (!found)
        return sf_fail_memory(err);
    /* One more, as a capture may have no topology. */
    platform->sockets = calloc(topology->socket_count + 1, sizeof *platform->sockets);
    found->sockets = calloc(topology->socket_count + 1, sizeof *found->sockets);
    if (!platform->sockets || !found->sockets)
        return sf_fail_memory(err);

    platform->socket_count = topology->socket_count;
    for (size_t s = 0; s < topology->socket_count; s++) {
        const int id = topology->sockets[s];
        const struct sf_cpu *cpu;
        const bool reachable = sf_topology_find_cpu(topology, id, -1, &cpu, NULL) == SF_OK;
        platform->sockets[s] = (struct sf_socket){ .id = id, .cpu = reachable ? cpu->id : -1 };
    }
    found->layout = sf_generation_identify(&platform->machine->is.processor);
    if (!found->layout)
        return SF_OK;
    platform->generation = found->layout->generation;
    platform->generation_name = found->layout->name;
    for (size_t s = 0; found->layout->global.msr && s < platform->socket_count; s++)
        sf_add_switch(platform, platform->sockets[s].id,
                      sf_msr(platform->sockets[s].cpu, found->layout->global.msr));
    return SF_OK;
}

static enum sf_status find_boxes(struct sf_platform *platform, struct sf_error *err)
{
    struct sf_discovery *found = platform->discovery;
    if (sf_machine_list_pci(platform->machine, &found->pci, &found->pci_count,
                            &found->channel_fault) != SF_OK) {
        found->pci_count = 0;
        sf_platform_warn(platform, "the PCI functions are unknown: %s",
                         found->channel_fault.message);
    }
    sf_find_uboxes(platform);
    if (found->layout->discovery_table)
        sf_find_tables(platform);
    sf_find_channels(platform);
    sf_find_slices(platform);

    for (size_t s = 0; s < platform->socket_count; s++) {
        const struct sf_socket *socket = &platform->sockets[s];
        if (socket->slices > sf_slice_limit(platform, socket->id))
            return sf_fail(err, SF_INVALID, "--slices %u: %s has registers for at most %u",
                           socket->slices, platform->generation_name,
                           sf_slice_limit(platform, socket->id));
    }
    return SF_OK;
}

static enum sf_status discover(struct sf_platform *platform, struct sf_error *err)
{
    struct sf_error obstacle;
    SF_TRY(describe(platform, err));
    SF_TRY(sf_access_choose(platform, &obstacle, err));

    const struct sf_discovery *found = platform->discovery;
    if (found->layout)
        sf_find_pmus(platform);
    if (found->layout && sf_access_check_uncore(platform, NULL) == SF_OK)
        SF_TRY(find_boxes(platform, err));
    sf_access_route_units(platform, &obstacle);

    const struct sf_unit_access *imc = &found->units[SF_UNIT_IMC];
    for (size_t s = 0; s < platform->socket_count; s++)
        platform->sockets[s].channels =
            imc->route == SF_ROUTE_PERF ? imc->pmu_count : found->sockets[s].channel_count;
    return found->out_of_memory ? sf_fail_memory(err) : SF_OK;
}

enum sf_status sf_platform_open(struct sf_machine *machine,
                                const struct sf_platform_options *options, struct sf_platform **out,
                                struct sf_error *err)
{
    struct sf_platform *platform = calloc(1, sizeof *platform);
    if (!platform)
        return sf_fail_memory(err);
    platform->machine = machine;
    if (options)
        platform->options = *options;

    enum sf_status status = discover(platform, err);
    if (status == SF_OK)
        *out = platform;
    else
        sf_platform_close(platform);
    return status;
}

static void free_discovery(struct sf_discovery *found, size_t socket_count)
{
    for (size_t u = 0; u < SF_UNIT_COUNT; u++) {
        for (size_t i = 0; i < found->units[u].pmu_count; i++)
            sf_perf_pmu_free(&found->units[u].pmus[i].pmu);
        free(found->units[u].pmus);
    }
    for (size_t s = 0; s < socket_count; s++) {
        free(found->sockets[s].channels);
        free(found->sockets[s].switches);
    }
    free(found->sockets);
    free(found->uboxes);
    free(found);
}

void sf_platform_close(struct sf_platform *platform)
{
    if (!platform)
        return;
    if (platform->discovery)
        free_discovery(platform->discovery, platform->socket_count);
    sf_strings_free(&platform->warnings);
    free(platform->sockets);
    free(platform);
}

enum sf_status sf_platform_need(const struct sf_platform *platform, enum sf_unit unit,
                                struct sf_error *err)
{
    const struct sf_unit_access *access = &platform->discovery->units[unit];
    if (access->route != SF_ROUTE_NONE)
        return SF_OK;
    return sf_fail(err, sf_failure(access->refusal.status), "%s", access->refusal.message);
}
