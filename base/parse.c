#include "base/parse.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

#define SPACES " \t\r\n\v\f"
#define DIGITS "0123456789"

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

char *sf_trim(char *text)
{
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACES, text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool sf_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *sf_after_word(const char *text, const char *word)
{
    for (; *word; text++, word++) {
        bool letter = (*word | 0x20) >= 'a' && (*word | 0x20) <= 'z';
        if (letter ? (*text | 0x20) != (*word | 0x20) : *text != *word)
            return NULL;
    }
    return text;
}

static bool is_word(const char *text, const char *word)
{
    const char *rest = sf_after_word(skip_spaces(text), word);
    return rest && *skip_spaces(rest) == '\0';
}

static bool has_hex_prefix(const char *text)
{
    return text[0] == '0' && (text[1] | 0x20) == 'x';
}

/* Digits only, where strtoull() alone would take a sign, and wrap a negative number. */
static bool read_integer(const char *text, int base, uint64_t *out)
{
    size_t length = strspn(text, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS);
    if (length == 0 || *skip_spaces(text + length) != '\0')
        return false;
    errno = 0;
    *out = strtoull(text, NULL, base);
    return errno == 0;
}

enum sf_status sf_parse_number(const char *text, uint64_t max, uint64_t *out, struct sf_error *err)
{
    const char *start = skip_spaces(text);
    uint64_t value;
    if (!(has_hex_prefix(start) ? read_integer(start + 2, 16, &value)
                                : read_integer(start, 10, &value)) ||
        value > max)
        return sf_fail(err, SF_INVALID, "'%.80s' is not a whole number from 0 to %" PRIu64, text,
                       max);
    *out = value;
    return SF_OK;
}

enum sf_status sf_parse_hex(const char *text, uint64_t *out, struct sf_error *err)
{
    const char *start = skip_spaces(text);
    if (!read_integer(start + (has_hex_prefix(start) ? 2 : 0), 16, out))
        return sf_fail(err, SF_INVALID, "'%.80s' is not a hexadecimal number of at most 64 bits",
                       text);
    return SF_OK;
}

/* A plain decimal at the start of `text`, whatever the locale. Gives what follows it, or NULL. */
static const char *read_decimal(const char *text, long double *value)
{
    text = skip_spaces(text);
    if (strspn(text, DIGITS ".") == 0 || has_hex_prefix(text))
        return NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *end;
    *value = strtold_l(text, &end, plain);
    freelocale(plain);
    return end == text ? NULL : end;
}

/* The bytes in one of this unit, or 0. */
static long double size_unit(const char *unit)
{
    if (is_word(unit, "") || is_word(unit, "b"))
        return 1;
    static const char prefixes[] = "kmgt";
    unit = skip_spaces(unit);
    const char *prefix = strchr(prefixes, *unit | 0x20);
    if (prefix && (is_word(unit + 1, "") || is_word(unit + 1, "b") || is_word(unit + 1, "ib")))
        return ldexpl(1, 10 * (int)(prefix - prefixes + 1));
    return 0;
}

enum sf_status sf_parse_size(const char *text, uint64_t *bytes, struct sf_error *err)
{
    if (has_hex_prefix(skip_spaces(text)))
        return sf_parse_number(text, INT64_MAX, bytes, err);
    long double value = 0;
    const char *unit = read_decimal(text, &value);
    long double scale = unit ? size_unit(unit) : 0;
    if (scale == 0 || (scale == 1 && value != floorl(value)))
        return sf_fail(err, SF_INVALID, "'%.80s' is not a size such as 4096, 512K or 1.5GiB", text);
    if (value * scale >= 0x1p63L)
        return sf_fail(err, SF_INVALID, "the size '%.80s' is too large", text);
    *bytes = (uint64_t)(value * scale);
    return SF_OK;
}

enum sf_status sf_parse_duration(const char *text, uint64_t *ns, struct sf_error *err)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = { { "", 1e9 },  { "ns", 1 },     { "us", 1e3 },  { "ms", 1e6 },
                  { "s", 1e9 }, { "min", 60e9 }, { "h", 3600e9 } };
    long double value = 0;
    const char *unit = read_decimal(text, &value);
    for (size_t i = 0; unit && i < SF_COUNT(units); i++) {
        if (!is_word(unit, units[i].name))
            continue;
        value = roundl(value * units[i].ns);
        if (value < 1 || value > 1e18L)
            return sf_fail(err, SF_INVALID, "the time '%.80s' is not between 1 ns and 30 years",
                           text);
        *ns = (uint64_t)value;
        return SF_OK;
    }
    return sf_fail(err, SF_INVALID, "'%.80s' is not a time such as 5, 0.25 or 10ms", text);
}

