#include "counters/listing.h"

#include <string.h>

#include "counters/builtin.h"
#include "counters/catalog.h"
#include "counters/spelling.h"
#include "report/json.h"
#include "report/table.h"

struct lister {
    const struct sf_catalog *catalog;
    const char *word;
    json_t *presets, *events;
    bool failed;
};

static bool mentions(const struct lister *lister, const char *name, const char *description)
{
    return !lister->word || sf_name_contains(name, lister->word) ||
           sf_name_contains(description, lister->word);
}

static void list_event(void *context, const struct sf_catalog_entry *entry)
{
    struct lister *lister = context;
    const struct sf_event *event = &entry->event;
    if (!mentions(lister, event->name, entry->description) && !mentions(lister, entry->aliases, ""))
        return;

    json_t *aliases = json_array();
    const char *rest = entry->aliases;
    for (char alias[SF_NAME_BYTES]; sf_name_next(&rest, alias);)
        if (strcmp(alias, event->name) != 0)
            json_array_append_new(aliases, json_string(alias));
    struct sf_error why = { SF_OK, "" };
    sf_catalog_check(lister->catalog, entry, &why);
    const bool has_code =
        !entry->obstacle && !event->dram_clock && (event->counters || event->unit == SF_UNIT_PERF);
    json_t *object =
        json_pack("{so so ss so so ss sb so}", "name", sf_json_text(event->name), "aliases",
                  aliases, "unit", sf_unit_name(event->unit), "control",
                  has_code ? sf_json_address(event->control) : json_null(), "description",
                  sf_json_text(entry->description), "source", entry->source, "unconfirmed",
                  event->unconfirmed, "unavailable", sf_json_text(why.message));
    lister->failed |= json_array_append_new(lister->events, object) != 0;
}

static enum sf_status list_preset(struct lister *lister, const struct sf_preset *preset, bool all,
                                  struct sf_error *err)
{
    struct sf_event_set set;
    SF_TRY(sf_events_parse(lister->catalog, preset->name, &set, err));
    if ((all || set.count > 0) && mentions(lister, preset->name, preset->description)) {
        json_t *events = json_array(), *omitted = json_array();
        for (size_t i = 0; i < set.count; i++)
            json_array_append_new(events, json_string(set.events[i].name));
        for (size_t i = 0; i < set.omissions.count; i++)
            json_array_append_new(omitted, sf_json_text(set.omissions.items[i]));
        json_t *object = json_pack("{ss ss so so}", "name", preset->name, "description",
                                   preset->description, "events", events, "omitted", omitted);
        lister->failed |= json_array_append_new(lister->presets, object) != 0;
    }
    sf_event_set_free(&set);
    return SF_OK;
}

static enum sf_status fill(struct lister *lister, bool all, struct sf_error *err)
{
    for (const struct sf_preset *preset = sf_presets; preset->name; preset++)
        SF_TRY(list_preset(lister, preset, all, err));
    SF_TRY(sf_catalog_walk(lister->catalog, all, list_event, lister, err));
    return lister->failed ? sf_fail_memory(err) : SF_OK;
}

enum sf_status sf_listing_make(const struct sf_catalog *catalog, const char *word, bool all,
                               json_t **out, struct sf_error *err)
{
    const struct sf_description *machine = &catalog->platform->machine->is;
    struct lister lister = { catalog, word, json_array(), json_array(), false };
    *out = json_pack("{sb so so so}", "simulated", machine->simulated, "identity",
                     sf_json_text(machine->processor.identity), "presets", lister.presets, "events",
                     lister.events);
    enum sf_status status = *out ? fill(&lister, all, err) : sf_fail_memory(err);
    if (status != SF_OK)
        json_decref(*out);
    return status;
}

static enum sf_status print_presets(const json_t *presets, FILE *out, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("<preset|events|<gives");
    for (size_t i = 0; i < json_array_size(presets); i++) {
        const json_t *preset = json_array_get(presets, i);
        const size_t omitted = json_array_size(json_object_get(preset, "omitted"));
        sf_table_cell(table, "%s", sf_json_text_at(preset, "name"));
        sf_table_cell(table, "%zu", json_array_size(json_object_get(preset, "events")));
        sf_table_cell(table, omitted ? "%s (without %zu that this machine lacks)" : "%s",
                      sf_json_text_at(preset, "description"), omitted);
    }
    return sf_table_print(table, out, err);
}

static enum sf_status print_events(const json_t *events, FILE *out, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("<event|<unit|control|<counts");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *lack = sf_json_text_or(event, "unavailable", NULL);
        const bool unconfirmed = sf_json_true_at(event, "unconfirmed");
        sf_table_cell(table, "%s", sf_json_text_at(event, "name"));
        sf_table_cell(table, "%s", sf_json_text_at(event, "unit"));
        sf_table_cell(table, "%s", sf_json_text_or(event, "control", "-"));
        sf_table_cell(table, "%s%s%s%s", sf_json_text_or(event, "description", "-"),
                      unconfirmed ? " (unconfirmed code)" : "", lack ? "; not here: " : "",
                      lack ? lack : "");
    }
    return sf_table_print(table, out, err);
}

enum sf_status sf_listing_print(json_t *listing, FILE *out, struct sf_error *err)
{
    const json_t *presets = json_object_get(listing, "presets");
    enum sf_status status = SF_OK;
    if (sf_json_true_at(listing, "simulated"))
        fprintf(out, "Events of a simulated %s\n\n",
                sf_json_text_or(listing, "identity", "machine"));
    if (json_array_size(presets) > 0) {
        status = print_presets(presets, out, err);
        fputc('\n', out);
    }
    if (status == SF_OK)
        status = print_events(json_object_get(listing, "events"), out, err);
    json_decref(listing);
    return status;
}
