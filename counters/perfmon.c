#include "counters/perfmon.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/parse.h"
#include "counters/fields.h"
#include "counters/generation.h"
#include "counters/spelling.h"
#include "report/json.h"

enum { MAX_FILE_BYTES = 32 << 20, MAX_VALUES = 1000000, MAX_FILES = 64 };

/* Intel's folder for each part, and how the names of its files start. */
static const struct part {
    const char *key, *folder, *prefix;
} parts[] = {
    { "hsx", "HSX", "haswellx_" },       { "bdx", "BDX", "broadwellx_" },
    { "skx", "SKX", "skylakex_" },       { "clx", "CLX", "cascadelakex_" },
    { "cpx", "CLX", "cascadelakex_" },   { "icx", "ICX", "icelakex_" },
    { "spr", "SPR", "sapphirerapids_" }, { "emr", "EMR", "emeraldrapids_" },
    { "gnr", "GNR", "graniterapids_" },
};

/* Words in the names that Intel gives to processors, ours included. */
static const char *const code_names[] = { "well",    "lake",     "rapids",  "bridge",
                                          "town",    "forest",   "mont",    "ridge",
                                          "nehalem", "westmere", "knights", "bonnell" };

/* Intel writes numbers as strings. Of a list of alternatives, "0xB7, 0xBB", this is the first. */
static enum sf_status number_of(const json_t *event, const char *key, uint64_t *out,
                                struct sf_error *err)
{
    const json_t *value = json_object_get(event, key);
    const char *text = sf_json_text_at(event, key);
    char first[32];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(text, ","), text);
    *out = json_integer_value(value);
    if (!value || json_is_null(value) || json_is_integer(value))
        return SF_OK;
    if (json_is_string(value) &&
        (!text[0] || sf_name_equal(text, "null") || sf_name_equal(text, "na")))
        return SF_OK;

    /* Codes are hexadecimal even when someone has left out the 0x; the rest are decimal. */
    bool code = strcmp(key, "EventCode") == 0 || sf_name_after(key, "UMask");
    enum sf_status status =
        code ? sf_parse_hex(first, out, NULL) : sf_parse_number(first, UINT64_MAX, out, NULL);
    if (status != SF_OK || strcspn(text, ",") >= sizeof first)
        return sf_fail(err, SF_INVALID, "its %s is not a number", key);
    return SF_OK;
}

/* SF_UNIT_PERF for a unit that we do not program. */
static enum sf_unit unit_of(const json_t *event)
{
    const char *unit = sf_json_text_at(event, "Unit");
    if (!unit[0] || sf_name_equal(unit, "cpu"))
        return SF_UNIT_CORE;
    if (sf_name_equal(unit, "CHA") || sf_name_equal(unit, "CBO") || sf_name_equal(unit, "CBOX"))
        return SF_UNIT_CHA;
    return sf_name_equal(unit, "iMC") ? SF_UNIT_IMC : SF_UNIT_PERF;
}

static enum sf_status read_codes(const json_t *json, enum sf_generation generation,
                                 struct sf_catalog_entry *entry, struct sf_error *err)
{
    static const struct {
        const char *key, *field; /* without a field, it is something that we cannot set */
    } keys[] = {
        { "EventCode", "event" },    { "UMask", "umask" },
        { "UMaskExt", "umask_ext" }, { "CounterMask", "cmask" },
        { "Invert", "inv" },         { "EdgeDetect", "edge" },
        { "AnyThread", "any" },      { "FILTER_VALUE", "filter1" },
        { "MSRIndex", NULL },        { "ExtSel", NULL },
        { "Equal", NULL },           { "PortMask", NULL },
        { "FCMask", NULL },
    };
    for (size_t i = 0; i < SF_COUNT(keys); i++) {
        uint64_t value;
        SF_TRY(number_of(json, keys[i].key, &value, err));
        if (value && (!keys[i].field || sf_event_set_field(&entry->event, generation, keys[i].field,
                                                           value, NULL) != SF_OK))
            entry->obstacle = "it needs a register or a field that sfkit does not program here";
    }
    return SF_OK;
}

/* Intel lists a fixed counter as "Fixed counter 1", and gives it event 0 with a umask of 1 to 3. */
static void use_fixed_counter(struct sf_catalog_entry *entry)
{
    static const enum sf_role roles[] = { SF_ROLE_INSTRUCTIONS, SF_ROLE_CYCLES,
                                          SF_ROLE_REF_CYCLES };
    struct sf_event *event = &entry->event;
    const uint64_t code = event->control;
    event->control = 0;
    if (event->unit == SF_UNIT_IMC) {
        event->dram_clock = true;
        return;
    }
    for (size_t i = 0; i < SF_COUNT(roles) && event->unit == SF_UNIT_CORE; i++) {
        if (code == (i + 1) << 8 && !strstr(event->name, "PREC_DIST")) {
            event->unit = SF_UNIT_FIXED;
            event->role = roles[i];
            event->counters = 0;
            return;
        }
    }
    entry->obstacle = "it needs a fixed counter, or a mode of one, that sfkit does not program";
}