static bool read_cpu(const char **text, unsigned long *id)
{
    if (strspn(*text, DIGITS) == 0)
        return false;
    char *end;
    *id = strtoul(*text, &end, 10);
    *text = skip_spaces(end);
    return *id <= SF_MAX_CPU_ID;
}

static bool read_sign(const char **text, char sign)
{
    if (**text != sign)
        return false;
    *text = skip_spaces(*text + 1);
    return true;
}

/* FIRST[-LAST[:STEP]] */
static bool read_cpu_range(const char **text, bool *seen, struct sf_cpu_list *list)
{
    unsigned long first, last, step = 1;
    if (!read_cpu(text, &first))
        return false;
    last = first;
    if (read_sign(text, '-') &&
        (!read_cpu(text, &last) || (read_sign(text, ':') && !read_cpu(text, &step))))
        return false;
    if (last < first || step == 0)
        return false;
    for (unsigned long id = first; id <= last; id += step) {
        if (!seen[id])
            list->ids[list->count++] = (int)id;
        seen[id] = true;
    }
    return true;
}

enum sf_status sf_parse_cpu_list(const char *text, struct sf_cpu_list *out, struct sf_error *err)
{
    struct sf_cpu_list list = { .ids = calloc(SF_MAX_CPU_ID + 1, sizeof *list.ids) };
    bool *seen = calloc(SF_MAX_CPU_ID + 1, sizeof *seen);
    enum sf_status status = list.ids && seen ? SF_OK : sf_fail_memory(err);

    const char *next = skip_spaces(text);
    while (status == SF_OK && (*next || list.count == 0)) {
        if (!read_cpu_range(&next, seen, &list))
            status = sf_fail(err, SF_INVALID,
                             "'%.80s' is not a list of CPUs such as 0-3,8 (the highest is %d)",
                             text, SF_MAX_CPU_ID);
        read_sign(&next, ',');
    }
    free(seen);
    if (status == SF_OK)
        *out = list;
    else
        free(list.ids);
    return status;
}

enum sf_status sf_parse_choice(const char *text, const char *what, const char *const *names,
                               size_t count, size_t *index, struct sf_error *err)
{
    char choices[512] = "";
    for (size_t i = 0; i < count; i++) {
        if (is_word(text, names[i])) {
            *index = i;
            return SF_OK;
        }
        sf_append_item(choices, sizeof choices, "%s", names[i]);
    }
    return sf_fail(err, SF_INVALID, "unknown %s '%.80s'; choose from %s", what, text, choices);
}

char *sf_format_cpu_list(char *text, size_t size, const int *ids, size_t count)
{
    size_t used = 0;
    text[0] = '\0';
    for (size_t first = 0, last; first < count && used < size; first = last + 1) {
        for (last = first; last + 1 < count && ids[last + 1] == ids[last] + 1;)
            last++;
        used += (size_t)snprintf(text + used, size - used, "%s%d", first ? "," : "", ids[first]);
        if (last > first && used < size)
            used += (size_t)snprintf(text + used, size - used, "-%d", ids[last]);
    }
    if (used >= size && size > 4)
        memcpy(text + size - 4, "...", 4);
    return text;
}

char *sf_format_size(char text[static 24], uint64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1024; unit++)
        value /= 1024;
    snprintf(text, 24, "%.4g %s", value, units[unit]);
    return text;
}
