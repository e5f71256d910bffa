#include "host/topology.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/affinity.h"
#include "base/order.h"
#include "base/parse.h"
#include "base/system.h"
#include "host/ranges.h"

/* Every object left out is files that need not be read. */
static int load(hwloc_topology_t hwloc)
{
    static const hwloc_obj_type_t wanted[] = { HWLOC_OBJ_PACKAGE, HWLOC_OBJ_DIE, HWLOC_OBJ_CORE,
                                               HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE };
    hwloc_topology_set_all_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    for (size_t i = 0; i < SF_COUNT(wanted); i++)
        hwloc_topology_set_type_filter(hwloc, wanted[i], HWLOC_TYPE_FILTER_KEEP_ALL);

    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x20800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(hwloc, flags);
    /* The x86 component would visit every CPU to learn what sysfs has told us already. */
    if (!getenv("HWLOC_CPUID_PATH"))
        hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    return hwloc_topology_load(hwloc);
}

/* hwloc takes another root only from the environment. */
static int load_capture(hwloc_topology_t hwloc, const char *root)
{
    struct {
        const char *name, *ours, *theirs;
    } variables[] = {
        { .name = "HWLOC_FSROOT", .ours = root },
        { .name = "HWLOC_COMPONENTS", .ours = "linux,stop" },
        { .name = "HWLOC_THISSYSTEM", .ours = "0" },
    };
    for (size_t i = 0; i < SF_COUNT(variables); i++) {
        variables[i].theirs = getenv(variables[i].name);
        setenv(variables[i].name, variables[i].ours, 1);
    }
    const int result = load(hwloc);
    for (size_t i = 0; i < SF_COUNT(variables); i++)
        if (variables[i].theirs)
            setenv(variables[i].name, variables[i].theirs, 1);
        else
            unsetenv(variables[i].name);
    return result;
}

enum sf_status sf_host_load_hwloc(const char *root, hwloc_topology_t *out, struct sf_error *err)
{
    if (hwloc_topology_init(out) != 0)
        return sf_fail_memory(err);
    if ((root[0] ? load_capture(*out, root) : load(*out)) != 0)
        return sf_fail(err, root[0] ? SF_INVALID : SF_UNAVAILABLE,
                       "hwloc finds no topology in %s/sys/devices/system", root);
    return SF_OK;
}

/* In a user's program libgomp may have bound the initial thread before we were loaded. Its places
 * are then what is left of the affinity. */
static void add_openmp_places(hwloc_bitmap_t cpus)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *ids = calloc(count, sizeof *ids);
        if (!ids)
            return;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            hwloc_bitmap_set(cpus, ids[i]);
        free(ids);
    }
}

static void mark_allowed(const struct sf_host *host, struct sf_topology *topology,
                         hwloc_bitmap_t scratch)
{
    if (host->live)
        add_openmp_places(scratch);
    for (size_t i = 0; i < topology->cpu_count; i++) {
        struct sf_cpu *cpu = &topology->cpus[i];
        cpu->allowed =
            hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(host->hwloc), cpu->id) &&
            (!host->live || sf_affinity_had(cpu->id) || hwloc_bitmap_isset(scratch, cpu->id));
    }
}

static size_t count_of(hwloc_topology_t hwloc, hwloc_obj_type_t type)
{
    const int count = hwloc_get_nbobjs_by_type(hwloc, type);
    return count > 0 ? count : 0;
}

/* IBM Z and some guests leave package ids out, or repeat them. */
static bool packages_have_ids(hwloc_topology_t hwloc)
{
    for (hwloc_obj_t p = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0); p;
         p = p->next_cousin) {
        if (p->os_index == HWLOC_UNKNOWN_INDEX)
            return false;
        for (hwloc_obj_t earlier = p->prev_cousin; earlier; earlier = earlier->prev_cousin)
            if (earlier->os_index == p->os_index)
                return false;
    }
    return true;
}

/* Memory without CPUs is attached beside or above a CPU's own node, with a higher number. */
static int node_of(hwloc_obj_t pu)
{
    hwloc_obj_t holder = pu;
    while (holder && !holder->memory_first_child)
        holder = holder->parent;
    return holder ? (int)holder->memory_first_child->os_index : -1;
}

static void list_cpus(hwloc_topology_t hwloc, struct sf_topology *out)
{
    const bool real_ids = packages_have_ids(hwloc);
    hwloc_obj_t last_core = NULL;
    for (hwloc_obj_t pu = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0); pu; pu = pu->next_cousin) {
        hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, pu);
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, pu);
        const int socket = !package ? 0 : real_ids ? package->os_index : package->logical_index;

        if (!core || core != last_core)
            out->core_count++;
        last_core = core;
        if (out->socket_count == 0 || out->sockets[out->socket_count - 1] != socket)
            out->sockets[out->socket_count++] = socket;
        out->cpus[out->cpu_count++] = (struct sf_cpu){
            .id = pu->os_index, .socket = socket, .core = out->core_count - 1, .node = node_of(pu)
        };
    }
    qsort(out->cpus, out->cpu_count, sizeof *out->cpus, sf_compare_ints);
    qsort(out->sockets, out->socket_count, sizeof *out->sockets, sf_compare_ints);
}

