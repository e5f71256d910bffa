#include "mapping/atlas.h"

#include <stdlib.h>
#include <string.h>

#include "mapping/hash_json.h"
#include "mapping/sealed.h"
#include "report/json.h"

enum {
    MAX_MAPS = 1 << (32 - SF_INDEX_BITS), /* an entry has 32 bits */
    MAX_ENTRIES = 1 << 21,                /* pages above 4 TiB are worked out each time */
};

struct node {
    const struct sf_store *store;
    struct sf_hash hash;
    uint32_t first_family;     /* its number among the maps */
    struct sf_addresses loose; /* pages that have a map but lie outside the hash */
    uint32_t first_loose;
};

struct sf_atlas {
    uint32_t *entries;
    size_t entry_count;
    uint8_t (*maps)[SF_HUGE_LINES];
    size_t map_count;
    size_t node_count;
    struct node nodes[];
};

static uint32_t entry_by_hash(const struct node *node, uint64_t page)
{
    uint16_t shift;
    const struct sf_family *family = sf_identity_owns(&node->store->identity, page)
                                         ? sf_hash_predict(&node->hash, page, &shift)
                                         : NULL;
    for (uint32_t i = 0; family && i < node->hash.family_count; i++)
        if (node->hash.families[i] == family)
            return (node->first_family + i) * SF_HUGE_LINES + shift;
    return 0;
}

static uint32_t entry_by_map(const struct node *node, uint64_t page)
{
    const struct sf_addresses *loose = &node->loose;
    const uint64_t *found = sf_addresses_find(loose, page);
    return found ? (node->first_loose + (uint32_t)(found - loose->pages)) * SF_HUGE_LINES : 0;
}

static uint32_t entry_of(const struct sf_atlas *atlas, uint64_t page)
{
    uint32_t entry = 0;
    for (size_t i = 0; i < atlas->node_count && !entry; i++) {
        entry = entry_by_hash(&atlas->nodes[i], page);
        entry = entry ? entry : entry_by_map(&atlas->nodes[i], page);
    }
    return entry;
}

void sf_atlas_slices(const struct sf_atlas *atlas, const uint64_t *physical, size_t count,
                     uint8_t *out)
{
    const uint32_t *entries = atlas->entries;
    const size_t entry_count = atlas->entry_count;
    const uint8_t *maps = (const uint8_t *)atlas->maps;
    for (size_t i = 0; i < count; i++) {
        const uint64_t number = physical[i] / SF_HUGE_BYTES;
        const uint32_t line = physical[i] % SF_HUGE_BYTES / SF_LINE_BYTES;
        const uint32_t entry = __builtin_expect(number < entry_count, 1)
                                   ? entries[number]
                                   : entry_of(atlas, number * SF_HUGE_BYTES);
        out[i] = maps[entry ^ line];
    }
}

/* Reads the hash, lists the maps that add to it, and numbers them all. */
static enum sf_status plan_node(struct sf_atlas *atlas, struct node *node, struct sf_error *err)
{
    enum sf_status status = sf_store_get_hash(node->store, &node->hash, err);
    if (status != SF_OK && status != SF_MISMATCH)
        return status;
    node->first_family = (uint32_t)atlas->map_count;
    atlas->map_count += node->hash.family_count;

    SF_TRY(sf_store_list(node->store, &node->loose, err));
    size_t kept = 0;
    for (size_t i = 0; i < node->loose.count; i++)
        if (!entry_by_hash(node, node->loose.pages[i]))
            node->loose.pages[kept++] = node->loose.pages[i];
    node->loose.count = kept;
    node->first_loose = (uint32_t)atlas->map_count;
    atlas->map_count += kept;
    if (atlas->map_count > MAX_MAPS)
        return sf_fail(err, SF_INVALID, "%s has over %d maps that no hash explains",
                       node->store->folder.path, MAX_MAPS);
    return SF_OK;
}

static enum sf_status load_node(struct sf_atlas *atlas, struct node *node, struct sf_error *err)
{
    for (size_t i = 0; i < node->hash.family_count; i++)
        memcpy(atlas->maps[node->first_family + i], node->hash.families[i]->map, SF_HUGE_LINES);

    size_t kept = 0;
    for (size_t i = 0; i < node->loose.count; i++) {
        const uint64_t page = node->loose.pages[i];
        enum sf_status status =
            sf_store_get(node->store, page, atlas->maps[node->first_loose + kept], NULL, err);
        if (status == SF_OK)
            node->loose.pages[kept++] = page;
        else if (status != SF_MISMATCH && status != SF_UNAVAILABLE)
            return status;
    }
    node->loose.count = kept;
    return SF_OK;
}

static size_t entries_needed(const struct sf_atlas *atlas)
{
    uint64_t end = 0;
    for (size_t i = 0; i < atlas->node_count; i++) {
        const struct sf_identity *identity = &atlas->nodes[i].store->identity;
        if (identity->range_count && identity->ranges[identity->range_count - 1].end > end)
            end = identity->ranges[identity->range_count - 1].end;
    }
    return end / SF_HUGE_BYTES < MAX_ENTRIES ? end / SF_HUGE_BYTES : MAX_ENTRIES;
}

