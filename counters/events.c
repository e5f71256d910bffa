#include "counters/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/parse.h"
#include "counters/builtin.h"
#include "counters/cpustat.h"
#include "counters/event_spec.h"
#include "counters/spelling.h"

enum { MAX_LIST_BYTES = 64 << 10 };

struct parser {
    const struct sf_catalog *catalog;
    struct sf_event_set set;
    size_t wholes[SF_MAX_SET_EVENTS]; /* the first of the events that its name stood for */
    struct sf_cpustat cpustat;
};

const char *sf_role_name(enum sf_role role)
{
    static const char *const names[SF_ROLE_COUNT] = {
        [SF_ROLE_INSTRUCTIONS] = "instructions",     [SF_ROLE_CYCLES] = "cycles",
        [SF_ROLE_REF_CYCLES] = "ref_cycles",         [SF_ROLE_LOADS] = "loads",
        [SF_ROLE_L2_MISSES] = "l2_misses",           [SF_ROLE_L2_FILLS] = "l2_fills",
        [SF_ROLE_SF_EVICTIONS] = "sf_evictions",     [SF_ROLE_LOOKUPS] = "lookups",
        [SF_ROLE_DRAM_READS] = "dram_reads",         [SF_ROLE_DRAM_WRITES] = "dram_writes",
        [SF_ROLE_PACKAGE_ENERGY] = "package_energy", [SF_ROLE_DRAM_ENERGY] = "dram_energy",
    };
    return names[role];
}

void sf_event_keep_mode(struct sf_event *event, bool user)
{
    size_t used = strlen(event->name);
    snprintf(event->name + used, sizeof event->name - used, user ? ":u" : ":k");
    event->user = event->perf.exclude_kernel = user;
    event->kernel = event->perf.exclude_user = !user;
}

void sf_event_set_free(struct sf_event_set *set)
{
    sf_strings_free(&set->omissions);
    free(set->events);
    *set = (struct sf_event_set){ 0 };
}

static enum sf_status add_events(struct parser *parser, char *text, int counter,
                                 struct sf_error *err)
{
    const size_t first = parser->set.count;
    SF_TRY(sf_event_spec_parse(parser->catalog, text, counter, &parser->set, err));
    for (size_t i = first; i < parser->set.count; i++) {
        parser->cpustat.counters[i] = counter;
        parser->wholes[i] = first;
    }
    return SF_OK;
}

/* ---- Presets. ---- */

static enum sf_status omit(struct sf_event_set *set, const char *name, const char *why,
                           struct sf_error *err)
{
    for (size_t i = 0; i < set->omissions.count; i++) {
        const char *rest = sf_name_after(set->omissions.items[i], name);
        if (rest && rest[0] == ':')
            return SF_OK;
    }
    return sf_strings_add(&set->omissions, "%s: %s", name, why) ? SF_OK : sf_fail_memory(err);
}

/* Whether the events from `first` on need more of the last one's counters than its box has. */
static bool overflows(const struct sf_event_set *set, size_t first)
{
    const struct sf_event *last = &set->events[set->count - 1];
    int left = __builtin_popcount(last->counters);
    if (left == 0 || last->dram_clock)
        return false;
    for (size_t i = first; i < set->count; i++)
        left -= set->events[i].unit == last->unit && !set->events[i].dram_clock;
    return left < 0;
}

static enum sf_status add_preset(struct parser *parser, const struct sf_preset *preset,
                                 struct sf_error *err)
{
    struct sf_event_set *set = &parser->set;
    const size_t first = set->count;
    const char *names = preset->events;
    for (char name[SF_NAME_BYTES]; sf_name_next(&names, name);) {
        const size_t before = set->count;
        struct sf_error why;
        enum sf_status status = add_events(parser, name, SF_EVERY_COUNTER, &why);
        if (status == SF_OK && overflows(set, first))
            status = sf_fail(&why, SF_UNAVAILABLE, "no counter is left for it");
        if (status == SF_INVALID || status == SF_NO_MEMORY)
            return sf_fail(err, status, "%s", why.message);
        if (status != SF_OK) {
            set->count = before;
            SF_TRY(omit(set, name, why.message, err));
        }
    }
    return SF_OK;
}

/* ---- The list. ---- */

static enum sf_status parse_item(struct parser *parser, char *item, struct sf_error *err)
{
    for (const struct sf_preset *preset = sf_presets; preset->name; preset++) {
        const char *rest = sf_name_after(item, preset->name);
        if (rest && !rest[0])
            return add_preset(parser, preset, err);
        if (rest && rest[0] == ':')
            return sf_fail(err, SF_INVALID, "a preset takes no mode; name its events instead");
    }

    int counter;
    SF_TRY(sf_cpustat_take(&parser->cpustat, &item, &counter, err));
    return item ? add_events(parser, item, counter, err) : SF_OK;
}

/* Commas, line ends and perf's braces separate items, except between an item's two slashes. */
static char *next_item(char **rest)
{
    char *item = *rest, *end = item;
    for (bool inside = false; *end && (inside || !strchr(",\r\n{}", *end)); end++)
        inside ^= *end == '/';
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return sf_trim(item);
}

