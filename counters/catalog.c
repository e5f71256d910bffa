#include "counters/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "counters/builtin.h"
#include "counters/counters.h"
#include "counters/fields.h"
#include "counters/perf_events.h"
#include "counters/perfmon.h"
#include "counters/spelling.h"

enum { MAX_ENTRIES = 100000 };

enum sf_status sf_catalog_add(struct sf_catalog *catalog, const struct sf_catalog_entry *entry,
                              struct sf_error *err)
{
    if (catalog->count == MAX_ENTRIES)
        return sf_fail(err, SF_INVALID, "more than the limit of %d events", MAX_ENTRIES);
    return SF_APPEND(catalog->entries, catalog->count, *entry) ? SF_OK : sf_fail_memory(err);
}

static struct sf_catalog_entry builtin_entry(const struct sf_builtin_event *row,
                                             enum sf_generation generation)
{
    struct sf_event event = sf_event_blank(generation, row->unit);
    snprintf(event.name, sizeof event.name, "%s", row->name);
    event.role = row->role;
    event.control = row->control;
    event.dram_clock = row->dram_clock;
    event.unconfirmed = row->unconfirmed >> generation & 1;
    event.counters &= 0xf; /* of the core's eight, only the first four count cache events */
    sf_event_apply_rules(&event, generation);
    return (struct sf_catalog_entry){ event, row->aliases, row->description, .source = "built-in" };
}

static struct sf_catalog_entry generic_entry(const struct sf_generic_event *row)
{
    struct sf_event event = sf_perf_event_blank(row->type, row->config);
    snprintf(event.name, sizeof event.name, "%s", row->name);
    event.role = row->role;
    return (struct sf_catalog_entry){ event, row->aliases, row->description, .source = "perf" };
}

static enum sf_status fill(struct sf_catalog *catalog, const char *perfmon, struct sf_error *err)
{
    const enum sf_generation generation = catalog->platform->generation;
    for (const struct sf_builtin_event *row = sf_builtin_events; row->name; row++) {
        if (row->generations >> generation & 1) {
            struct sf_catalog_entry entry = builtin_entry(row, generation);
            SF_TRY(sf_catalog_add(catalog, &entry, err));
        }
    }
    for (const struct sf_generic_event *row = sf_generic_events; row->name; row++) {
        struct sf_catalog_entry entry = generic_entry(row);
        SF_TRY(sf_catalog_add(catalog, &entry, err));
    }
    return perfmon ? sf_perfmon_load(catalog, perfmon, err) : SF_OK;
}

enum sf_status sf_catalog_open(const struct sf_platform *platform, const char *perfmon,
                               struct sf_catalog **out, struct sf_error *err)
{
    struct sf_catalog *catalog = malloc(sizeof *catalog);
    if (!catalog)
        return sf_fail_memory(err);
    *catalog = (struct sf_catalog){ .platform = platform, .documents = json_array() };
    enum sf_status status = catalog->documents ? fill(catalog, perfmon, err) : sf_fail_memory(err);
    if (status == SF_OK)
        *out = catalog;
    else
        sf_catalog_close(catalog);
    return status;
}

void sf_catalog_close(struct sf_catalog *catalog)
{
    if (!catalog)
        return;
    json_decref(catalog->documents);
    free(catalog->entries);
    free(catalog);
}

enum sf_status sf_catalog_check(const struct sf_catalog *catalog,
                                const struct sf_catalog_entry *entry, struct sf_error *err)
{
    if (entry->obstacle)
        return sf_fail(err, SF_UNAVAILABLE, "%s", entry->obstacle);
    if (entry->event.unit != SF_UNIT_PERF)
        return sf_event_countable(catalog->platform, &entry->event, err);
    return sf_perf_event_check(catalog->platform->machine, &entry->event, err);
}