/* What entry_by_hash() gives for each of the family's pages. The way from the reference to a page
 * is the sum of the ways to its gigabyte and within it, so each of those is worked out once. */
static void enter_family(struct sf_atlas *atlas, const struct node *node, uint32_t index)
{
    enum { BLOCK = 512 };
    const struct sf_family *family = node->hash.families[index];
    struct sf_span span = { 0 };
    sf_span_add_family(&span, family);
    struct sf_term within[BLOCK], block = { 0 };
    for (uint64_t i = 0; i < BLOCK; i++)
        within[i] = sf_span_reduce(&span, i * SF_HUGE_BYTES);

    for (uint64_t i = 0; i < atlas->entry_count; i++) {
        if (i % BLOCK == 0)
            block = sf_span_reduce(&span, i * SF_HUGE_BYTES ^ family->reference);
        if (block.address == within[i % BLOCK].address && !atlas->entries[i] &&
            sf_identity_owns(&node->store->identity, i * SF_HUGE_BYTES))
            atlas->entries[i] = (node->first_family + index) * SF_HUGE_LINES +
                                (block.value ^ within[i % BLOCK].value);
    }
}

static void enter_node(struct sf_atlas *atlas, const struct node *node)
{
    for (uint32_t i = 0; !node->hash.refuted && i < node->hash.family_count; i++)
        enter_family(atlas, node, i);
    for (size_t i = 0; i < node->loose.count; i++) {
        const uint64_t page = node->loose.pages[i];
        if (page / SF_HUGE_BYTES < atlas->entry_count)
            atlas->entries[page / SF_HUGE_BYTES] = entry_by_map(node, page);
    }
}

static enum sf_status fill(struct sf_atlas *atlas, struct sf_error *err)
{
    for (size_t i = 0; i < atlas->node_count; i++)
        SF_TRY(plan_node(atlas, &atlas->nodes[i], err));

    atlas->entry_count = entries_needed(atlas);
    atlas->entries = calloc(atlas->entry_count + 1, sizeof *atlas->entries);
    atlas->maps = calloc(atlas->map_count, sizeof *atlas->maps);
    if (!atlas->entries || !atlas->maps)
        return sf_fail_memory(err);
    memset(atlas->maps[0], SF_SLICE_UNKNOWN, SF_HUGE_LINES);

    for (size_t i = 0; i < atlas->node_count; i++) {
        SF_TRY(load_node(atlas, &atlas->nodes[i], err));
        enter_node(atlas, &atlas->nodes[i]);
    }
    return SF_OK;
}

enum sf_status sf_atlas_load(const struct sf_shelf *shelf, struct sf_atlas **out,
                             struct sf_error *err)
{
    struct sf_atlas *atlas = calloc(1, sizeof *atlas + shelf->count * sizeof *atlas->nodes);
    if (!atlas)
        return sf_fail_memory(err);
    atlas->map_count = 1;
    atlas->node_count = shelf->count;
    for (size_t i = 0; i < shelf->count; i++)
        atlas->nodes[i].store = &shelf->stores[i];

    enum sf_status status = fill(atlas, err);
    if (status == SF_OK)
        *out = atlas;
    else
        sf_atlas_free(atlas);
    return status;
}

void sf_atlas_free(struct sf_atlas *atlas)
{
    if (!atlas)
        return;
    for (size_t i = 0; i < atlas->node_count; i++) {
        sf_hash_free(&atlas->nodes[i].hash);
        free(atlas->nodes[i].loose.pages);
    }
    free(atlas->entries);
    free(atlas->maps);
    free(atlas);
}

static json_t *node_checksums(const struct sf_atlas *atlas, const struct node *node)
{
    json_t *maps = json_array(), *hash = sf_hash_to_json(&node->hash);
    for (size_t i = 0; i < node->loose.count; i++) {
        const uint32_t checksum = sf_checksum(atlas->maps[node->first_loose + i], SF_HUGE_LINES);
        json_array_append_new(maps, json_pack("[oo]", sf_json_address(node->loose.pages[i]),
                                              sf_json_address(checksum)));
    }
    json_t *checksum =
        node->hash.family_count ? sf_json_address(sf_checksum_json(hash)) : json_null();
    json_decref(hash);
    return json_pack("{si so so so}", "node", node->store->identity.node, "folder",
                     sf_json_text(node->store->folder.path), "hash", checksum, "maps", maps);
}

json_t *sf_atlas_checksums(const struct sf_atlas *atlas)
{
    json_t *list = json_array();
    for (size_t i = 0; i < atlas->node_count; i++)
        json_array_append_new(list, node_checksums(atlas, &atlas->nodes[i]));
    return list;
}
