#include "counters/record.h"

#include "counters/generation.h"
#include "report/json.h"

/* Takes over both references, so that one failed allocation makes the whole header NULL. */
static json_t *append(json_t *array, json_t *element)
{
    if (json_array_append_new(array, element) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *id_or_null(int id)
{
    return id >= 0 ? json_integer(id) : json_null();
}

static json_t *describe_socket(const struct sf_topology *topology, const struct sf_socket *socket)
{
    return json_pack("{si so so so so}", "id", socket->id, "slices",
                     sf_json_nonzero(socket->slices), "tile_mask",
                     socket->tile_mask ? sf_json_address(socket->tile_mask) : json_null(),
                     "channels", sf_json_nonzero(socket->channels), "clusters",
                     sf_json_nonzero(sf_topology_clusters(topology, socket->id)));
}

static json_t *describe_node(const struct sf_node *node)
{
    json_t *ranges = json_array();
    for (size_t i = 0; i < node->range_count; i++)
        ranges = append(ranges, json_pack("[oo]", sf_json_address(node->ranges[i].start),
                                          sf_json_address(node->ranges[i].end)));
    return json_pack("{si so so}", "id", node->id, "socket", id_or_null(node->socket), "ranges",
                     ranges);
}

static json_t *describe_machine(const struct sf_platform *platform)
{
    const struct sf_description *is = &platform->machine->is;
    json_t *sockets = json_array(), *nodes = json_array();
    for (size_t i = 0; i < platform->socket_count; i++)
        sockets = append(sockets, describe_socket(&is->topology, &platform->sockets[i]));
    for (size_t i = 0; i < is->topology.node_count; i++)
        nodes = append(nodes, describe_node(&is->topology.nodes[i]));
    return json_pack("{so so so so so so so}", "spec", sf_json_text(is->spec), "identity",
                     sf_json_text(is->processor.identity), "name", sf_json_text(is->processor.name),
                     "generation", sf_json_text(platform->generation_name), "l2_bytes",
                     sf_json_nonzero(is->topology.l2_bytes), "sockets", sockets, "nodes", nodes);
}

static json_t *describe_column(const struct sf_counters *counters, const struct sf_column *column)
{
    const struct sf_event *event = column->event;
    const bool of_a_cpu = !counters->readers[column->reader].socket_wide;
    return json_pack(
        "{ss so so so so so so si s:s? sI sI so* sb}", "unit", sf_unit_name(event->unit), "socket",
        id_or_null(column->socket), "box", id_or_null(column->box), "cpu",
        id_or_null(of_a_cpu ? column->box : -1), "event", sf_json_text(event->name), "counter",
        id_or_null(column->counter), "control", sf_json_address(column->control), "width",
        (int)column->width, "role", sf_role_name(event->role), "set", (json_int_t)column->set,
        "reader", (json_int_t)column->reader, "scale",
        column->scale > 0 ? json_real(column->scale) : NULL, "unconfirmed", event->unconfirmed);
}

/* Of the first CPU that is counted. */
static json_t *read_prefetchers(const struct sf_platform *platform,
                                const struct sf_counters *counters)
{
    int cpu = counters && counters->reader_count ? counters->readers[0].cpu : -1;
    for (size_t s = 0; cpu < 0 && s < platform->socket_count; s++)
        cpu = platform->sockets[s].cpu;
    const struct sf_register reg = sf_msr(cpu, SF_MSR_PREFETCHERS);
    uint64_t value;
    if (platform->generation == SF_GEN_NONE || platform->machine->is.processor.hypervisor ||
        sf_machine_read_registers(platform->machine, &reg, 1, &value, NULL) != SF_OK)
        return json_null();
    return sf_json_address(value);
}

json_t *sf_record_header(const struct sf_platform *platform, const struct sf_counters *counters)
{
    const struct sf_description *is = &platform->machine->is;
    const struct sf_settings *settings = &is->settings;
    json_t *readers = json_array(), *columns = json_array();
    for (size_t i = 0; counters && i < counters->reader_count; i++) {
        const struct sf_reader *reader = &counters->readers[i];
        readers = append(readers,
                         json_pack("{so so sb}", "cpu", id_or_null(reader->cpu), "socket",
                                   id_or_null(reader->socket), "socket_wide", reader->socket_wide));
    }
    for (size_t i = 0; counters && i < counters->column_count; i++)
        columns = append(columns, describe_column(counters, &counters->columns[i]));

    return json_pack("{sb so sI so so so so so so so ss so so}", "simulated", is->simulated,
                     "machine", describe_machine(platform), "seed", (json_int_t)is->seed, "host",
                     sf_json_text(settings->host), "boot", sf_json_text(settings->boot), "kernel",
                     sf_json_text(settings->kernel), "microcode", sf_json_text(settings->microcode),
                     "huge_pages", sf_json_text(settings->huge_pages), "governor",
                     sf_json_text(settings->governor), "prefetchers",
                     read_prefetchers(platform, counters), "access",
                     sf_access_name(platform->access), "readers", readers, "columns", columns);
}
