/* sfmap export: the solved hash as a table pair. */
#include "mapping/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/caller.h"
#include "base/file.h"
#include "report/json.h"
#include "tools/sfmap/sfmap.h"

static const char *to;

static const struct cli_option options[] = {
    { .name = "to",
      .argument = "OUT",
      .set = cli_text,
      .target = &to,
      .help = "a folder for the pair, or the path of its BaseSequence_NAME.tbl" },
    { .more = sfmap_place_options },
    { .more = sfmap_store_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap export --to OUT [OPTION]...\n"
             "Writes the solved hash as a table pair: one for the machine if one can express it,\n"
             "or else one for each NUMA node. Needs no privilege.",
    .options = options,
};

/* Nodes that are to share one table. */
struct group {
    const struct sf_store *stores;
    const struct sf_hash *hashes;
    size_t count;

    unsigned highest_bit;
    uint64_t unknown_bits;
};

/* A table can state only its highest bit, so it ends below the first page that is not proven. */
static enum sf_status find_range(struct group *group, struct sf_error *err)
{
    uint64_t first = UINT64_MAX, unproven = UINT64_MAX;
    for (size_t i = 0; i < group->count; i++) {
        const struct sf_identity *identity = &group->stores[i].identity;
        const struct sf_coverage coverage = sf_coverage_of(&group->hashes[i], identity);
        if (group->hashes[i].refuted)
            return sf_fail(err, SF_INCONCLUSIVE,
                           "node %d's hash is not linear in the address, so it has no table",
                           identity->node);
        group->unknown_bits |= coverage.unknown_bits;
        unproven = MIN(coverage.first_unproven, unproven);
        first = sf_next_page(identity, 0) < first ? sf_next_page(identity, 0) : first;
        if (sf_highest_bit(identity) > group->highest_bit)
            group->highest_bit = sf_highest_bit(identity);
    }
    while (group->highest_bit >= SF_PAGE_BITS && unproven >> group->highest_bit <= 1)
        group->highest_bit--;
    if (group->highest_bit >= SF_PAGE_BITS && first >> group->highest_bit <= 1)
        return SF_OK;

    json_t *bits = sfmap_bits(group->unknown_bits);
    sf_error_set(err, SF_INCONCLUSIVE,
                 "the hash is not solved yet (unknown address bits: %s); run 'sfmap solve' first",
                 sfmap_format_bits((char[256]){ 0 }, bits));
    json_decref(bits);
    return SF_INCONCLUSIVE;
}

static bool names_a_file(void)
{
    return strstr(basename(to), "BaseSequence");
}

static enum sf_status choose_path(const struct group *group, char path[static PATH_MAX],
                                  struct sf_error *err)
{
    const struct sf_identity *identity = &group->stores[0].identity;
    char folder[PATH_MAX], node[24] = "";
    if (group->count == 1 && identity->nodes > 1)
        snprintf(node, sizeof node, "_node%d", identity->node);
    if (names_a_file()) {
        SF_TRY(sf_path(folder, err, "%.*s.", (int)(basename(to) - to), to));
        SF_TRY(sf_path(path, err, "%s", to));
    } else {
        SF_TRY(sf_path(folder, err, "%s", to));
        SF_TRY(
            sf_path(path, err, "%s/BaseSequence_%s%s.tbl", to, sf_model_name(identity).text, node));
    }
    sf_caller_enter();
    enum sf_status status = sf_make_folders(folder, err);
    sf_caller_leave();
    return status;
}

static json_t *describe(const struct group *group, const char *path)
{
    const uint64_t limit = UINT64_C(2) << group->highest_bit;
    json_t *ranges = json_array(), *nodes = json_array();
    for (size_t i = 0; i < group->count; i++) {
        const struct sf_identity *identity = &group->stores[i].identity;
        json_array_append_new(nodes, json_integer(identity->node));
        for (size_t j = 0; j < identity->range_count && identity->ranges[j].start < limit; j++) {
            const struct sf_range range = identity->ranges[j];
            json_array_append_new(ranges, json_pack("[oo]", sf_json_address(range.start),
                                                    sf_json_address(MIN(range.end, limit))));
        }
    }
    return json_pack("{so so si so so}", "path", sf_json_text(path), "nodes", nodes, "highest_bit",
                     group->highest_bit, "proven", ranges, "unknown_bits",
                     sfmap_bits(group->unknown_bits));
}

static enum sf_status export_group(struct group group, json_t *tables, struct sf_error *err)
{
    struct sf_table_pair pair;
    char path[PATH_MAX];
    SF_TRY(find_range(&group, err));
    SF_TRY(sf_export_table(group.hashes, group.count, group.highest_bit, &pair, err));
    enum sf_status status = choose_path(&group, path, err);
    if (status == SF_OK)
        status = sf_export_write(&pair, path, err);
    sf_table_pair_free(&pair);
    if (status == SF_OK)
        json_array_append_new(tables, describe(&group, path));
    return status;
}

static enum sf_status export_all(const struct sf_shelf *shelf, struct sf_hash *hashes,
                                 json_t *tables, struct sf_error *err)
{
    for (size_t i = 0; i < shelf->count; i++)
        SF_TRY(sf_store_get_hash(&shelf->stores[i], &hashes[i], err));

    struct group all = { .stores = shelf->stores, .hashes = hashes, .count = shelf->count };
    enum sf_status status = export_group(all, tables, err);
    if (status != SF_INCONCLUSIVE || shelf->count == 1)
        return status;
    if (names_a_file())
        return sf_fail(err, SF_INCONCLUSIVE,
                       "%s; for a pair for each node, give --to a folder or add --node",
                       err->message);
    for (size_t i = 0; i < shelf->count; i++)
        SF_TRY(export_group(
            (struct group){ .stores = &shelf->stores[i], .hashes = &hashes[i], .count = 1 }, tables,
            err));
    return SF_OK;
}

static void print_table(const json_t *table, bool simulated)
{
    sfmap_print_path("Table", json_string_value(json_object_get(table, "path")));
    const json_t *ranges = json_object_get(table, "proven");
    for (size_t i = 0; i < json_array_size(ranges); i++)
        printf("Proven  from %s up to %s%s\n",
               json_string_value(json_array_get(json_array_get(ranges, i), 0)),
               json_string_value(json_array_get(json_array_get(ranges, i), 1)),
               simulated ? " of a simulated machine" : "");
    const json_t *bits = json_object_get(table, "unknown_bits");
    if (json_array_size(bits))
        printf("Unknown address bits: %s\n", sfmap_format_bits((char[256]){ 0 }, bits));
}

static enum sf_status export_shelf(const struct sf_shelf *shelf, struct sf_error *err)
{
    const bool simulated = shelf->stores[0].identity.simulated;
    struct sf_hash *hashes = calloc(shelf->count, sizeof *hashes);
    if (!hashes)
        return sf_fail_memory(err);
    json_t *tables = json_array();
    enum sf_status status = export_all(shelf, hashes, tables, err);
    for (size_t i = 0; i < shelf->count; i++)
        sf_hash_free(&hashes[i]);
    free(hashes);

    for (size_t i = 0; !cli.json && i < json_array_size(tables); i++)
        print_table(json_array_get(tables, i), simulated);
    if (status == SF_OK && cli.json)
        status = cli_print_json(simulated, json_pack("{sO}", "tables", tables), err);
    json_decref(tables);
    return status;
}

int sfmap_export(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    if (!to || !*to)
        cli_misuse("say where the table pair goes, with --to OUT");
    struct sf_error err;
    struct sf_shelf shelf;
    enum sf_status status = sfmap_shelf(&shelf, &err);
    if (status == SF_OK)
        status = export_shelf(&shelf, &err);
    sf_shelf_free(&shelf);
    return cli_finish(status, &err);
}