/* Intel puts the unit in front of an uncore event's name; here that is optional. */
static const char *without_prefix(const char *name, enum sf_unit unit)
{
    static const struct {
        enum sf_unit unit;
        const char *text;
    } prefixes[] = { { SF_UNIT_CHA, "UNC_CHA_" },
                     { SF_UNIT_CHA, "UNC_C_" },
                     { SF_UNIT_IMC, "UNC_M_" } };
    for (size_t i = 0; i < SF_COUNT(prefixes); i++) {
        const char *rest = sf_name_after(name, prefixes[i].text);
        if (rest && prefixes[i].unit == unit)
            return rest;
    }
    return name;
}

static bool is_called(const char *name, const char *aliases, enum sf_unit unit, const char *wanted)
{
    /* One list may have both UNC_C_X and UNC_CHA_X, so two prefixes have to agree. */
    const char *plain = without_prefix(wanted, unit);
    if (sf_name_equal(name, wanted) || sf_name_equal(name, plain) ||
        sf_name_equal(without_prefix(name, unit), wanted))
        return true;
    for (char alias[SF_NAME_BYTES]; sf_name_next(&aliases, alias);)
        if (sf_name_equal(alias, plain) || sf_name_equal(alias, wanted))
            return true;
    return false;
}

static bool entry_is_called(const struct sf_catalog_entry *entry, const char *wanted)
{
    return is_called(entry->event.name, entry->aliases, entry->event.unit, wanted);
}

/* Entries with one role and the same aliases are parts of a whole, which alone has that role. */
static void gather_parts(const struct sf_catalog *catalog, const struct sf_catalog_entry *first,
                         const char *name, struct sf_catalog_match *out)
{
    *out = (struct sf_catalog_match){ .parts = { *first }, .count = 1 };
    for (size_t i = 0; i < catalog->count && first->aliases[0]; i++) {
        const struct sf_catalog_entry *other = &catalog->entries[i];
        if (other == first || other->event.unit != first->event.unit ||
            strcmp(other->aliases, first->aliases) != 0)
            continue;
        if (entry_is_called(other, name) && out->count < SF_MAX_PARTS)
            out->parts[out->count++] = *other;
        else
            out->parts[0].event.role = SF_ROLE_NONE;
    }
}

/* For a name that was typed without the prefix that `first` has. */
static enum sf_status check_unambiguous(const struct sf_catalog *catalog,
                                        const struct sf_catalog_entry *first, const char *name,
                                        struct sf_error *err)
{
    const struct sf_event *event = &first->event;
    for (const struct sf_catalog_entry *other = first + 1;
         other < catalog->entries + catalog->count; other++)
        if (entry_is_called(other, name) &&
            (other->event.unit != event->unit || other->event.control != event->control))
            return sf_fail(err, SF_INVALID, "it could be %s or %s; give the whole name",
                           event->name, other->event.name);
    return SF_OK;
}

static const struct sf_builtin_event *find_on_any_xeon(const char *name)
{
    for (const struct sf_builtin_event *row = sf_builtin_events; row->name; row++)
        if (is_called(row->name, row->aliases, row->unit, name))
            return row;
    return NULL;
}

static bool find_in_pmu(const struct sf_catalog *catalog, const struct sf_builtin_event *row,
                        struct sf_catalog_match *out)
{
    *out = (struct sf_catalog_match){ .count = 1 };
    struct sf_event *event = &out->parts[0].event;
    if (!row->pmu ||
        sf_perf_event_parse(catalog->platform->machine, row->pmu, row->name, event, NULL) != SF_OK)
        return false;
    snprintf(event->name, sizeof event->name, "%s", row->name);
    event->role = row->role;
    return true;
}

static void offer_entry(void *nearest, const struct sf_catalog_entry *entry)
{
    const char *wanted = ((struct sf_nearest *)nearest)->wanted, *aliases = entry->aliases;
    bool prefixed = sf_name_after(wanted, "UNC_");
    sf_nearest_offer(nearest, prefixed ? entry->event.name
                                       : without_prefix(entry->event.name, entry->event.unit));
    for (char alias[SF_NAME_BYTES]; sf_name_next(&aliases, alias);)
        sf_nearest_offer(nearest, alias);
}

