#include "mapping/identity.h"

#include <stdio.h>
#include <string.h>

#include "base/table_pair.h"
#include "mapping/hash.h"
#include "report/json.h"

bool sf_identity_of_node(const struct sf_platform *platform, const struct sf_node *node,
                         struct sf_identity *out)
{
    const struct sf_description *is = &platform->machine->is;
    const struct sf_socket *socket = sf_platform_socket(platform, node->socket);
    if (!socket)
        return false;
    *out = (struct sf_identity){
        .simulated = is->simulated,
        .socket = socket->id,
        .node = node->id,
        .slices = (int)socket->slices,
        .tile_mask = socket->tile_mask,
        .clusters = (int)sf_topology_clusters(&is->topology, socket->id),
        .nodes = (int)is->topology.node_count,
        .range_count = node->range_count <= SF_MAX_RANGES ? node->range_count : 0,
    };
    snprintf(out->processor, sizeof out->processor, "%s", is->processor.identity);
    for (size_t i = 0; i < out->range_count; i++)
        out->ranges[i] = node->ranges[i];
    return true;
}

static bool read_ranges(const json_t *list, struct sf_identity *out)
{
    out->range_count = json_array_size(list) <= SF_MAX_RANGES ? json_array_size(list) : 0;
    for (size_t i = 0; i < out->range_count; i++) {
        const json_t *pair = json_array_get(list, i);
        struct sf_range *range = &out->ranges[i];
        if (!sf_json_read_address(json_array_get(pair, 0), &range->start) ||
            !sf_json_read_address(json_array_get(pair, 1), &range->end) ||
            range->start > range->end || range->end > UINT64_C(1) << SF_ADDRESS_BITS ||
            (i && range->start < range[-1].end))
            return false;
    }
    return true;
}

static bool copy_text(const json_t *text, char *out, size_t size)
{
    return json_is_string(text) && snprintf(out, size, "%s", json_string_value(text)) < (int)size;
}

bool sf_identity_of_dump(const json_t *header, size_t index, struct sf_identity *out)
{
    const json_t *machine = json_object_get(header, "machine");
    const json_t *sockets = json_object_get(machine, "sockets");
    const json_t *nodes = json_object_get(machine, "nodes"), *node = json_array_get(nodes, index);

    for (size_t i = 0; i < json_array_size(sockets); i++) {
        const json_t *socket = json_array_get(sockets, i);
        if (!json_equal(json_object_get(socket, "id"), json_object_get(node, "socket")))
            continue;
        *out = (struct sf_identity){
            .simulated = sf_json_true_at(header, "simulated"),
            .socket = (int)sf_json_integer_at(socket, "id"),
            .node = (int)sf_json_integer_at(node, "id"),
            .slices = (int)sf_json_integer_at(socket, "slices"),
            .clusters = (int)sf_json_integer_at(socket, "clusters"),
            .nodes = (int)json_array_size(nodes),
        };
        sf_json_read_address(json_object_get(socket, "tile_mask"), &out->tile_mask);
        return read_ranges(json_object_get(node, "ranges"), out) &&
               copy_text(json_object_get(machine, "identity"), out->processor,
                         sizeof out->processor);
    }
    return false;
}

json_t *sf_identity_to_json(const struct sf_identity *identity)
{
    json_t *ranges = json_array();
    for (size_t i = 0; i < identity->range_count; i++)
        json_array_append_new(ranges, json_pack("[oo]", sf_json_address(identity->ranges[i].start),
                                                sf_json_address(identity->ranges[i].end)));
    return json_pack("{sb ss si so si si si si so so}", "simulated", identity->simulated,
                     "processor", identity->processor, "slices", identity->slices, "tile_mask",
                     identity->tile_mask ? sf_json_address(identity->tile_mask) : json_null(),
                     "socket", identity->socket, "clusters", identity->clusters, "node",
                     identity->node, "nodes", identity->nodes, "ranges", ranges, "host",
                     sf_json_text(identity->host));
}

bool sf_identity_from_json(json_t *json, struct sf_identity *out)
{
    *out = (struct sf_identity){ .simulated = sf_json_true_at(json, "simulated") };
    sf_json_read_address(json_object_get(json, "tile_mask"), &out->tile_mask);
    copy_text(json_object_get(json, "host"), out->host, sizeof out->host);
    return json_unpack(json, "{si si si si si}", "slices", &out->slices, "socket", &out->socket,
                       "clusters", &out->clusters, "node", &out->node, "nodes", &out->nodes) == 0 &&
           out->slices > 0 && out->slices <= SF_MAX_SLICES &&
           copy_text(json_object_get(json, "processor"), out->processor, sizeof out->processor) &&
           read_ranges(json_object_get(json, "ranges"), out);
}

static bool same_model(const struct sf_identity *a, const struct sf_identity *b)
{
    return a->simulated == b->simulated && strcmp(a->processor, b->processor) == 0 &&
           a->slices == b->slices && a->clusters == b->clusters && a->nodes == b->nodes;
}

bool sf_identity_equal(const struct sf_identity *a, const struct sf_identity *b)
{
    return same_model(a, b) && a->socket == b->socket && a->node == b->node &&
           a->tile_mask == b->tile_mask && strcmp(a->host, b->host) == 0 &&
           a->range_count == b->range_count &&
           memcmp(a->ranges, b->ranges, a->range_count * sizeof *a->ranges) == 0;
}

bool sf_identity_siblings(const struct sf_identity *a, const struct sf_identity *b)
{
    for (size_t i = 0; i < a->range_count; i++)
        for (size_t j = 0; j < b->range_count; j++)
            if (a->ranges[i].start < b->ranges[j].end && b->ranges[j].start < a->ranges[i].end)
                return false;
    return same_model(a, b) && a->node != b->node &&
           (a->socket != b->socket || a->tile_mask == b->tile_mask);
}

bool sf_identity_owns(const struct sf_identity *identity, uint64_t page)
{
    for (size_t i = 0; i < identity->range_count; i++)
        if (page >= identity->ranges[i].start && page < identity->ranges[i].end)
            return identity->ranges[i].end - page >= SF_HUGE_BYTES;
    return identity->range_count == 0 && identity->nodes == 1 && page >> SF_ADDRESS_BITS == 0;
}