static enum sf_status read_counters(const json_t *json, struct sf_catalog_entry *entry,
                                    struct sf_error *err)
{
    const char *text = sf_json_text_at(json, "Counter");
    if (sf_name_after(text, "fixed") ||
        sf_name_equal(sf_json_text_at(json, "CounterType"), "fixed")) {
        use_fixed_counter(entry);
        return SF_OK;
    }
    if (sf_name_equal(sf_json_text_at(json, "CounterType"), "freerun"))
        entry->obstacle = "it needs a free-running counter, which sfkit does not read";
    if (!text[0] || entry->obstacle)
        return SF_OK;

    uint32_t allowed = 0;
    for (const char *next = text; *next; next += strspn(next, ", ")) {
        char *end;
        unsigned long counter = strtoul(next, &end, 10);
        if (end == next)
            return sf_fail(err, SF_INVALID, "its Counter is not a list such as 0,1,2,3");
        allowed |= counter < SF_MAX_BOX_COUNTERS ? 1U << counter : 0;
        next = end;
    }
    entry->event.counters &= allowed;
    if (!entry->event.counters)
        entry->obstacle = "it needs a counter that this processor lacks";
    return SF_OK;
}

static enum sf_status read_event(const json_t *json, enum sf_generation generation,
                                 struct sf_catalog_entry *entry, struct sf_error *err)
{
    const enum sf_unit unit = unit_of(json);
    if (unit == SF_UNIT_PERF) {
        entry->event.unit = unit;
        entry->obstacle = "it is not a core, CHA or IMC event; give perf's form, PMU/event=N/";
    } else {
        entry->event = sf_event_blank(generation, unit);
    }
    snprintf(entry->event.name, sizeof entry->event.name, "%s", sf_json_text_at(json, "EventName"));
    if (entry->obstacle)
        return SF_OK;
    if (!json_object_get(json, "EventCode"))
        return sf_fail(err, SF_INVALID, "it has no EventCode");
    SF_TRY(read_codes(json, generation, entry, err));
    SF_TRY(read_counters(json, entry, err));
    sf_event_apply_rules(&entry->event, generation);

    if (strchr(sf_json_text_at(json, "Filter"), '='))
        entry->obstacle = "its filter is written as in Linux's copy of the list; use Intel's own";

    /* Before Ice Lake, some events name a filter and leave its value to the user. */
    static const char *const filters[SF_MAX_FILTERS] = { "Filter0", "Filter1" };
    for (unsigned i = 0; i < SF_MAX_FILTERS && unit == SF_UNIT_CHA && generation < SF_GEN_ICX; i++)
        if (sf_name_contains(sf_json_text_at(json, "Filter"), filters[i]) &&
            !entry->event.filtered[i])
            entry->needs_filters |= 1U << i;
    return SF_OK;
}

static enum sf_status read_events(struct sf_catalog *catalog, const json_t *document,
                                  struct sf_error *err)
{
    const json_t *events = json_is_array(document) ? document : json_object_get(document, "Events");
    if (json_array_size(events) == 0)
        return sf_fail(err, SF_INVALID, "it has no list of Events");

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *json = json_array_get(events, i);
        const char *name = sf_json_text_at(json, "EventName");
        if (!sf_name_printable(name))
            return sf_fail(err, SF_INVALID,
                           "event %zu has no EventName of 1 to %d visible ASCII characters", i + 1,
                           SF_NAME_BYTES - 1);
        struct sf_catalog_entry entry = { .aliases = "",
                                          .description = sf_json_text_at(json, "BriefDescription"),
                                          .source = "perfmon" };
        struct sf_error why;
        if (read_event(json, catalog->platform->generation, &entry, &why) != SF_OK)
            return sf_fail(err, why.status, "%s: %s", name, why.message);
        SF_TRY(sf_catalog_add(catalog, &entry, err));
    }
    return SF_OK;
}

