#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/parse.h"
#include "report/json.h"
#include "report/table.h"
#include "report/text.h"
#include "tools/sfmap/sfmap.h"

enum { SLICES_A_ROW = 4 };

json_int_t sfmap_total(const json_t *nodes, const char *key)
{
    json_int_t total = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        total += sf_json_integer_at(json_array_get(nodes, i), key);
    return total;
}

json_t *sfmap_bits(uint64_t mask)
{
    json_t *bits = json_array();
    for (; mask; mask &= mask - 1)
        json_array_append_new(bits, json_integer(__builtin_ctzll(mask)));
    return bits;
}

char *sfmap_format_bits(char text[static 256], const json_t *bits)
{
    int numbers[64];
    for (size_t i = 0; i < json_array_size(bits); i++)
        numbers[i] = (int)json_integer_value(json_array_get(bits, i));
    return sf_format_cpu_list(text, 256, numbers, json_array_size(bits));
}

static json_t *summarise_hash(const struct sf_hash *hash, const struct sf_identity *identity)
{
    const struct sf_coverage coverage = sf_coverage_of(hash, identity);
    size_t checked = 0;
    for (size_t i = 0; i < hash->family_count; i++)
        checked += hash->families[i]->rank + 1;
    return json_pack(
        "{sb sb sI sI sI sI so}", "solved", coverage.pages && coverage.proven == coverage.pages,
        "refuted", hash->refuted, "families", (json_int_t)hash->family_count, "checked_pages",
        (json_int_t)checked, "proven_bytes", (json_int_t)coverage.proven * SF_HUGE_BYTES,
        "memory_bytes", (json_int_t)coverage.pages * SF_HUGE_BYTES, "unknown_bits",
        sfmap_bits(coverage.unknown_bits));
}

/* The fullest slice over the mean of those in use: a sub-NUMA cluster uses only its own. */
static double imbalance(const uint64_t *lines, int slices)
{
    uint64_t most = 0, total = 0, used = 0;
    for (int i = 0; i < slices; i++) {
        most = MAX(lines[i], most);
        total += lines[i];
        used += lines[i] > 0;
    }
    return total ? (double)most * (double)used / (double)total : NAN;
}

json_t *sfmap_summarise(const struct sf_store *store, const struct sf_hash *hash,
                        const struct sf_census *census)
{
    json_t *node = sf_identity_to_json(&store->identity), *lines = json_array();
    size_t pages = census->reused;
    for (size_t i = 0; i < SF_COUNT(census->by_origin); i++) {
        json_object_set_new(node, sf_origin_name(i), json_integer(census->by_origin[i]));
        pages += census->by_origin[i];
    }
    const double ratio = imbalance(census->lines, store->identity.slices);
    for (int i = 0; !isnan(ratio) && i < store->identity.slices; i++)
        json_array_append_new(lines, json_integer(census->lines[i]));

    json_object_update_new(
        node, json_pack("{so sI so so so}", "folder", sf_json_text(store->folder.path), "pages",
                        (json_int_t)pages, "lines_per_slice", lines, "imbalance",
                        sf_json_real(ratio), "hash", summarise_hash(hash, &store->identity)));
    return node;
}

json_t *sfmap_summarise_campaign(const struct sf_campaign *campaign)
{
    const struct sf_mapper_facts facts = sf_mapper_facts(campaign->mapper);
    if (facts.fell_back)
        sf_campaign_note(campaign,
                         "few accesses never counted cleanly, so the classic method was used");

    json_t *node = sfmap_summarise(&campaign->store, &campaign->hash, &campaign->census);
    json_object_update_new(
        node, json_pack("{sI sI ss so so so sb sb}", "reused", (json_int_t)campaign->census.reused,
                        "refused", (json_int_t)campaign->census.refused, "page_size",
                        sf_page_size_name(campaign->pool.rows[0]->size), "gain",
                        sf_json_real(facts.gain), "background_per_s",
                        sf_json_real(facts.background_per_s), "margin", sf_json_real(facts.margin),
                        "prefetchers_off", facts.prefetchers_off, "fell_back", facts.fell_back));
    return node;
}

