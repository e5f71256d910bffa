#include "host/supply.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/parse.h"

enum { DEFAULT_MAX_MAP_COUNT = 65530, SPARE_MAPPINGS = 2048 };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The number after `key` in a small file, or `otherwise`. An empty key takes the first. */
static uint64_t number_in(const char *folder, const char *name, const char *key, uint64_t otherwise)
{
    char path[PATH_MAX], *text, *end;
    if (sf_path(path, NULL, "%s/%s", folder, name) != SF_OK ||
        sf_file_read(path, 1 << 20, &text, NULL, NULL) != SF_OK)
        return otherwise;
    const char *found = strstr(text, key);
    uint64_t number = found ? strtoull(found + strlen(key), &end, 10) : 0;
    if (!found || end == found + strlen(key))
        number = otherwise;
    free(text);
    return number;
}

static uint64_t room_on_node(int node)
{
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/devices/system/node/node%d", node);
    uint64_t kib = number_in(folder, "meminfo", "MemFree:", UINT64_MAX);
    if (kib == UINT64_MAX)
        return UINT64_MAX;
    kib += number_in(folder, "meminfo", "Active(file):", 0);
    kib += number_in(folder, "meminfo", "Inactive(file):", 0);
    return kib * 1024;
}

static const struct cgroup_version {
    const char *mark; /* in /proc/self/cgroup, just before the path */
    const char *mount, *limit, *usage, *active_cache, *inactive_cache;
} cgroup_versions[] = {
    { ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
      "\ntotal_active_file", "\ntotal_inactive_file" },
    { "0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\nactive_file", "\ninactive_file" },
};

/* Any ancestor may hold the limit: Slurm sets it on the job, above the step and the task. */
static uint64_t room_in_cgroup(const struct cgroup_version *version, const char *memberships)
{
    const char *mark = strstr(memberships, version->mark);
    const char *own = mark ? mark + strlen(version->mark) : "";
    char folder[PATH_MAX];
    if (sf_path(folder, NULL, "%s%.*s", version->mount, (int)strcspn(own, "\n"), own) != SF_OK)
        return UINT64_MAX;

    uint64_t room = UINT64_MAX;
    for (; strlen(folder) >= strlen(version->mount); *strrchr(folder, '/') = '\0') {
        uint64_t limit = number_in(folder, version->limit, "", UINT64_MAX);
        if (limit == UINT64_MAX)
            continue;
        uint64_t cache = number_in(folder, "memory.stat", version->active_cache, 0) +
                         number_in(folder, "memory.stat", version->inactive_cache, 0);
        room = least(room, less(limit, less(number_in(folder, version->usage, "", 0), cache)));
    }
    return room;
}

static uint64_t room_in_cgroups(void)
{
    uint64_t room = UINT64_MAX;
    char *memberships;
    if (sf_file_read("/proc/self/cgroup", 1 << 20, &memberships, NULL, NULL) != SF_OK)
        return room;
    for (size_t i = 0; i < SF_COUNT(cgroup_versions); i++)
        room = least(room, room_in_cgroup(&cgroup_versions[i], memberships));
    free(memberships);
    return room;
}

uint64_t sf_supply_of_memory(int node)
{
    uint64_t room = number_in("/proc", "meminfo", "MemAvailable:", UINT64_MAX / 1024) * 1024;
    room = least(room, room_in_cgroups());
    if (node >= 0)
        room = least(room, room_on_node(node));
    return room - room / 8; /* page tables, watermarks and everybody else */
}

static char *hugetlb_folder(char folder[static 96], size_t page_bytes, int node)
{
    if (node < 0)
        snprintf(folder, 96, "/sys/kernel/mm/hugepages/hugepages-%zukB", page_bytes / 1024);
    else
        snprintf(folder, 96, "/sys/devices/system/node/node%d/hugepages/hugepages-%zukB", node,
                 page_bytes / 1024);
    return folder;
}

