/* sfmap show: what the store holds. */
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "mapping/export.h"
#include "report/json.h"
#include "tools/sfmap/sfmap.h"

enum { MASKS_A_ROW = 5 };

static const struct cli_option options[] = {
    { .more = sfmap_place_options },
    { .more = sfmap_store_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap show [OPTION]...\n"
             "Prints lines per slice, balance and the solved masks. Needs no privilege.",
    .options = options,
};

static enum sf_status count_map(const struct sf_store *store, uint64_t page,
                                struct sf_census *census, struct sf_error *err)
{
    uint8_t map[SF_HUGE_LINES];
    enum sf_origin origin;
    SF_TRY(sf_interrupt_check(err));
    enum sf_status status = sf_store_get(store, page, map, &origin, err);
    if (status == SF_OK) {
        census->by_origin[origin]++;
        sf_census_add_lines(census, map);
    } else if (status == SF_MISMATCH) {
        cli_note("%s", err->message);
        census->refused++;
    }
    return status == SF_MISMATCH || status == SF_UNAVAILABLE ? SF_OK : status;
}

/* Masks that are not proven would be guesses, so there are none until the hash is solved. */
static void add_masks(json_t *node, const struct sf_hash *hash, const struct sf_identity *identity)
{
    json_t *summary = json_object_get(node, "hash");
    struct sf_table_pair pair;
    if (!sf_json_true_at(summary, "solved") ||
        sf_export_table(hash, 1, sf_highest_bit(identity), &pair, NULL) != SF_OK)
        return;
    json_object_set_new(summary, "base_length", json_integer(1 << pair.index_bits));
    json_object_set_new(summary, "masks", sf_json_addresses(pair.masks, pair.index_bits));
    sf_table_pair_free(&pair);
}

static enum sf_status summarise(const struct sf_store *store, json_t *summaries,
                                struct sf_error *err)
{
    struct sf_hash hash;
    struct sf_addresses maps = { 0 };
    struct sf_census census = { 0 };
    enum sf_status status = sf_store_get_hash(store, &hash, err);
    if (status == SF_MISMATCH)
        cli_note("%s", err->message);
    if (status == SF_OK || status == SF_MISMATCH)
        status = sf_store_list(store, &maps, err);
    for (size_t i = 0; i < maps.count && status == SF_OK; i++)
        status = count_map(store, maps.pages[i], &census, err);
    for (size_t i = 0; !maps.count && i < hash.family_count; i++)
        sf_census_add_lines(&census, hash.families[i]->map);

    json_t *node = sfmap_summarise(store, &hash, &census);
    json_object_set_new(node, "damaged", json_integer(census.refused));
    add_masks(node, &hash, &store->identity);
    json_array_append_new(summaries, node);
    free(maps.pages);
    sf_hash_free(&hash);
    return status;
}

static enum sf_status print_node(json_t *node, struct sf_error *err)
{
    json_int_t pages, measured, identified, imported, length = 0;
    json_t *masks = NULL;
    json_unpack(node, "{sI sI sI sI s{s?I s?o}}", "pages", &pages, "measured", &measured,
                "identified", &identified, "imported", &imported, "hash", "base_length", &length,
                "masks", &masks);
    sfmap_print_node(node);
    if (pages)
        printf("Maps    %lld: %lld measured in full, %lld identified, %lld imported\n", pages,
               measured, identified, imported);
    else
        puts("Maps    none; any lines below are those of the hash's reference pages");
    sfmap_print_hash(node);
    if (length)
        printf("Masks   for a base sequence of %lld entries:", length);
    for (size_t i = 0; i < json_array_size(masks); i++)
        printf("%s%s", i % MASKS_A_ROW ? " " : "\n        ",
               json_string_value(json_array_get(masks, i)));
    if (length)
        putchar('\n');
    return sfmap_print_lines(node, err);
}

int sfmap_show(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    struct sf_error err;
    struct sf_shelf shelf;
    json_t *summaries = json_array();
    enum sf_status status = sfmap_shelf(&shelf, &err);
    for (size_t i = 0; i < shelf.count && status == SF_OK; i++)
        status = summarise(&shelf.stores[i], summaries, &err);

    for (size_t i = 0; i < shelf.count && status == SF_OK && !cli.json; i++)
        status = print_node(json_array_get(summaries, i), &err);
    if (status == SF_OK && cli.json)
        status = cli_print_json(
            shelf.stores[0].identity.simulated,
            json_pack("{sI sO}", "pages", sfmap_total(summaries, "pages"), "nodes", summaries),
            &err);
    json_decref(summaries);
    sf_shelf_free(&shelf);
    return cli_finish(status, &err);
}
