#include "machine/description.h"

#include <stdlib.h>

#include "base/order.h"
#include "base/parse.h"

enum { LIST_BYTES = 400 };

const struct sf_cpu *sf_topology_cpu(const struct sf_topology *topology, int id)
{
    return bsearch(&id, topology->cpus, topology->cpu_count, sizeof *topology->cpus,
                   sf_compare_ints);
}

const struct sf_node *sf_topology_node(const struct sf_topology *topology, int id)
{
    for (size_t i = 0; i < topology->node_count; i++)
        if (topology->nodes[i].id == id)
            return &topology->nodes[i];
    return NULL;
}

static const char *allowed_cpus(const struct sf_topology *topology, char text[static LIST_BYTES])
{
    int *ids = calloc(topology->cpu_count + 1, sizeof *ids);
    size_t count = 0;
    for (size_t i = 0; ids && i < topology->cpu_count; i++)
        if (topology->cpus[i].allowed)
            ids[count++] = topology->cpus[i].id;
    sf_format_cpu_list(text, LIST_BYTES, ids, count);
    free(ids);
    return text;
}

enum sf_status sf_topology_check_cpu(const struct sf_topology *topology, int id,
                                     struct sf_error *err)
{
    const struct sf_cpu *cpu = sf_topology_cpu(topology, id);
    if (cpu && cpu->allowed)
        return SF_OK;
    char allowed[LIST_BYTES];
    return sf_fail(err, SF_UNAVAILABLE, "CPU %d %s; the allowed CPUs are %s", id,
                   cpu ? "is outside this cpuset" : "is offline or does not exist",
                   allowed_cpus(topology, allowed));
}

enum sf_status sf_topology_find_cpu(const struct sf_topology *topology, int socket, int node,
                                    const struct sf_cpu **out, struct sf_error *err)
{
    bool exists = false;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct sf_cpu *cpu = &topology->cpus[i];
        if ((socket >= 0 && cpu->socket != socket) || (node >= 0 && cpu->node != node))
            continue;
        exists = true;
        if (cpu->allowed) {
            *out = cpu;
            return SF_OK;
        }
    }
    char allowed[LIST_BYTES];
    return sf_fail(err, SF_UNAVAILABLE, "%s %d %s; the allowed CPUs are %s",
                   node >= 0 ? "NUMA node" : "socket", node >= 0 ? node : socket,
                   exists ? "is outside this cpuset" : "does not exist or has no online CPU",
                   allowed_cpus(topology, allowed));
}

size_t sf_topology_clusters(const struct sf_topology *topology, int socket)
{
    size_t clusters = 0;
    for (size_t i = 0; i < topology->node_count; i++)
        clusters += topology->nodes[i].socket == socket;
    return clusters;
}

void sf_topology_free(struct sf_topology *topology)
{
    for (size_t i = 0; topology->nodes && i < topology->node_count; i++)
        free(topology->nodes[i].ranges);
    free(topology->nodes);
    free(topology->sockets);
    free(topology->cpus);
    *topology = (struct sf_topology){ 0 };
}
