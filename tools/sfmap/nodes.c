#include <stdlib.h>

#include "tools/sfmap/sfmap.h"

static bool selected(int socket, int node)
{
    return (sfmap.socket < 0 || sfmap.socket == socket) && (sfmap.node < 0 || sfmap.node == node);
}

enum sf_status sfmap_nodes(struct sf_platform **platform, int **nodes, size_t *count,
                           struct sf_error *err)
{
    SF_TRY(cli_open_platform(platform, err));
    SF_TRY(sf_platform_need(*platform, SF_UNIT_CHA, err));
    const struct sf_topology *topology = &(*platform)->machine->is.topology;
    const struct sf_cpu *cpu;
    SF_TRY(sf_topology_find_cpu(topology, sfmap.socket, sfmap.node, &cpu, err));

    *count = 0;
    *nodes = calloc(topology->node_count + 1, sizeof **nodes);
    if (!*nodes)
        return sf_fail_memory(err);
    for (size_t i = 0; i < topology->node_count; i++) {
        const struct sf_node *node = &topology->nodes[i];
        struct sf_error cause;
        if (!selected(node->socket, node->id) || node->socket < 0 || !node->bytes)
            continue;
        if (sf_topology_find_cpu(topology, node->socket, node->id, &cpu, &cause) == SF_OK)
            (*nodes)[(*count)++] = node->id;
        else
            cli_note("leaving out a node: %s", cause.message);
    }
    if (*count == 0)
        return sf_fail(err, SF_UNAVAILABLE, "none of the NUMA nodes that we may run on has memory");
    return SF_OK;
}

enum sf_status sfmap_shelf(struct sf_shelf *shelf, struct sf_error *err)
{
    /* No machine or privilege would help here: the input is at fault. */
    if (sf_shelf_of_spec(cli.machine.spec, sfmap.campaign.dir, shelf, err) != SF_OK)
        return err->status == SF_UNAVAILABLE ? SF_INVALID : sf_failure(err->status);

    size_t kept = 0;
    for (size_t i = 0; i < shelf->count; i++)
        if (selected(shelf->stores[i].identity.socket, shelf->stores[i].identity.node))
            shelf->stores[kept++] = shelf->stores[i];
    shelf->count = kept;
    if (!kept)
        return sf_fail(err, SF_INVALID, "%s has no maps of that socket or node", shelf->root.path);
    return SF_OK;
}
