#include "host/ranges.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/system.h"

enum { MAX_ZONEINFO_BYTES = 256 << 20 };

static int is_block(const struct dirent *entry)
{
    return strncmp(entry->d_name, "memory", 6) == 0 && entry->d_name[6] >= '0' &&
           entry->d_name[6] <= '9';
}

static enum sf_status append(struct sf_node *node, struct sf_range range, struct sf_error *err)
{
    if (node->range_count > 0 && node->ranges[node->range_count - 1].end == range.start) {
        node->ranges[node->range_count - 1].end = range.end;
        return SF_OK;
    }
    return SF_APPEND(node->ranges, node->range_count, range) ? SF_OK : sf_fail_memory(err);
}

/* A node's folder has a link "memoryN" for each block of addresses in which it has memory. */
static enum sf_status read_blocks(const char *root, uint64_t block_bytes, struct sf_node *node,
                                  struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/sys/devices/system/node/node%d", root, node->id));
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_block, versionsort);

    enum sf_status status = SF_OK;
    for (int i = 0; i < count; i++) {
        const uint64_t start = strtoull(entries[i]->d_name + 6, NULL, 10) * block_bytes;
        if (status == SF_OK)
            status = append(node, (struct sf_range){ start, start + block_bytes }, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static bool overlap(const struct sf_node *a, const struct sf_node *b)
{
    for (size_t i = 0; i < a->range_count; i++)
        for (size_t j = 0; j < b->range_count; j++)
            if (a->ranges[i].start < b->ranges[j].end && b->ranges[j].start < a->ranges[i].end)
                return true;
    return false;
}

/* Blocks may be 2 GiB, so that two nodes share one; and some kernels list none. */
static bool blocks_suffice(const struct sf_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].range_count == 0 && nodes[i].bytes > 0)
            return false;
        for (size_t j = 0; j < i; j++)
            if (overlap(&nodes[i], &nodes[j]))
                return false;
    }
    return true;
}

static bool labelled(const char *line, const char *label, uint64_t *value)
{
    if (!sf_starts_with(line, label))
        return false;
    *value = strtoull(line + strlen(label), NULL, 10);
    return true;
}

struct sf_range sf_zoneinfo_span(const char *text, int node, uint64_t page_bytes)
{
    struct sf_range span = { .start = UINT64_MAX };
    uint64_t current = UINT64_MAX, spanned = 0, first;
    for (const char *line = text; *(line += strspn(line, " \n")); line = strchrnul(line, '\n')) {
        if (labelled(line, "Node ", &current) || labelled(line, "spanned ", &spanned) ||
            !labelled(line, "start_pfn:", &first) || current != (uint64_t)node || spanned == 0)
            continue;
        if (first * page_bytes < span.start)
            span.start = first * page_bytes;
        if ((first + spanned) * page_bytes > span.end)
            span.end = (first + spanned) * page_bytes;
    }
    if (span.start == page_bytes)
        span.start =
            0; /* the kernel leaves out the first page, which is this node's all the same */
    return span.start < span.end ? span : (struct sf_range){ 0 };
}

static void clip(struct sf_node *node, struct sf_range span)
{
    size_t kept = 0;
    for (size_t i = 0; i < node->range_count; i++) {
        struct sf_range range = node->ranges[i];
        range.start = MAX(range.start, span.start);
        range.end = MIN(range.end, span.end);
        if (range.start < range.end)
            node->ranges[kept++] = range;
    }
    node->range_count = kept;
}

/* Exact at a node's two ends, but slow to read where there are many CPUs. */
static enum sf_status refine_by_zones(const char *root, struct sf_node *nodes, size_t count,
                                      struct sf_error *err)
{
    char path[PATH_MAX], *text;
    SF_TRY(sf_path(path, err, "%s/proc/zoneinfo", root));
    if (sf_file_read(path, MAX_ZONEINFO_BYTES, &text, NULL, NULL) != SF_OK)
        return SF_OK;

    enum sf_status status = SF_OK;
    for (size_t i = 0; i < count && status == SF_OK; i++) {
        const struct sf_range span = sf_zoneinfo_span(text, nodes[i].id, getpagesize());
        if (nodes[i].range_count == 0 && span.end > 0)
            status = append(&nodes[i], span, err);
        clip(&nodes[i], span);
    }
    free(text);
    return status;
}

enum sf_status sf_host_read_ranges(const char *root, struct sf_node *nodes, size_t count,
                                   struct sf_error *err)
{
    char size[32];
    uint64_t block_bytes;
    if (sf_system_line(root, "/sys/devices/system/memory/block_size_bytes", size, sizeof size) &&
        sf_parse_hex(size, &block_bytes, NULL) == SF_OK && block_bytes > 0)
        for (size_t i = 0; i < count; i++)
            SF_TRY(read_blocks(root, block_bytes, &nodes[i], err));
    return blocks_suffice(nodes, count) ? SF_OK : refine_by_zones(root, nodes, count, err);
}