static void list_nodes(hwloc_topology_t hwloc, struct sf_topology *out)
{
    hwloc_obj_t found = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, 0);
    for (; found; found = found->next_cousin) {
        struct sf_node *node = &out->nodes[out->node_count++];
        *node = (struct sf_node){ .id = found->os_index,
                                  .socket = -1,
                                  .bytes = found->attr->numanode.local_memory };
        for (size_t i = 0; i < out->cpu_count && node->socket < 0; i++)
            if (out->cpus[i].node == node->id)
                node->socket = out->cpus[i].socket;
    }
    qsort(out->nodes, out->node_count, sizeof *out->nodes, sf_compare_ints);
}

static size_t dies_per_socket(const struct sf_host *host, const struct sf_topology *topology)
{
    const size_t dies = count_of(host->hwloc, HWLOC_OBJ_DIE);
    if (dies > topology->socket_count)
        return howmany(dies, topology->socket_count);
    /* Before Linux 5.3, each die of Cascade Lake-AP appears as a package. */
    const struct sf_processor *processor = &host->is->processor;
    return processor->model == 0x55 && strstr(processor->name, "Platinum 92") ? 2 : 1;
}

static void read_caches(hwloc_topology_t hwloc, struct sf_topology *out)
{
    hwloc_obj_t l2 = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_L2CACHE, 0);
    hwloc_obj_t l3 = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_L3CACHE, 0);
    out->l2_bytes = l2 ? l2->attr->cache.size : 0;
    out->l2_ways = l2 && l2->attr->cache.associativity > 0 ? l2->attr->cache.associativity : 0;
    out->l3_bytes = l3 ? l3->attr->cache.size : 0;
}

enum sf_status sf_host_read_topology(const struct sf_host *host, struct sf_topology *out,
                                     struct sf_error *err)
{
    hwloc_topology_t hwloc = host->hwloc;
    const size_t cpus = count_of(hwloc, HWLOC_OBJ_PU);
    const size_t nodes = count_of(hwloc, HWLOC_OBJ_NUMANODE);
    if (cpus == 0 || nodes == 0 ||
        hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(hwloc)) > SF_MAX_CPU_ID)
        return sf_fail(err, SF_INVALID, "the topology must have CPUs, numbered up to %d",
                       SF_MAX_CPU_ID);

    out->cpus = calloc(cpus, sizeof *out->cpus);
    out->sockets = calloc(cpus, sizeof *out->sockets);
    out->nodes = calloc(nodes, sizeof *out->nodes);
    hwloc_bitmap_t scratch = hwloc_bitmap_alloc();
    if (!out->cpus || !out->sockets || !out->nodes || !scratch) {
        hwloc_bitmap_free(scratch);
        return sf_fail_memory(err);
    }
    list_cpus(hwloc, out);
    mark_allowed(host, out, scratch);
    hwloc_bitmap_free(scratch);
    list_nodes(hwloc, out);
    read_caches(hwloc, out);
    out->dies_per_socket = dies_per_socket(host, out);
    return sf_host_read_ranges(host->root, out->nodes, out->node_count, err);
}

static enum sf_status bind_failed(const struct sf_host *host, int cpu, int cause,
                                  struct sf_error *err)
{
    if (cpu < 0)
        return sf_fail(err, SF_UNAVAILABLE, "cannot return to the CPUs that we started with: %s",
                       strerror(cause));
    return sf_fail(err, SF_UNAVAILABLE, "cannot run on CPU %d: %s: it is %s", cpu, strerror(cause),
                   sf_system_cpu_offline(host->root, cpu) ? "offline" : "outside this cpuset");
}

enum sf_status sf_host_pin(void *self, int cpu, struct sf_error *err)
{
    const struct sf_host *host = self;
    const struct sf_topology *topology = &host->is->topology;
    SF_TRY(sf_host_need_live(host, err));
    if (cpu >= 0)
        SF_TRY(sf_topology_check_cpu(topology, cpu, err));

    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (!set)
        return sf_fail_memory(err);
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (cpu < 0 ? topology->cpus[i].allowed : topology->cpus[i].id == cpu)
            hwloc_bitmap_set(set, topology->cpus[i].id);
    const int cause = hwloc_set_cpubind(host->hwloc, set, HWLOC_CPUBIND_THREAD) == 0 ? 0 : errno;
    hwloc_bitmap_free(set);
    return cause == 0 ? SF_OK : bind_failed(host, cpu, cause, err);
}
