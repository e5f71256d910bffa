/* The tables are drawn from the JSON, so the two cannot disagree. */
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "report/json.h"
#include "report/table.h"
#include "tools/sfinfo/commands.h"
#include "tools/sfinfo/describe.h"

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo topology [OPTION]...\n"
             "Show the sockets with their slices and memory channels, and the NUMA nodes\n"
             "with their physical addresses. A '-' is something that could not be learnt.",
    .options = (const struct cli_option[]){ { .more = sfinfo_options },
                                            { .more = cli_access_options },
                                            { 0 } },
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = sf_json_text_at(object, key);
    return text[0] ? text : "-";
}

static const char *size_of(const json_t *object, const char *key, char text[static 24])
{
    const json_t *bytes = json_object_get(object, key);
    return json_is_integer(bytes) ? sf_format_size(text, (uint64_t)json_integer_value(bytes)) : "-";
}

static void add_cell(struct sf_table *table, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_integer(value))
        sf_table_cell(table, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        sf_table_cell(table, "%s", text_of(object, key));
}

static enum sf_status print_sockets(const json_t *sockets, struct sf_error *err)
{
    static const char *const keys[] = { "id",       "cores",     "clusters",     "slices",
                                        "channels", "tile_mask", "slice_source", "cpus" };
    struct sf_table *table =
        sf_table_new("socket|cores|nodes|slices|channels|<tile mask|<slices from|<CPUs");
    size_t i;
    const json_t *socket;
    json_array_foreach (sockets, i, socket)
        for (size_t key = 0; key < SF_COUNT(keys); key++)
            add_cell(table, socket, keys[key]);
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

/* A node takes one row for each of its ranges. */
static enum sf_status print_nodes(const json_t *nodes, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("node|socket|memory|<physical addresses|<CPUs");
    size_t i;
    const json_t *node;
    json_array_foreach (nodes, i, node) {
        const json_t *ranges = json_object_get(node, "ranges");
        for (size_t row = 0; row == 0 || row < json_array_size(ranges); row++) {
            const char *start = "", *end = "";
            json_unpack(json_array_get(ranges, row), "[ss]", &start, &end);
            add_cell(table, node, "id");
            add_cell(table, node, "socket");
            sf_table_cell(table, "%s", row == 0 ? size_of(node, "bytes", (char[24]){ 0 }) : "");
            sf_table_cell(table, "%s-%s", start, end);
            sf_table_cell(table, "%s", row == 0 ? text_of(node, "cpus") : "");
        }
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static void print_notes(const struct sf_topology *topology, const json_t *all)
{
    printf("L2 %s, L3 %s\n", size_of(all, "l2_bytes", (char[24]){ 0 }),
           size_of(all, "l3_bytes", (char[24]){ 0 }));
    if (topology->dies_per_socket > 1)
        printf("Each socket has %zu dies.\n", topology->dies_per_socket);
    for (size_t i = 0; i < topology->socket_count; i++) {
        if (sf_topology_clusters(topology, topology->sockets[i]) > 1) {
            puts("Sub-NUMA clustering is on: a socket has several nodes, and one set of counters.");
            break;
        }
    }
    if (strcmp(text_of(all, "online"), text_of(all, "allowed")) != 0)
        printf("This cpuset allows CPUs %s; the others are online but outside it.\n",
               text_of(all, "allowed"));
}

static enum sf_status print_tables(const struct sf_machine *machine, const json_t *all,
                                   struct sf_error *err)
{
    SF_TRY(sfinfo_print_heading(machine, err));
    print_notes(&machine->is.topology, all);
    SF_TRY(print_sockets(json_object_get(all, "per_socket"), err));
    return print_nodes(json_object_get(all, "per_node"), err);
}

static enum sf_status print_topology(struct sf_error *err)
{
    struct sf_machine *machine;
    SF_TRY(cli_open_machine(&machine, err));
    if (machine->is.topology.cpu_count == 0)
        return sf_fail(err, SF_INVALID, "%s has no topology: sys/devices/system/cpu is missing",
                       cli.machine.sysroot);
    struct sf_platform *platform;
    SF_TRY(cli_open_platform(&platform, err));

    json_t *all = sfinfo_topology_json(platform);
    if (cli.json)
        return cli_print_json(machine->is.simulated, all, err);
    enum sf_status status = print_tables(machine, all, err);
    json_decref(all);
    return status;
}

int sfinfo_topology(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(print_topology(&err), &err);
}
