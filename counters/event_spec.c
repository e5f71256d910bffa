#include "counters/event_spec.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "counters/fields.h"
#include "counters/perf_events.h"
#include "counters/spelling.h"

enum { MAX_TERMS = 32, MAX_SPEC_BYTES = 1024 };

/* An item taken apart. */
struct spec {
    const struct sf_catalog *catalog;
    struct sf_event_set *set;
    int counter;
    bool user, kernel;         /* neither, unless :u or :k was given */
    char text[MAX_SPEC_BYTES]; /* without spaces and modes, to name the event after */
    const char *label;         /* from name= */
    char *terms[MAX_TERMS];
    size_t term_count;
};

bool sf_event_has_modes(const struct sf_event *event)
{
    return event->unit == SF_UNIT_CORE || event->unit == SF_UNIT_FIXED ||
           (event->unit == SF_UNIT_PERF && sf_perf_event_has_modes(event));
}

bool sf_event_counts_both_modes(const struct sf_event *event)
{
    return sf_event_has_modes(event) && event->user && event->kernel;
}

bool sf_event_is_software(const struct sf_event *event)
{
    return event->unit == SF_UNIT_PERF && event->perf.type == PERF_TYPE_SOFTWARE;
}

static enum sf_status choose_counter(const struct spec *spec, struct sf_event *event,
                                     struct sf_error *err)
{
    if (spec->counter < 0 || event->unit == SF_UNIT_PERF) /* there the kernel chooses */
        return SF_OK;
    if (event->dram_clock || !(event->counters >> spec->counter & 1))
        return sf_fail(err, SF_INVALID, "general counter %d cannot count it", spec->counter);
    event->counters = 1U << spec->counter;
    return SF_OK;
}

static enum sf_status append(const struct spec *spec, struct sf_event event, const char *name,
                             struct sf_error *err)
{
    if (spec->label)
        name = spec->label;
    if (!sf_name_printable(name) || strlen(name) + strlen(":u") >= sizeof event.name)
        return sf_fail(err, SF_INVALID,
                       "a name has at most %zu visible ASCII characters; give it one with name=",
                       sizeof event.name - sizeof ":u");
    memmove(event.name, name, strlen(name) + 1);

    if (spec->user != spec->kernel && !sf_event_has_modes(&event))
        return sf_fail(err, SF_INVALID, "it cannot tell user mode from the kernel");
    event.user = spec->user;
    event.kernel = spec->kernel;
    /* That changes no clock's count, and lets an ordinary user open it. */
    event.perf.exclude_kernel = sf_event_is_software(&event) && !sf_event_has_modes(&event);
    SF_TRY(choose_counter(spec, &event, err));
    if (spec->set->count == SF_MAX_SET_EVENTS)
        return sf_fail(err, SF_INVALID, "a set takes at most %d events", SF_MAX_SET_EVENTS);
    spec->set->events[spec->set->count++] = event;
    return SF_OK;
}

static enum sf_status check_filters(const struct sf_catalog_entry *entry, struct sf_error *err)
{
    for (unsigned i = 0; i < SF_COUNT(entry->event.filtered); i++)
        if (entry->needs_filters >> i & 1 && !entry->event.filtered[i])
            return sf_fail(err, SF_INVALID, "it needs a filter, as in cha/%s,filter%u=VALUE/",
                           entry->event.name, i);
    return SF_OK;
}

static enum sf_status parse_name(const struct spec *spec, const char *name, struct sf_error *err)
{
    struct sf_catalog_match match;
    SF_TRY(sf_catalog_find(spec->catalog, name, &match, err));

    /* picN= asks for a general counter, which has its own codes for these two. */
    const struct sf_event *found = &match.parts[0].event;
    if (spec->counter >= 0 && found->unit == SF_UNIT_FIXED && found->role != SF_ROLE_REF_CYCLES) {
        name = found->role == SF_ROLE_CYCLES ? "CPU_CLK_UNHALTED.THREAD_P" : "INST_RETIRED.ANY_P";
        SF_TRY(sf_catalog_find(spec->catalog, name, &match, err));
    }
    for (size_t i = 0; i < match.count; i++) {
        SF_TRY(check_filters(&match.parts[i], err));
        SF_TRY(append(spec, match.parts[i].event, match.parts[i].event.name, err));
    }
    return SF_OK;
}

