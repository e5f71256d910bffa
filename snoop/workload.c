#include "snoop/workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/parse.h"
#include "snoop/places.h"

enum { DEFAULT_PASSES = 1000, PERCENT_OF_L2 = 95 };

static const char *const kernel_names[] = {
    [SF_KERNEL_SUM] = "sum",
    [SF_KERNEL_REDUCTION] = "reduction",
    [SF_KERNEL_WRITE] = "write",
};

const char *sf_kernel_name(enum sf_kernel kernel)
{
    return kernel_names[kernel];
}

enum sf_status sf_parse_kernel(const char *text, enum sf_kernel *out, struct sf_error *err)
{
    size_t index;
    SF_TRY(sf_parse_choice(text, "kernel", kernel_names, SF_COUNT(kernel_names), &index, err));
    *out = (enum sf_kernel)index;
    return SF_OK;
}

static const char *setting(const char *given, const char *variable)
{
    const char *text = given ? given : getenv(variable);
    return text && text[strspn(text, " \t")] ? text : NULL;
}

/* OMP_NUM_THREADS and OMP_PROC_BIND list a value for each level of nesting; we have one level. */
static const char *outermost(const char *list, char item[static 64])
{
    snprintf(item, 64, "%.*s", (int)strcspn(list, ","), list);
    return item;
}

static enum sf_status threads_from_environment(size_t *threads, struct sf_error *err)
{
    const char *text = setting(NULL, "OMP_NUM_THREADS");
    char item[64];
    uint64_t count;
    if (!text)
        return SF_OK;
    if (sf_parse_number(outermost(text, item), SF_MAX_CPU_ID, &count, NULL) != SF_OK || count == 0)
        return sf_fail(err, SF_INVALID, "OMP_NUM_THREADS is '%s', not a number of threads", text);
    *threads = count;
    return SF_OK;
}

/* Under sub-NUMA clustering a node's memory uses only its own slices. The pages come from one node,
 * so the whole socket's threads would overfill those slices whatever the pages were. */
static void keep_one_cluster(struct sf_cpu_list *cpus, const struct sf_topology *topology)
{
    int best = -1;
    size_t most = 0, kept = 0;
    for (size_t i = 0; i < cpus->count; i++) {
        int node = sf_topology_cpu(topology, cpus->ids[i])->node;
        size_t count = 0;
        for (size_t j = i; j < cpus->count; j++)
            count += sf_topology_cpu(topology, cpus->ids[j])->node == node;
        if (count > most) {
            most = count;
            best = node;
        }
    }
    for (size_t i = 0; i < cpus->count; i++)
        if (sf_topology_cpu(topology, cpus->ids[i])->node == best)
            cpus->ids[kept++] = cpus->ids[i];
    cpus->count = kept;
}

static enum sf_status choose_cpus(struct sf_workload *workload, const struct sf_topology *topology,
                                  struct sf_error *err)
{
    struct sf_team team = {
        .places = setting(workload->places, "OMP_PLACES"),
        .threads = workload->threads,
        .socket = workload->socket,
    };
    const char *bind = setting(workload->bind, "OMP_PROC_BIND");
    char item[64];
    if (bind)
        SF_TRY(sf_parse_binding(outermost(bind, item), &team.binding, err));
    if (team.threads == 0)
        SF_TRY(threads_from_environment(&team.threads, err));

    struct sf_cpu_list cpus;
    SF_TRY(sf_place_team(topology, &team, &cpus, err));
    if (!team.places && team.threads == 0)
        keep_one_cluster(&cpus, topology);
    workload->cpus = cpus.ids;
    workload->threads = cpus.count;
    return SF_OK;
}

static enum sf_status locate_cpus(struct sf_workload *workload, const struct sf_topology *topology,
                                  struct sf_error *err)
{
    if (workload->threads == 0)
        return sf_fail(err, SF_INVALID, "the list of CPUs is empty");
    int node = -1;
    for (size_t i = 0; i < workload->threads; i++) {
        SF_TRY(sf_topology_check_cpu(topology, workload->cpus[i], err));
        const struct sf_cpu *cpu = sf_topology_cpu(topology, workload->cpus[i]);
        if (workload->socket < 0)
            workload->socket = cpu->socket;
        if (cpu->socket != workload->socket)
            return sf_fail(err, SF_INVALID,
                           "CPU %d is on socket %d, not %d; all threads must share one socket",
                           cpu->id, cpu->socket, workload->socket);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (workload->cpus[earlier] == cpu->id)
                return sf_fail(err, SF_INVALID, "CPU %d is given to two threads", cpu->id);
        node = i == 0 || cpu->node == node ? cpu->node : -1;
    }
    const struct sf_node *home = sf_topology_node(topology, node);
    if (workload->node < 0 && home && home->bytes > 0)
        workload->node = node;
    return SF_OK;
}

