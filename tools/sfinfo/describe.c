#include "tools/sfinfo/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"
#include "counters/generation.h"
#include "report/json.h"
#include "report/text.h"

/* For numbers where anything below `least` stands for "unknown". */
static json_t *known(int64_t number, int64_t least)
{
    return number >= least ? json_integer(number) : json_null();
}

json_t *sfinfo_processor_json(const struct sf_processor *processor)
{
    const struct sf_generation_layout *part = sf_generation_identify(processor);
    json_t *object = json_object();
    json_object_set_new(object, "identity", sf_json_text(processor->identity));
    json_object_set_new(object, "vendor", sf_json_text(processor->vendor));
    json_object_set_new(object, "name", sf_json_text(processor->name));
    json_object_set_new(object, "family", known(processor->family, 0));
    json_object_set_new(object, "model", known(processor->model, 0));
    json_object_set_new(object, "stepping", known(processor->stepping, 0));
    json_object_set_new(object, "generation", sf_json_text(part ? part->name : NULL));
    json_object_set_new(object, "hypervisor", json_boolean(processor->hypervisor));
    json_object_set_new(object, "hybrid", json_boolean(processor->hybrid));
    return object;
}

bool sfinfo_cpu_is_allowed(const struct sf_cpu *cpu, int id)
{
    (void)id;
    return cpu->allowed;
}

static bool is_in_socket(const struct sf_cpu *cpu, int id)
{
    return cpu->socket == id;
}

static bool is_in_node(const struct sf_cpu *cpu, int id)
{
    return cpu->node == id;
}

char *sfinfo_cpu_list(const struct sf_topology *topology, sfinfo_cpu_filter *keep, int id)
{
    const size_t size = (topology->cpu_count + 2) * sizeof "65535,";
    int *ids = calloc(topology->cpu_count + 1, sizeof *ids);
    char *text = ids ? calloc(size, 1) : NULL;
    size_t count = 0;
    for (size_t i = 0; text && i < topology->cpu_count; i++)
        if (!keep || keep(&topology->cpus[i], id))
            ids[count++] = topology->cpus[i].id;
    if (count > 0)
        sf_format_cpu_list(text, size, ids, count);
    free(ids);
    return text;
}

static json_t *cpu_list_json(const struct sf_topology *topology, sfinfo_cpu_filter *keep, int id)
{
    char *text = sfinfo_cpu_list(topology, keep, id);
    json_t *list = json_string(text);
    free(text);
    return list;
}

static json_t *cores_in(const struct sf_topology *topology, int socket)
{
    bool *seen = calloc(topology->core_count + 1, sizeof *seen);
    json_int_t count = 0;
    for (size_t i = 0; seen && i < topology->cpu_count; i++) {
        const struct sf_cpu *cpu = &topology->cpus[i];
        count += cpu->socket == socket && !seen[cpu->core];
        seen[cpu->core] = true;
    }
    free(seen);
    return known(count, 1);
}

static json_t *socket_json(const struct sf_topology *topology, const struct sf_socket *socket)
{
    json_t *object = json_pack("{si}", "id", socket->id);
    json_object_set_new(object, "cores", cores_in(topology, socket->id));
    json_object_set_new(object, "cpus", cpu_list_json(topology, is_in_socket, socket->id));
    json_object_set_new(object, "clusters",
                        known((int64_t)sf_topology_clusters(topology, socket->id), 1));
    json_object_set_new(object, "reader_cpu", known(socket->cpu, 0));
    json_object_set_new(object, "slices", known(socket->slices, 1));
    json_object_set_new(object, "slice_source",
                        sf_json_text(socket->slices ? socket->slice_source : NULL));
    json_object_set_new(object, "tile_mask",
                        socket->tile_mask ? sf_json_address(socket->tile_mask) : json_null());
    json_object_set_new(object, "channels", known(socket->channels, 1));
    return object;
}

static json_t *node_json(const struct sf_topology *topology, const struct sf_node *node)
{
    json_t *object = json_pack("{si}", "id", node->id), *ranges = json_array();
    for (size_t i = 0; i < node->range_count; i++)
        json_array_append_new(ranges, json_pack("[oo]", sf_json_address(node->ranges[i].start),
                                                sf_json_address(node->ranges[i].end)));
    json_object_set_new(object, "socket", known(node->socket, 0));
    json_object_set_new(object, "cpus", cpu_list_json(topology, is_in_node, node->id));
    json_object_set_new(object, "bytes", known((int64_t)node->bytes, 1));
    json_object_set_new(object, "ranges", ranges);
    return object;
}

json_t *sfinfo_topology_json(const struct sf_platform *platform)
{
    const struct sf_topology *topology = &platform->machine->is.topology;
    json_t *object = json_object(), *sockets = json_array(), *nodes = json_array();
    for (size_t i = 0; i < platform->socket_count; i++)
        json_array_append_new(sockets, socket_json(topology, &platform->sockets[i]));
    for (size_t i = 0; i < topology->node_count; i++)
        json_array_append_new(nodes, node_json(topology, &topology->nodes[i]));

    json_object_set_new(object, "identity", sf_json_text(platform->machine->is.processor.identity));
    json_object_set_new(object, "sockets", known((int64_t)topology->socket_count, 1));
    json_object_set_new(object, "dies_per_socket", known((int64_t)topology->dies_per_socket, 1));
    json_object_set_new(object, "numa_nodes", known((int64_t)topology->node_count, 1));
    json_object_set_new(object, "cores", known((int64_t)topology->core_count, 1));
    json_object_set_new(object, "online_cpus", known((int64_t)topology->cpu_count, 1));
    json_object_set_new(object, "online", cpu_list_json(topology, NULL, 0));
    json_object_set_new(object, "allowed", cpu_list_json(topology, sfinfo_cpu_is_allowed, 0));
    json_object_set_new(object, "l2_bytes", known((int64_t)topology->l2_bytes, 1));
    json_object_set_new(object, "l3_bytes", known((int64_t)topology->l3_bytes, 1));
    json_object_set_new(object, "per_socket", sockets);
    json_object_set_new(object, "per_node", nodes);
    return object;
}

static void add_count(struct sf_text *text, size_t count, const char *thing, const char *after)
{
    sf_text_printf(text, "%zu %s%s%s", count, thing, count == 1 ? "" : "s", after);
}

enum sf_status sfinfo_print_heading(const struct sf_machine *machine, struct sf_error *err)
{
    const struct sf_processor *processor = &machine->is.processor;
    const struct sf_topology *topology = &machine->is.topology;
    struct sf_text text = { 0 };
    sf_text_visible(&text, processor->identity[0] ? processor->identity : "unknown processor");
    if (processor->name[0]) {
        sf_text_put(&text, ": ");
        sf_text_visible(&text, processor->name);
    }
    sf_text_put(&text, machine->is.simulated ? ", simulated\n" : "\n");
    if (topology->cpu_count > 0) {
        add_count(&text, topology->socket_count, "socket", ", ");
        add_count(&text, topology->node_count, "NUMA node", ", ");
        add_count(&text, topology->core_count, "core", ", ");
        add_count(&text, topology->cpu_count, "online CPU", "\n");
    }
    fflush(stdout);
    enum sf_status status = sf_text_flush(&text, STDOUT_FILENO, "the output", err);
    sf_text_free(&text);
    return status;
}