size_t sf_supply_of_hugetlb(size_t page_bytes, int node)
{
    char all[96], local[96];
    hugetlb_folder(all, page_bytes, -1);
    hugetlb_folder(local, page_bytes, node);
    uint64_t unpromised =
        less(number_in(all, "free_hugepages", "", 0), number_in(all, "resv_hugepages", "", 0));
    uint64_t on_demand = less(number_in(all, "nr_overcommit_hugepages", "", 0),
                              number_in(all, "surplus_hugepages", "", 0));
    return least(unpromised, number_in(local, "free_hugepages", "", UINT64_MAX)) +
           (on_demand ? least(on_demand, sf_supply_of_memory(node) / page_bytes) : 0);
}

size_t sf_supply_of_mappings(void)
{
    size_t used = SPARE_MAPPINGS;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps) {
        for (int c; (c = getc_unlocked(maps)) != EOF;)
            used += c == '\n';
        fclose(maps);
    }
    return less(number_in("/proc/sys/vm", "max_map_count", "", DEFAULT_MAX_MAP_COUNT), used);
}

static enum sf_status fail_hugetlb(size_t page_bytes, int node, const char *where, size_t needed,
                                   size_t wanted, size_t had, struct sf_error *err)
{
    char folder[96], size[24];
    sf_format_size(size, page_bytes);
    if (number_in(hugetlb_folder(folder, page_bytes, node), "nr_hugepages", "", UINT64_MAX) ==
        UINT64_MAX)
        hugetlb_folder(folder, page_bytes, -1); /* a kernel without NUMA */
    uint64_t reserved = number_in(folder, "nr_hugepages", "", UINT64_MAX);
    if (reserved == UINT64_MAX)
        return sf_fail(err, SF_UNAVAILABLE, "this machine has no huge pages of %s (no %s)", size,
                       folder);

    size_t unused = sf_supply_of_hugetlb(page_bytes, node);
    if (unused >= needed)
        return sf_fail(err, SF_UNAVAILABLE,
                       "huge pages of %s%s: %zu needed, %zu free, but the kernel gave only %zu; "
                       "raise the hugetlb limit of this job's or container's cgroup",
                       size, where, needed, unused, had);
    char which[48] = "them";
    if (wanted > needed)
        snprintf(which, sizeof which, "a full pool of %zu", wanted);
    return sf_fail(err, SF_UNAVAILABLE,
                   "huge pages of %s%s: %zu needed, %zu free; reserve %s with "
                   "'echo %" PRIu64 " | sudo tee %s/nr_hugepages'",
                   size, where, needed, unused, which, reserved + wanted - unused, folder);
}

enum sf_status sf_supply_fail(const struct sf_page_request *request, size_t needed, size_t had,
                              struct sf_error *err)
{
    size_t page_bytes = sf_page_bytes(request->size);
    char where[32] = "", wanted[24], available[24];
    if (request->node >= 0)
        snprintf(where, sizeof where, " on node %d", request->node);
    if (request->size == SF_PAGE_2M || request->size == SF_PAGE_1G)
        return fail_hugetlb(page_bytes, request->node, where, needed,
                            request->count > needed ? request->count : needed, had, err);

    uint64_t room = sf_supply_of_memory(request->node);
    if (request->size == SF_PAGE_THP && room / page_bytes >= needed)
        return sf_fail(err, SF_UNAVAILABLE,
                       "transparent huge pages%s: %zu needed, but the kernel gave only %zu; allow "
                       "them with 'echo %s | sudo tee /sys/kernel/mm/transparent_hugepage/%s', or "
                       "make room with 'echo 1 | sudo tee /proc/sys/vm/compact_memory'",
                       where, needed, had, request->inheritable ? "advise" : "madvise",
                       request->inheritable ? "shmem_enabled" : "enabled");
    return sf_fail(err, SF_UNAVAILABLE,
                   "memory%s: %zu pages (%s) needed, %zu (%s) free%s; ask for less", where, needed,
                   sf_format_size(wanted, needed * page_bytes), (size_t)(room / page_bytes),
                   sf_format_size(available, room),
                   room_in_cgroups() < needed * page_bytes ? " within this cgroup's limit" : "");
}
