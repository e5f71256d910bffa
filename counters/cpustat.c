#include "counters/cpustat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "counters/fields.h"
#include "counters/spelling.h"

/* Takes WORD[N][=VALUE] apart; `value` is NULL without the sign. False for any other form. */
static bool split_keyword(char *item, struct sf_attribute *out, char **value)
{
    size_t letters = strcspn(item, "0123456789= \t");
    char *rest = item + letters;
    snprintf(out->name, sizeof out->name, "%.*s", (int)letters, item);
    out->counter = SF_EVERY_COUNTER;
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

static enum sf_status add_attribute(struct sf_cpustat *cpustat, struct sf_attribute attribute,
                                    const char *value, struct sf_error *err)
{
    attribute.value = 1;
    if (value && value[0] == '0' && strtoull(value, NULL, 10) > 7)
        return sf_fail(err, SF_INVALID, "cpustat would read that as octal; drop the 0 or use 0x");
    if (value)
        SF_TRY(sf_parse_number(value, UINT64_MAX, &attribute.value, err));
    if (cpustat->attribute_count == SF_MAX_ATTRIBUTES)
        return sf_fail(err, SF_INVALID, "a set takes at most %d attributes", SF_MAX_ATTRIBUTES);
    cpustat->attributes[cpustat->attribute_count++] = attribute;
    return SF_OK;
}

enum sf_status sf_cpustat_take(struct sf_cpustat *cpustat, char **item, int *counter,
                               struct sf_error *err)
{
    struct sf_attribute keyword;
    char *value;
    *counter = SF_EVERY_COUNTER;
    if (!split_keyword(*item, &keyword, &value))
        return SF_OK;
    const bool pic = sf_name_equal(keyword.name, "pic") && value;
    if (!pic && !is_attribute(keyword.name))
        return SF_OK;
    cpustat->used = true;
    *item = pic ? value : NULL;
    *counter = keyword.counter;
    return pic ? SF_OK : add_attribute(cpustat, keyword, value, err);
}

static bool is_mode(const struct sf_attribute *attribute)
{
    return sf_name_equal(attribute->name, "sys") || sf_name_equal(attribute->name, "nouser");
}

static bool applies(const struct sf_cpustat *cpustat, const struct sf_attribute *attribute,
                    const struct sf_event_set *set, size_t index)
{
    const struct sf_event *event = &set->events[index];
    if (attribute->counter != SF_EVERY_COUNTER && attribute->counter != cpustat->counters[index])
        return false;
    return is_mode(attribute) ? sf_event_has_modes(event) : event->unit == SF_UNIT_CORE;
}

static bool has_mode(const struct sf_cpustat *cpustat, const char *name,
                     const struct sf_event_set *set, size_t index)
{
    for (size_t i = 0; i < cpustat->attribute_count; i++) {
        const struct sf_attribute *attribute = &cpustat->attributes[i];
        if (attribute->value && sf_name_equal(attribute->name, name) &&
            applies(cpustat, attribute, set, index))
            return true;
    }
    return false;
}

static enum sf_status apply_field(const struct sf_attribute *attribute,
                                  enum sf_generation generation, struct sf_event *event,
                                  struct sf_error *err)
{
    size_t used = strlen(event->name);
    size_t room = sizeof event->name - strlen(":u") - used;
    if ((size_t)snprintf(event->name + used, room, ":%s=%#llx", attribute->name,
                         (unsigned long long)attribute->value) >= room)
        return sf_fail(err, SF_INVALID, "'%s' has too many attributes", event->name);
    event->role = SF_ROLE_NONE;
    return sf_event_set_field(event, generation, attribute->name, attribute->value, err);
}

static enum sf_status apply_attribute(const struct sf_cpustat *cpustat,
                                      const struct sf_attribute *attribute,
                                      enum sf_generation generation, struct sf_event_set *set,
                                      struct sf_error *err)
{
    bool used = false;
    for (size_t i = 0; i < set->count; i++) {
        if (!applies(cpustat, attribute, set, i))
            continue;
        used = true;
        if (!is_mode(attribute))
            SF_TRY(apply_field(attribute, generation, &set->events[i], err));
    }
    if (!used)
        return sf_fail(err, SF_INVALID, "the attribute '%s' applies to no event of its set",
                       attribute->name);
    return SF_OK;
}

/* In cpustat's syntax its default holds too: user mode only, unless `sys` adds the kernel. */
static void settle_modes(const struct sf_cpustat *cpustat, struct sf_event_set *set, size_t index)
{
    struct sf_event *event = &set->events[index];
    if (!event->user && !event->kernel) {
        /* A context switch, for one, has no user mode to be counted in. */
        const bool narrows =
            cpustat->used && sf_event_has_modes(event) && !sf_event_is_software(event);
        event->user = !has_mode(cpustat, "nouser", set, index);
        event->kernel = !narrows || !event->user || has_mode(cpustat, "sys", set, index);
        set->user_by_default |= !event->kernel;
    }
    if (event->user != event->kernel)
        sf_event_keep_mode(event, event->user);
}

enum sf_status sf_cpustat_apply(const struct sf_cpustat *cpustat, enum sf_generation generation,
                                struct sf_event_set *set, struct sf_error *err)
{
    for (size_t a = 0; a < cpustat->attribute_count; a++)
        SF_TRY(apply_attribute(cpustat, &cpustat->attributes[a], generation, set, err));
    for (size_t i = 0; i < set->count; i++)
        settle_modes(cpustat, set, i);
    return SF_OK;
}