void sfmap_print_path(const char *label, const char *path)
{
    struct sf_text text = { 0 };
    sf_text_visible(&text, path);
    printf("%-8s%.*s\n", label, (int)text.length, text.data ? text.data : "");
    sf_text_free(&text);
}

void sfmap_print_node(const json_t *node)
{
    char title[300];
    snprintf(title, sizeof title, "%s%s, socket %d, NUMA node %d, %d slices%s",
             sf_json_true_at(node, "simulated") ? "simulated " : "",
             json_string_value(json_object_get(node, "processor")),
             (int)sf_json_integer_at(node, "socket"), (int)sf_json_integer_at(node, "node"),
             (int)sf_json_integer_at(node, "slices"),
             sf_json_integer_at(node, "clusters") > 1 ? ", sub-NUMA clustering" : "");
    sfmap_print_path("Machine", title);
    sfmap_print_path("Store", json_string_value(json_object_get(node, "folder")));
}

void sfmap_print_hash(const json_t *node)
{
    const json_t *hash = json_object_get(node, "hash");
    char proven[24], memory[24], bits[256];
    sf_format_size(proven, sf_json_integer_at(hash, "proven_bytes"));
    sf_format_size(memory, sf_json_integer_at(hash, "memory_bytes"));
    sfmap_format_bits(bits, json_object_get(hash, "unknown_bits"));

    if (sf_json_true_at(hash, "refuted"))
        puts("Hash    not linear in the address, so only pages with a map are known");
    else if (!sf_json_integer_at(hash, "families"))
        puts("Hash    none yet; 'sfmap solve' finds it");
    else if (sf_json_true_at(hash, "solved"))
        printf("Hash    solved: proven for all %s of this node by %d checked pages\n", memory,
               (int)sf_json_integer_at(hash, "checked_pages"));
    else
        printf("Hash    proven for %s of %s; unknown address bits: %s\n", proven, memory,
               *bits ? bits : "none, but a family of pages is incomplete");
}

enum sf_status sfmap_print_lines(const json_t *node, struct sf_error *err)
{
    const json_t *lines = json_object_get(node, "lines_per_slice");
    const size_t count = json_array_size(lines), rows = howmany(count, SLICES_A_ROW);
    if (!count)
        return SF_OK;
    printf("Balance the fullest slice has %.2f%% more lines than the mean\n\n",
           100 * (json_real_value(json_object_get(node, "imbalance")) - 1));

    struct sf_table *table = sf_table_new("slice|lines|  slice|lines|  slice|lines|  slice|lines");
    for (size_t i = 0; i < rows * SLICES_A_ROW; i++) {
        const size_t slice = i / SLICES_A_ROW + i % SLICES_A_ROW * rows;
        if (slice < count) {
            sf_table_cell(table, "%zu", slice);
            sf_table_cell(table, "%" JSON_INTEGER_FORMAT,
                          json_integer_value(json_array_get(lines, slice)));
        } else {
            sf_table_cell(table, "%s", "");
            sf_table_cell(table, "%s", "");
        }
    }
    SF_TRY(sf_table_print(table, stdout, err));
    putchar('\n');
    return SF_OK;
}

enum sf_status sfmap_print_cost(json_t *result, struct sf_error *err)
{
    struct sf_machine *machine;
    enum sf_status status = cli_open_machine(&machine, err);
    if (status == SF_OK && cli.json) {
        json_object_update_new(result,
                               json_pack("{sI sI sf}", "accesses", (json_int_t)machine->accesses,
                                         "register_reads", (json_int_t)machine->register_reads,
                                         "modelled_seconds", sf_machine_modelled_seconds(machine)));
        return cli_print_json(machine->is.simulated, result, err);
    }
    if (status == SF_OK)
        printf("Cost    %llu accesses and %llu register reads: %.2f s in modelled time\n",
               (unsigned long long)machine->accesses, (unsigned long long)machine->register_reads,
               sf_machine_modelled_seconds(machine));
    json_decref(result);
    return status;
}