static enum sf_status unknown_name(const struct sf_catalog *catalog, const char *name,
                                   struct sf_error *err)
{
    struct sf_nearest nearest = { .wanted = name };
    for (const struct sf_preset *preset = sf_presets; preset->name; preset++)
        sf_nearest_offer(&nearest, preset->name);
    SF_TRY(sf_catalog_walk(catalog, true, offer_entry, &nearest, err));

    /* Failing that, the built-in names, which have no prefix, of any generation. */
    for (const struct sf_builtin_event *row = sf_builtin_events; row->name && !nearest.count;
         row++) {
        nearest.wanted = without_prefix(name, row->unit);
        sf_nearest_offer(&nearest, row->name);
    }
    nearest.wanted = name;
    struct sf_error why;
    sf_nearest_fail(&nearest, "event", SF_EVENT_LISTER, &why);
    bool hint = strchr(name, '.') && json_array_size(catalog->documents) == 0;
    return sf_fail(err, SF_INVALID, "%s%s", why.message,
                   hint ? " (--perfmon PATH adds the rest of Intel's names)" : "");
}

enum sf_status sf_catalog_find(const struct sf_catalog *catalog, const char *name,
                               struct sf_catalog_match *out, struct sf_error *err)
{
    /* Where the registers are out of reach, perf may still count something of the same name. */
    enum sf_status status = SF_OK;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct sf_catalog_entry *entry = &catalog->entries[i];
        if (!entry_is_called(entry, name))
            continue;
        enum sf_status checked = sf_catalog_check(catalog, entry, status == SF_OK ? err : NULL);
        if (checked == SF_OK) {
            const bool shortened =
                sf_name_after(entry->event.name, "UNC_") && !sf_name_after(name, "UNC_");
            gather_parts(catalog, entry, name, out);
            return shortened ? check_unambiguous(catalog, entry, name, err) : SF_OK;
        }
        if (status == SF_OK)
            status = checked;
    }

    const struct sf_builtin_event *row = find_on_any_xeon(name);
    if (row && find_in_pmu(catalog, row, out))
        return SF_OK;
    if (status != SF_OK)
        return status;
    if (!row)
        return unknown_name(catalog, name, err);
    if (catalog->platform->generation != SF_GEN_NONE)
        return sf_fail(err, SF_UNAVAILABLE, "no such event is known on %s",
                       catalog->platform->generation_name);
    SF_TRY(sf_platform_need(catalog->platform, row->unit, err));
    return sf_fail(err, SF_UNAVAILABLE, "it is a Xeon's event, and this is %s",
                   catalog->platform->machine->is.processor.identity);
}

/* The built-in table and perf have some names in common. */
static bool is_hidden(const struct sf_catalog *catalog, const struct sf_catalog_entry *entry,
                      bool all)
{
    if (entry->event.unit != SF_UNIT_PERF)
        return false;
    for (const struct sf_catalog_entry *earlier = catalog->entries; earlier < entry; earlier++)
        if (entry_is_called(earlier, entry->event.name))
            return all || sf_catalog_check(catalog, earlier, NULL) == SF_OK;
    return false;
}

enum sf_status sf_catalog_walk(const struct sf_catalog *catalog, bool all,
                               sf_catalog_visitor *visit, void *context, struct sf_error *err)
{
    for (size_t i = 0; i < catalog->count; i++) {
        const struct sf_catalog_entry *entry = &catalog->entries[i];
        if ((all || sf_catalog_check(catalog, entry, NULL) == SF_OK) &&
            (entry->obstacle || !is_hidden(catalog, entry, all)))
            visit(context, entry);
    }
    return sf_perf_events_walk(catalog->platform->machine, visit, context, err);
}
