#include "counters/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/caller.h"
#include "base/file.h"
#include "base/parse.h"
#include "counters/builtin.h"
#include "counters/event_spec.h"
#include "counters/fields.h"
#include "counters/spelling.h"

enum { MAX_LIST_BYTES = 64 << 10, MAX_ATTRIBUTES = 64, EVERY_COUNTER = -1 };

/* One of cpustat's: sys, nouser1, umask0=3. */
struct attribute {
    char name[16];
    int counter;
    uint64_t value;
};

struct parser {
    const struct sf_catalog *catalog;
    struct sf_event_set set;
    int counters[SF_MAX_SET_EVENTS];  /* the N of each event's picN=, or EVERY_COUNTER */
    size_t wholes[SF_MAX_SET_EVENTS]; /* the first of the events that its name stood for */
    struct attribute attributes[MAX_ATTRIBUTES];
    size_t attribute_count;
    bool cpustat_style;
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

void sf_event_set_free(struct sf_event_set *set)
{
    for (size_t i = 0; i < set->omission_count; i++)
        free(set->omissions[i]);
    free((void *)set->omissions);
    free(set->events);
    *set = (struct sf_event_set){ 0 };
}

static enum sf_status add_events(struct parser *parser, char *text, int counter,
                                 struct sf_error *err)
{
    const size_t first = parser->set.count;
    SF_TRY(sf_event_spec_parse(parser->catalog, text, counter, &parser->set, err));
    for (size_t i = first; i < parser->set.count; i++) {
        parser->counters[i] = counter;
        parser->wholes[i] = first;
    }
    return SF_OK;
}

/* ---- Presets. ---- */

static enum sf_status omit(struct sf_event_set *set, const char *name, const char *why,
                           struct sf_error *err)
{
    for (size_t i = 0; i < set->omission_count; i++) {
        const char *rest = sf_name_after(set->omissions[i], name);
        if (rest && rest[0] == ':')
            return SF_OK;
    }
    char *omission;
    if (asprintf(&omission, "%s: %s", name, why) < 0)
        return sf_fail_memory(err);
    if (SF_APPEND(set->omissions, set->omission_count, omission))
        return SF_OK;
    free(omission);
    return sf_fail_memory(err);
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
        enum sf_status status = add_events(parser, name, EVERY_COUNTER, &why);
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

/* ---- cpustat's picN= and attributes. ---- */

/* Takes WORD[N][=VALUE] apart; `value` is NULL without the sign. False for any other form. */
static bool split_keyword(char *item, struct attribute *out, char **value)
{
    size_t letters = strcspn(item, "0123456789= \t");
    char *rest = item + letters;
    snprintf(out->name, sizeof out->name, "%.*s", (int)letters, item);
    out->counter = EVERY_COUNTER;
    if (strspn(rest, "0123456789") == 1)
        out->counter = *rest++ - '0';
    rest += strspn(rest, " \t");
    *value = *rest == '=' ? sf_trim(rest + 1) : NULL;
    return letters < sizeof out->name && (*value || !*rest);
}

static bool is_attribute(const char *name)
{
    const char *names = "sys nouser umask cmask inv edge";
    for (char known[SF_NAME_BYTES]; sf_name_next(&names, known);)
        if (sf_name_equal(known, name))
            return true;
    return false;
}

static enum sf_status add_attribute(struct parser *parser, struct attribute attribute,
                                    const char *value, struct sf_error *err)
{
    attribute.value = 1;
    if (value && value[0] == '0' && strtoull(value, NULL, 10) > 7)
        return sf_fail(err, SF_INVALID, "cpustat would read that as octal; drop the 0 or use 0x");
    if (value)
        SF_TRY(sf_parse_number(value, UINT64_MAX, &attribute.value, err));
    if (parser->attribute_count == MAX_ATTRIBUTES)
        return sf_fail(err, SF_INVALID, "a set takes at most %d attributes", MAX_ATTRIBUTES);
    parser->attributes[parser->attribute_count++] = attribute;
    return SF_OK;
}

static bool is_mode(const struct attribute *attribute)
{
    return sf_name_equal(attribute->name, "sys") || sf_name_equal(attribute->name, "nouser");
}

static bool applies(const struct parser *parser, const struct attribute *attribute, size_t index)
{
    const struct sf_event *event = &parser->set.events[index];
    if (attribute->counter != EVERY_COUNTER && attribute->counter != parser->counters[index])
        return false;
    return is_mode(attribute) ? sf_event_has_modes(event) : event->unit == SF_UNIT_CORE;
}

static bool has_mode(const struct parser *parser, const char *name, size_t index)
{
    for (size_t i = 0; i < parser->attribute_count; i++) {
        const struct attribute *attribute = &parser->attributes[i];
        if (attribute->value && sf_name_equal(attribute->name, name) &&
            applies(parser, attribute, index))
            return true;
    }
    return false;
}

static enum sf_status apply_field(const struct parser *parser, const struct attribute *attribute,
                                  struct sf_event *event, struct sf_error *err)
{
    size_t used = strlen(event->name);
    size_t room = sizeof event->name - strlen(":u") - used;
    if ((size_t)snprintf(event->name + used, room, ":%s=%#llx", attribute->name,
                         (unsigned long long)attribute->value) >= room)
        return sf_fail(err, SF_INVALID, "'%s' has too many attributes", event->name);
    event->role = SF_ROLE_NONE;
    return sf_event_set_field(event, parser->catalog->platform->generation, attribute->name,
                              attribute->value, err);
}

static enum sf_status apply_attributes(struct parser *parser, struct sf_error *err)
{
    for (size_t a = 0; a < parser->attribute_count; a++) {
        const struct attribute *attribute = &parser->attributes[a];
        bool used = false;
        for (size_t i = 0; i < parser->set.count; i++) {
            if (!applies(parser, attribute, i))
                continue;
            used = true;
            if (!is_mode(attribute))
                SF_TRY(apply_field(parser, attribute, &parser->set.events[i], err));
        }
        if (!used)
            return sf_fail(err, SF_INVALID, "the attribute '%s' applies to no event of its set",
                           attribute->name);
    }
    return SF_OK;
}

static void keep_mode(struct sf_event *event, bool user)
{
    size_t used = strlen(event->name);
    snprintf(event->name + used, sizeof event->name - used, user ? ":u" : ":k");
    event->user = event->perf.exclude_kernel = user;
    event->kernel = event->perf.exclude_user = !user;
}

/* In cpustat's syntax its default holds too: user mode only, unless `sys` adds the kernel. */
static void settle_modes(struct parser *parser, size_t index)
{
    struct sf_event *event = &parser->set.events[index];
    if (!event->user && !event->kernel) {
        /* A context switch, for one, has no user mode to be counted in. */
        const bool narrows =
            parser->cpustat_style && sf_event_has_modes(event) && !sf_event_is_software(event);
        event->user = !has_mode(parser, "nouser", index);
        event->kernel = !narrows || !event->user || has_mode(parser, "sys", index);
        parser->set.user_by_default |= !event->kernel;
    }
    if (event->user != event->kernel)
        keep_mode(event, event->user);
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

    struct attribute keyword;
    char *value;
    if (!split_keyword(item, &keyword, &value))
        return add_events(parser, item, EVERY_COUNTER, err);
    bool pic = sf_name_equal(keyword.name, "pic") && value;
    if (!pic && !is_attribute(keyword.name))
        return add_events(parser, item, EVERY_COUNTER, err);
    parser->cpustat_style = true;
    return pic ? add_events(parser, value, keyword.counter, err)
               : add_attribute(parser, keyword, value, err);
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
            keep_mode(&set->events[i], true);
    return drop_repeats(set, err);
}

static enum sf_status parse(struct parser *parser, char *list, struct sf_error *err)
{
    SF_TRY(parse_list(parser, list, err));
    if (parser->set.count == 0 && parser->set.omission_count == 0)
        return sf_fail(err, SF_INVALID, "the list names no event");
    SF_TRY(apply_attributes(parser, err));
    for (size_t i = 0; i < parser->set.count; i++)
        settle_modes(parser, i);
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