enum sf_status sf_perfmon_parse(struct sf_catalog *catalog, const char *text, size_t length,
                                struct sf_error *err)
{
    size_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (memchr(text, '\0', length))
        return sf_fail(err, SF_INVALID, "it is not UTF-8 text");
    if (sf_json_count_values(text, length) > MAX_VALUES)
        return sf_fail(err, SF_INVALID, "it has more than the limit of %d values", MAX_VALUES);
    json_error_t problem;
    json_t *document = json_loadb(text + mark, length - mark, 0, &problem);
    if (!document && !problem.text[0]) /* jansson has no words for it */
        return sf_fail_memory(err);
    if (!document)
        return sf_fail(err, SF_INVALID, "line %d: %s", problem.line, problem.text);
    if (json_array_append_new(catalog->documents, document) != 0)
        return sf_fail_memory(err);
    return read_events(catalog, document, err);
}

static const struct part *part_of(const struct sf_catalog *catalog)
{
    const struct sf_generation_layout *row =
        sf_generation_identify(&catalog->platform->machine->is.processor);
    for (size_t i = 0; row && i < SF_COUNT(parts); i++)
        if (strcmp(parts[i].key, row->key) == 0)
            return &parts[i];
    return NULL;
}

static bool is_for_another_part(const char *name, const struct part *part)
{
    if (sf_name_after(name, part->prefix))
        return false;
    for (size_t i = 0; i < SF_COUNT(code_names); i++)
        if (strcasestr(name, code_names[i]))
            return true;
    return false;
}

static enum sf_status load_file(struct sf_catalog *catalog, const char *path, struct sf_error *err)
{
    char *text;
    size_t length;
    struct sf_error why;
    if (sf_file_read(path, MAX_FILE_BYTES, &text, &length, &why) != SF_OK)
        return sf_fail(err, SF_INVALID, "%s", why.message);
    enum sf_status status = sf_perfmon_parse(catalog, text, length, &why);
    free(text);
    return status == SF_OK ? SF_OK : sf_fail(err, status, "%s: %s", path, why.message);
}

/* Intel keeps metrics, and tables of offcore bits, beside the events. */
static int is_event_file(const struct dirent *file)
{
    const char *name = file->d_name, *dot = strrchr(name, '.');
    return name[0] != '.' && dot && sf_name_equal(dot, ".json") && !strstr(name, "_matrix") &&
           !strstr(name, "metrics") && !strstr(name, "fp_arith");
}

static enum sf_status load_folder(struct sf_catalog *catalog, const char *folder,
                                  const struct part *part, struct sf_error *err)
{
    struct dirent **files;
    int count = scandir(folder, &files, is_event_file, versionsort);
    if (count < 0)
        return sf_fail_errno(err, "cannot list %s", folder);

    enum sf_status status = SF_OK;
    if (count > MAX_FILES)
        status = sf_fail(err, SF_INVALID, "%s has more than the limit of %d JSON files", folder,
                         MAX_FILES);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (status == SF_OK && !is_for_another_part(files[i]->d_name, part)) {
            status = sf_path(path, err, "%s/%s", folder, files[i]->d_name);
            if (status == SF_OK)
                status = load_file(catalog, path, err);
        }
        free(files[i]);
    }
    free((void *)files);
    if (status == SF_OK && json_array_size(catalog->documents) == 0)
        return sf_fail(err, SF_INVALID, "%s has no events for %s, whose files are %s/events/%s*",
                       folder, catalog->platform->generation_name, part->folder, part->prefix);
    return status;
}

static bool is_folder(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

static enum sf_status load(struct sf_catalog *catalog, const char *path, const struct part *part,
                           struct sf_error *err)
{
    char inner[PATH_MAX];
    SF_TRY(sf_path(inner, err, "%s/%s/events", path, part->folder));
    if (!is_folder(inner))
        SF_TRY(sf_path(inner, err, "%s/events", path));
    if (is_folder(path))
        return load_folder(catalog, is_folder(inner) ? inner : path, part, err);

    const char *slash = strrchr(path, '/');
    if (is_for_another_part(slash ? slash + 1 : path, part))
        return sf_fail(err, SF_INVALID, "%s is named for another processor; %s needs %s*.json",
                       path, catalog->platform->generation_name, part->prefix);
    return load_file(catalog, path, err);
}

enum sf_status sf_perfmon_load(struct sf_catalog *catalog, const char *path, struct sf_error *err)
{
    const struct part *part = part_of(catalog);
    if (!part || catalog->platform->generation == SF_GEN_NONE)
        return sf_fail(err, SF_UNAVAILABLE,
                       "Intel's event lists need a Xeon that sfkit knows, and this is %s",
                       catalog->platform->machine->is.processor.identity);
    sf_caller_enter();
    enum sf_status status = load(catalog, path, part, err);
    sf_caller_leave();
    return status;
}