static enum sf_status parse_list(struct parser *parser, char *rest, struct sf_error *err)
{
    while (rest) {
        char *item = next_item(&rest), quoted[SF_NAME_BYTES];
        snprintf(quoted, sizeof quoted, "%s", item);
        struct sf_error why;
        if (!item[0] || parse_item(parser, item, &why) == SF_OK)
            continue;
        if (sf_name_after(why.message, "unknown "))
            return sf_fail(err, why.status, "%s", why.message);
        return sf_fail(err, why.status, "cannot count '%s': %s", quoted, why.message);
    }
    return SF_OK;
}

static bool count_alike(const struct sf_event *a, const struct sf_event *b)
{
    return a->unit == b->unit && a->control == b->control && a->dram_clock == b->dram_clock &&
           memcmp(a->filters, b->filters, sizeof a->filters) == 0 && a->user == b->user &&
           a->kernel == b->kernel && a->perf.type == b->perf.type &&
           memcmp(a->perf.config, b->perf.config, sizeof a->perf.config) == 0;
}

static bool has_own_counter(const struct sf_event *event)
{
    return event->unit == SF_UNIT_FIXED || event->unit == SF_UNIT_RAPL;
}

/* Events of one role add up in the figures, so only one name's events may keep it. */
static enum sf_status keep_roles_apart(struct parser *parser, struct sf_error *err)
{
    struct sf_event *events = parser->set.events;
    for (size_t i = 0; i < parser->set.count; i++) {
        for (size_t j = 0; j < parser->set.count && events[i].role != SF_ROLE_NONE; j++) {
            if (events[j].role != events[i].role || parser->wholes[j] == parser->wholes[i])
                continue;
            if (!has_own_counter(&events[i]) && (j < i || has_own_counter(&events[j])))
                events[i].role = SF_ROLE_NONE;
            else if (has_own_counter(&events[j]) && strcmp(events[i].name, events[j].name) != 0)
                return sf_fail(err, SF_INVALID,
                               "%s and %s need the same fixed counter; give one a general counter "
                               "with picN=, or put it in another set",
                               events[i].name, events[j].name);
        }
    }
    return SF_OK;
}

static enum sf_status drop_repeats(struct sf_event_set *set, struct sf_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct sf_event *event = &set->events[i];
        struct sf_event *first = set->events;
        while (first < set->events + kept && strcmp(first->name, event->name) != 0)
            first++;
        if (first == set->events + kept)
            set->events[kept++] = *event;
        else if (!count_alike(first, event))
            return sf_fail(err, SF_INVALID, "two different events are called '%s'", event->name);
        else if (first->role == SF_ROLE_NONE)
            first->role = event->role;
    }
    set->count = kept;
    return SF_OK;
}

enum sf_status sf_event_set_keep_user_mode(struct sf_event_set *set, struct sf_error *err)
{
    for (size_t i = 0; i < set->count; i++)
        if (sf_event_counts_both_modes(&set->events[i]))
            sf_event_keep_mode(&set->events[i], true);
    return drop_repeats(set, err);
}

static enum sf_status parse(struct parser *parser, char *list, struct sf_error *err)
{
    SF_TRY(parse_list(parser, list, err));
    if (parser->set.count == 0 && parser->set.omissions.count == 0)
        return sf_fail(err, SF_INVALID, "the list names no event");
    SF_TRY(sf_cpustat_apply(&parser->cpustat, parser->catalog->platform->generation, &parser->set,
                            err));
    SF_TRY(keep_roles_apart(parser, err));
    return drop_repeats(&parser->set, err);
}

/* In a file, # starts a comment. */
static enum sf_status read_list(const char *path, char **list, struct sf_error *err)
{
    size_t length;
    struct sf_error why;
    sf_caller_enter();
    enum sf_status status = sf_file_read(path, MAX_LIST_BYTES, list, &length, &why);
    sf_caller_leave();
    if (status != SF_OK)
        return sf_fail(err, SF_INVALID, "%s", why.message);
    if (strlen(*list) != length)
        return sf_fail(err, SF_INVALID, "%s is not UTF-8 text", path);
    for (char *comment = *list; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\r\n"));
    return SF_OK;
}

static enum sf_status copy_list(const char *text, char **list, struct sf_error *err)
{
    if (strlen(text) > MAX_LIST_BYTES)
        return sf_fail(err, SF_INVALID, "the list of events is longer than the limit of 64 KiB");
    *list = strdup(text);
    return *list ? SF_OK : sf_fail_memory(err);
}

enum sf_status sf_events_parse(const struct sf_catalog *catalog, const char *text,
                               struct sf_event_set *out, struct sf_error *err)
{
    struct parser parser = { .catalog = catalog };
    char *list = NULL;
    enum sf_status status =
        text[0] == '@' ? read_list(text + 1, &list, err) : copy_list(text, &list, err);
    parser.set.events = calloc(SF_MAX_SET_EVENTS, sizeof *parser.set.events);
    if (status == SF_OK)
        status = parser.set.events ? parse(&parser, list, err) : sf_fail_memory(err);
    free(list);
    if (status != SF_OK)
        sf_event_set_free(&parser.set);
    *out = parser.set;
    return status;
}

enum sf_status sf_events_of(const struct sf_platform *platform, const char *perfmon,
                            const char *text, struct sf_event_set *out, struct sf_error *err)
{
    struct sf_catalog *catalog;
    SF_TRY(sf_catalog_open(platform, perfmon, &catalog, err));
    const enum sf_status status = sf_events_parse(catalog, text, out, err);
    sf_catalog_close(catalog);
    return status;
}