static enum sf_status apply_fields(const struct spec *spec, size_t first, struct sf_event *event,
                                   struct sf_error *err)
{
    const enum sf_generation generation = spec->catalog->platform->generation;
    for (size_t i = first; i < spec->term_count; i++) {
        char field[SF_NAME_BYTES];
        const char *term = spec->terms[i], *number = strchr(term, '=');
        snprintf(field, sizeof field, "%.*s", (int)strcspn(term, "="), term);
        uint64_t value = 1;
        if (number)
            SF_TRY(sf_parse_number(number + 1, UINT64_MAX, &value, err));
        SF_TRY(sf_event_set_field(event, generation, field, value, err));
    }
    sf_event_apply_rules(event, generation);
    return SF_OK;
}

/* cha/NAME,thresh=1/ */
static enum sf_status parse_changed_name(const struct spec *spec, enum sf_unit unit,
                                         struct sf_error *err)
{
    struct sf_catalog_match match;
    SF_TRY(sf_catalog_find(spec->catalog, spec->terms[0], &match, err));
    struct sf_catalog_entry *entry = &match.parts[0];
    const enum sf_unit found = entry->event.unit;
    if (found != unit && (unit != SF_UNIT_CORE || !sf_event_has_modes(&entry->event)))
        return sf_fail(err, SF_INVALID, "%s belongs to the %s unit", entry->event.name,
                       sf_unit_name(found));
    if (spec->term_count == 1)
        return parse_name(spec, spec->terms[0], err);
    if (found != unit || entry->event.dram_clock || match.count > 1)
        return sf_fail(err, SF_INVALID, "%s takes no fields: it is not one general counter",
                       spec->terms[0]);

    SF_TRY(apply_fields(spec, 1, &entry->event, err));
    SF_TRY(check_filters(entry, err));
    entry->event.role = SF_ROLE_NONE; /* it no longer counts what the figures need */
    return append(spec, entry->event, spec->text, err);
}

static enum sf_status parse_fields(const struct spec *spec, enum sf_unit unit, struct sf_error *err)
{
    if (!strchr(spec->terms[0], '=') && !sf_event_field_exists(spec->terms[0]))
        return parse_changed_name(spec, unit, err);

    struct sf_event event = sf_event_blank(spec->catalog->platform->generation, unit);
    if (spec->counter < 0)
        event.counters &= 0xf; /* of the core's eight, many events work only on the first four */
    SF_TRY(apply_fields(spec, 0, &event, err));
    return append(spec, event, spec->text, err);
}

static enum sf_status parse_for_each_pmu(const struct spec *spec, const struct sf_strings *pmus,
                                         struct sf_error *err)
{
    char terms[MAX_SPEC_BYTES] = "", name[2 * MAX_SPEC_BYTES];
    for (size_t i = 0, used = 0; i < spec->term_count; i++)
        used += snprintf(terms + used, sizeof terms - used, "%s%s", i ? "," : "", spec->terms[i]);

    struct spec each = *spec;
    each.label = NULL;
    for (size_t i = 0; i < pmus->count; i++) {
        const char *pmu = pmus->items[i];
        struct sf_event event;
        SF_TRY(sf_perf_event_parse(spec->catalog->platform->machine, pmu, terms, &event, err));
        if (spec->label && pmus->count == 1)
            snprintf(name, sizeof name, "%s", spec->label);
        else
            snprintf(name, sizeof name, "%s/%s/", pmu, spec->label ? spec->label : terms);
        SF_TRY(append(&each, event, name, err));
    }
    return SF_OK;
}

/* SF_UNIT_PERF unless it is one whose registers we know. */
static enum sf_unit unit_called(const char *name)
{
    const char *uncore = sf_name_after(name, "uncore_");
    if (sf_name_equal(name, "cpu") || sf_name_equal(name, "core"))
        return SF_UNIT_CORE;
    name = uncore ? uncore : name;
    if (sf_name_equal(name, "cha") || sf_name_equal(name, "cbox") || sf_name_equal(name, "cbo"))
        return SF_UNIT_CHA;
    return sf_name_equal(name, "imc") ? SF_UNIT_IMC : SF_UNIT_PERF;
}