/* Hyperthreads share an L2, and so must share its 95%. */
static size_t most_threads_on_a_core(const struct sf_workload *workload,
                                     const struct sf_topology *topology)
{
    size_t most = 1;
    for (size_t i = 0; i < workload->threads; i++) {
        int core = sf_topology_cpu(topology, workload->cpus[i])->core;
        size_t sharing = 0;
        for (size_t j = i; j < workload->threads; j++)
            sharing += sf_topology_cpu(topology, workload->cpus[j])->core == core;
        if (sharing > most)
            most = sharing;
    }
    return most;
}

uint64_t sf_workload_memory(const struct sf_workload *workload, const struct sf_topology *topology)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < topology->node_count; i++)
        if (workload->node < 0 || topology->nodes[i].id == workload->node)
            bytes += topology->nodes[i].bytes;
    return bytes;
}

static enum sf_status choose_sizes(struct sf_workload *workload, const struct sf_topology *topology,
                                   struct sf_error *err)
{
    if (workload->passes == 0)
        workload->passes = DEFAULT_PASSES;
    if (workload->bytes_per_thread == 0) {
        uint64_t share = topology->l2_bytes / most_threads_on_a_core(workload, topology);
        workload->bytes_per_thread = share * PERCENT_OF_L2 / 100 / SF_LINE_BYTES * SF_LINE_BYTES;
    }
    if (workload->bytes_per_thread == 0)
        return sf_fail(err, SF_UNAVAILABLE, "the size of the L2 cache is unknown; give --bytes");

    char part[24], whole[24];
    uint64_t memory = sf_workload_memory(workload, topology);
    if (memory == 0)
        memory = INT64_MAX;
    if (workload->bytes_per_thread > memory / workload->threads)
        return sf_fail(err, SF_INVALID, "%zu x %s is more than the %s of memory here",
                       workload->threads, sf_format_size(part, workload->bytes_per_thread),
                       sf_format_size(whole, memory));
    workload->bytes_per_thread += -workload->bytes_per_thread % SF_LINE_BYTES;
    if (workload->passes > SF_MAX_PASSES ||
        workload->passes > INT64_MAX / sf_workload_bytes(workload))
        return sf_fail(err, SF_INVALID, "%" PRIu64 " passes over %s are too many", workload->passes,
                       sf_format_size(whole, sf_workload_bytes(workload)));
    return SF_OK;
}

enum sf_status sf_workload_complete(struct sf_workload *workload, const struct sf_machine *machine,
                                    struct sf_error *err)
{
    const struct sf_topology *topology = &machine->is.topology;
    if (!workload->cpus)
        SF_TRY(choose_cpus(workload, topology, err));
    SF_TRY(locate_cpus(workload, topology, err));
    return choose_sizes(workload, topology, err);
}

void sf_workload_free(struct sf_workload *workload)
{
    free(workload->cpus);
    workload->cpus = NULL;
}

enum sf_status sf_workload_get_pages(const struct sf_workload *workload, struct sf_machine *machine,
                                     struct sf_page_request request, bool or_transparent,
                                     struct sf_pages **out, struct sf_error *err)
{
    /* Where the threads span several nodes, first touch still keeps the pages on their socket. */
    request.node = workload->node;
    SF_TRY(sf_machine_pin(machine, workload->cpus[0], err));
    enum sf_status status = sf_machine_get_pages(machine, &request, out, err);
    if (status != SF_OK && status != SF_INTERRUPTED && or_transparent &&
        request.size == SF_PAGE_2M) {
        /* If these fail too, the remedy is still the first one: to reserve huge pages. */
        request.size = SF_PAGE_THP;
        if (sf_machine_get_pages(machine, &request, out, NULL) == SF_OK)
            status = SF_OK;
        else if (sf_interrupt_signal())
            status = sf_failure(sf_interrupt_check(err));
    }
    sf_machine_pin(machine, -1, NULL);
    return status;
}
