#include "mapping/import.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/caller.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/parse.h"
#include "mapping/coverage.h"
#include "mapping/map_file.h"

enum { MAX_NOTES = 10 };

/* ---- Reading. ---- */

static enum sf_status read_map(const char *path, uint8_t map[SF_HUGE_LINES], struct sf_error *err)
{
    sf_caller_enter();
    enum sf_status status = sf_map_read(path, SF_MAX_SLICES, map, err);
    sf_caller_leave();
    if (status == SF_OK || !err)
        return status == SF_OK ? SF_OK : SF_INVALID;
    return sf_fail(err, SF_INVALID, "%s", err->message);
}

static enum sf_status add_map(struct sf_import *import, const FTSENT *file, struct sf_error *err)
{
    uint64_t page;
    if (!sf_map_name_parse(file->fts_name, &page) || page % SF_HUGE_BYTES != 0)
        return sf_fail(err, SF_INVALID, "%s is not named for the start of a 2 MiB page",
                       file->fts_path);
    SF_TRY(read_map(file->fts_path, (uint8_t[SF_HUGE_LINES]){ 0 }, err));

    const struct sf_offered_map map = { .page = page, .path = strdup(file->fts_path) };
    if (map.path && SF_APPEND(import->maps, import->count, map))
        return SF_OK;
    free(map.path);
    return sf_fail_memory(err);
}

static bool looks_like_map(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return strncasecmp(name, "PADDR_", strlen("PADDR_")) == 0 && suffix &&
           strcasecmp(suffix, ".map") == 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Adds the maps, counts the tables, and gives the path of the last. */
static enum sf_status walk(const char *path, struct sf_import *import, char table[static PATH_MAX],
                           size_t *tables, struct sf_error *err)
{
    FTS *tree = fts_open((char *[]){ (char *)path, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree)
        return sf_fail(err, SF_INVALID, "cannot read '%s': %s", path, strerror(errno));

    enum sf_status status = SF_OK;
    for (const FTSENT *file; status == SF_OK && (file = fts_read(tree));) {
        const bool plain = file->fts_info == FTS_F || file->fts_info == FTS_SL;
        if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR || file->fts_info == FTS_NS) {
            status = sf_fail(err, SF_INVALID, "cannot read %s: %s", file->fts_path,
                             strerror(file->fts_errno));
        } else if (plain && looks_like_map(file->fts_name)) {
            status = add_map(import, file, err);
        } else if (plain && (file->fts_level == FTS_ROOTLEVEL ||
                             sf_starts_with(file->fts_name, "BaseSequence"))) {
            status = sf_path(table, err, "%s", file->fts_path);
            ++*tables;
        }
    }
    fts_close(tree);
    return status;
}

enum sf_status sf_import_read(const char *path, struct sf_import *out, struct sf_error *err)
{
    *out = (struct sf_import){ 0 };
    char table[PATH_MAX];
    size_t tables = 0;
    sf_caller_enter();
    enum sf_status status = walk(path, out, table, &tables, err);
    sf_caller_leave();
    if (status != SF_OK || out->count)
        return status;
    if (tables == 0)
        return sf_fail(err, SF_INVALID, "%s holds no PADDR_*.map file and no table pair", path);
    if (tables > 1)
        return sf_fail(err, SF_INVALID, "%s holds %zu table pairs; name one's BaseSequence file",
                       path, tables);
    return sf_lookup_table_read(table, &out->table, err);
}

void sf_import_free(struct sf_import *import)
{
    for (size_t i = 0; i < import->count; i++)
        free(import->maps[i].path);
    free(import->maps);
    sf_lookup_table_free(import->table);
    *import = (struct sf_import){ 0 };
}

/* ---- Judging. ---- */

static bool agrees(struct sf_import *import, const struct sf_campaign *campaign, const char *name,
                   uint64_t page, const uint8_t *offered, const uint8_t *truth)
{
    for (size_t i = 0; i < SF_HUGE_LINES; i++) {
        if (offered[i] == truth[i] || offered[i] == SF_SLICE_UNKNOWN)
            continue;
        if (import->wrong++ < (import->table ? 1 : MAX_NOTES))
            sf_campaign_note(campaign, "%s puts 0x%" PRIx64 " in slice %u, but it is in slice %u",
                             name, page + i * SF_LINE_BYTES, offered[i], truth[i]);
        return false;
    }
    import->agreed++;
    return true;
}

/* Pages that span the family's memory try the masks. A page reaches only part of a long base
 * sequence, so each that reaches a new part is compared too. */
static void judge_table(struct sf_import *import, const struct sf_campaign *campaign,
                        const struct sf_family *family)
{
    const struct sf_identity *identity = &campaign->store.identity;
    const struct sf_lookup_table *table = import->table;
    struct sf_span compared = { 0 }, within_page = { 0 };
    for (uint64_t offset = SF_LINE_BYTES; offset < SF_HUGE_BYTES; offset *= 2)
        sf_span_add(&within_page, sf_lookup_table_index(table, offset), 0);
    uint8_t reached[(1 << SF_TABLE_MAX_MASKS) / 8] = { 0 };

    for (uint64_t page = sf_next_page(identity, 0); page < table->last;
         page = sf_next_page(identity, page + 1)) {
        uint8_t offered[SF_HUGE_LINES], truth[SF_HUGE_LINES];
        uint16_t shift;
        if (!sf_family_predict(family, page, &shift))
            continue;
        uint64_t part = sf_span_reduce(&within_page, sf_lookup_table_index(table, page)).address;
        if (!sf_span_add_page(&compared, page) && reached[part / 8] >> part % 8 & 1)
            continue;
        reached[part / 8] |= 1 << part % 8;
        sf_family_expand(family, shift, truth);
        sf_lookup_table_page(table, page, offered);
        agrees(import, campaign, "the table", page, offered, truth);
    }
}

static enum sf_status judge_map(struct sf_import *import, struct sf_campaign *campaign,
                                struct sf_offered_map *map, struct sf_error *err)
{
    uint8_t offered[SF_HUGE_LINES], truth[SF_HUGE_LINES];
    if (map->judged || !sf_identity_owns(&campaign->store.identity, map->page) ||
        !sf_hash_map(&campaign->hash, map->page, truth))
        return SF_OK;
    SF_TRY(read_map(map->path, offered, err));
    map->judged = true;
    if (!agrees(import, campaign, map->path, map->page, offered, truth))
        return SF_OK;

    /* A map that we made ourselves keeps its origin. */
    if (sf_store_get(&campaign->store, map->page, offered, NULL, NULL) == SF_OK &&
        memcmp(offered, truth, sizeof truth) == 0)
        return SF_OK;
    return sf_store_put(&campaign->store, map->page, truth, SF_ORIGIN_IMPORTED, err);
}

enum sf_status sf_import_judge(struct sf_import *import, struct sf_campaign *campaign,
                               struct sf_error *err)
{
    for (size_t i = 0; import->table && i < campaign->hash.family_count; i++)
        judge_table(import, campaign, campaign->hash.families[i]);
    for (size_t i = 0; i < import->count; i++) {
        SF_TRY(sf_interrupt_check(err));
        sf_campaign_progress(campaign, i, import->count);
        SF_TRY(judge_map(import, campaign, &import->maps[i], err));
    }
    return SF_OK;
}