static enum sf_status parse_for_kernel(const struct spec *spec, const char *name,
                                       struct sf_error *err)
{
    struct sf_strings pmus;
    SF_TRY(sf_perf_pmus_named(spec->catalog->platform->machine, name, &pmus, err));
    enum sf_status status = parse_for_each_pmu(spec, &pmus, err);
    sf_strings_free(&pmus);
    return status;
}

static enum sf_status parse_unit(const struct spec *spec, const char *name, struct sf_error *err)
{
    const struct sf_platform *platform = spec->catalog->platform;
    const enum sf_unit unit = unit_called(name);
    if (unit == SF_UNIT_PERF || (unit == SF_UNIT_CORE && platform->generation == SF_GEN_NONE))
        return parse_for_kernel(spec, unit == SF_UNIT_CORE ? "cpu" : name, err);

    /* Spelt as in perf, it may use a name or a field that only the kernel knows. */
    const bool perfs = sf_name_equal(name, "cpu") || sf_name_after(name, "uncore_");
    enum sf_status status = sf_platform_need(platform, unit, err);
    if (status == SF_OK)
        status = parse_fields(spec, unit, err);
    return status != SF_OK && perfs && parse_for_kernel(spec, name, NULL) == SF_OK ? SF_OK : status;
}

static enum sf_status split_terms(struct spec *spec, char *terms, struct sf_error *err)
{
    while (terms) {
        char *term = strsep(&terms, ",");
        const char *label = sf_name_after(term, "name=");
        if (label)
            spec->label = label;
        else if (spec->term_count == MAX_TERMS)
            return sf_fail(err, SF_INVALID, "it has more than %d fields", MAX_TERMS);
        else if (term[0])
            spec->terms[spec->term_count++] = term;
    }
    return spec->term_count ? SF_OK : sf_fail(err, SF_INVALID, "it names no event and no field");
}

/* Takes :u, :k or :uk off the end; after a slash the colon is optional. */
static void take_modes(struct spec *spec, char *text)
{
    size_t end = strlen(text), start = end;
    while (start > 0 && end - start < 2 && strchr("uUkK", text[start - 1]))
        start--;
    if (start == end || start == 0 || !strchr(":/", text[start - 1]))
        return;
    spec->user = strpbrk(text + start, "uU");
    spec->kernel = strpbrk(text + start, "kK");
    text[text[start - 1] == ':' ? start - 1 : start] = '\0';
}

static void drop_spaces_around_signs(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t gap = strspn(in, " \t\r\n");
        if (gap && (!in[gap] || strchr("=,/:", in[gap]) || out == text || strchr("=,/:", out[-1])))
            in += gap;
        else
            *out++ = *in++;
    }
    *out = '\0';
}

/* perf's r01c2, or a number as in cpustat's pic0=0x3c. Without a digit it is a word, like "read".
 */
static bool is_raw_code(const char *text, uint64_t *code)
{
    if (sf_name_after(text, "r"))
        return strpbrk(text, "0123456789") && sf_parse_hex(text + 1, code, NULL) == SF_OK;
    return sf_name_after(text, "0x") && sf_parse_hex(text, code, NULL) == SF_OK;
}

enum sf_status sf_event_spec_parse(const struct sf_catalog *catalog, char *text, int counter,
                                   struct sf_event_set *set, struct sf_error *err)
{
    struct spec spec = { .catalog = catalog, .set = set, .counter = counter };
    drop_spaces_around_signs(text);
    take_modes(&spec, text);
    if (snprintf(spec.text, sizeof spec.text, "%s", text) >= (int)sizeof spec.text)
        return sf_fail(err, SF_INVALID, "it is longer than %zu characters", sizeof spec.text - 1);

    uint64_t code;
    char config[32];
    if (is_raw_code(text, &code)) {
        snprintf(config, sizeof config, "config=%#llx", (unsigned long long)code);
        spec.terms[spec.term_count++] = config;
        spec.label = text;
        return parse_unit(&spec, "core", err);
    }
    if (!strchr(text, '/'))
        return parse_name(&spec, text, err);

    const char *unit = strsep(&text, "/");
    char *terms = strsep(&text, "/");
    if (!text || text[0])
        return sf_fail(err, SF_INVALID, "it is not of the form UNIT/FIELDS/, with u or k after it");
    SF_TRY(split_terms(&spec, terms, err));
    return parse_unit(&spec, unit, err);
}
