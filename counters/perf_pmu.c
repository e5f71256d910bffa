#include "counters/perf_pmu.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "counters/spelling.h"

enum { LINE_BYTES = 4096 }; /* sysfs gives at most a page */

static const char *const config_names[SF_PERF_CONFIGS] = { "config", "config1", "config2" };

static enum sf_status read_line(const struct sf_perf_pmu *pmu, const char *folder, const char *file,
                                const char *suffix, char line[static LINE_BYTES],
                                struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/%s%s%s", pmu->name, folder, file, suffix));
    return sf_machine_read_pmu_file(pmu->machine, path, line, LINE_BYTES, err);
}

/* A missing file reads as empty. */
static enum sf_status read_optional(const struct sf_perf_pmu *pmu, const char *folder,
                                    const char *file, const char *suffix,
                                    char line[static LINE_BYTES], struct sf_error *err)
{
    enum sf_status status = read_line(pmu, folder, file, suffix, line, err);
    if (status != SF_UNAVAILABLE)
        return status;
    line[0] = '\0';
    return SF_OK;
}

static enum sf_status list_folder(const struct sf_perf_pmu *pmu, const char *folder,
                                  struct sf_strings *out, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/%s", pmu->name, folder));
    return sf_machine_list_pmu_folder(pmu->machine, path, out, err);
}

enum sf_status sf_perf_field_parse(const char *text, struct sf_perf_field *out,
                                   struct sf_error *err)
{
    char word[16];
    int start = 0;
    if (sscanf(text, "%15[^:]:%n", word, &start) != 1 || start == 0)
        return sf_fail(err, SF_INVALID, "'%s' is not of the form config:0-7", text);

    size_t config;
    struct sf_cpu_list bits; /* bits are listed just as CPUs are */
    SF_TRY(sf_parse_choice(word, "a perf word", config_names, SF_PERF_CONFIGS, &config, err));
    SF_TRY(sf_parse_cpu_list(text + start, &bits, err));

    enum sf_status status = SF_OK;
    out->config = config;
    out->bits = 0;
    for (size_t i = 0; i < bits.count && status == SF_OK; i++) {
        if (bits.ids[i] < 64)
            out->bits |= UINT64_C(1) << bits.ids[i];
        else
            status = sf_fail(err, SF_INVALID, "'%s' names a bit above 63", text);
    }
    free(bits.ids);
    return status;
}

static enum sf_status read_field(struct sf_perf_pmu *pmu, const char *name, struct sf_error *err)
{
    char line[LINE_BYTES];
    struct sf_perf_field field;
    SF_TRY(read_line(pmu, "format/", name, "", line, err));
    /* One that we cannot set, such as a field of config3, must not hide the others. */
    if (strlen(name) >= sizeof field.name || sf_perf_field_parse(line, &field, NULL) != SF_OK)
        return SF_OK;
    snprintf(field.name, sizeof field.name, "%s", name);
    pmu->fields[pmu->field_count++] = field;
    pmu->bits[field.config] |= field.bits;
    return SF_OK;
}

static enum sf_status read_fields(struct sf_perf_pmu *pmu, struct sf_error *err)
{
    struct sf_strings names;
    SF_TRY(list_folder(pmu, "format", &names, err));
    pmu->fields = calloc(names.count + 1, sizeof *pmu->fields);
    enum sf_status status = pmu->fields ? SF_OK : sf_fail_memory(err);
    for (size_t i = 0; i < names.count && status == SF_OK; i++)
        status = read_field(pmu, names.items[i], err);
    sf_strings_free(&names);
    return status;
}

static enum sf_status read_pmu(struct sf_perf_pmu *pmu, struct sf_error *err)
{
    char line[LINE_BYTES];
    uint64_t type;
    SF_TRY(read_optional(pmu, "", "type", "", line, err));
    if (!line[0])
        return sf_fail(err, SF_UNAVAILABLE, "the kernel has no PMU called '%s'", pmu->name);
    SF_TRY(sf_parse_number(line, UINT32_MAX, &type, err));
    pmu->type = type;

    SF_TRY(read_optional(pmu, "", "alias", "", line, err));
    snprintf(pmu->alias, sizeof pmu->alias, "%.*s", (int)sizeof pmu->alias - 1, line);
    SF_TRY(read_optional(pmu, "", "cpumask", "", line, err));
    if (line[0])
        SF_TRY(sf_parse_cpu_list(line, &pmu->cpus, err));
    return read_fields(pmu, err);
}

enum sf_status sf_perf_pmu_read(struct sf_machine *machine, const char *name,
                                struct sf_perf_pmu *out, struct sf_error *err)
{
    *out = (struct sf_perf_pmu){ .machine = machine };
    if (strlen(name) >= sizeof out->name || strchr(name, '/'))
        return sf_fail(err, SF_UNAVAILABLE, "the kernel has no PMU called '%s'", name);
    snprintf(out->name, sizeof out->name, "%s", name);

    enum sf_status status = read_pmu(out, err);
    if (status != SF_OK)
        sf_perf_pmu_free(out);
    return status;
}

void sf_perf_pmu_free(struct sf_perf_pmu *pmu)
{
    free(pmu->cpus.ids);
    free(pmu->fields);
    *pmu = (struct sf_perf_pmu){ 0 };
}

const struct sf_perf_field *sf_perf_pmu_field(const struct sf_perf_pmu *pmu, const char *name)
{
    for (size_t i = 0; i < pmu->field_count; i++)
        if (sf_name_equal(pmu->fields[i].name, name))
            return &pmu->fields[i];
    return NULL;
}

static enum sf_status no_such_field(const struct sf_perf_pmu *pmu, const char *name,
                                    struct sf_error *err)
{
    char known[512] = "";
    size_t length = 0;
    for (size_t i = 0; i < pmu->field_count && length < sizeof known; i++)
        length += snprintf(known + length, sizeof known - length, "%s, ", pmu->fields[i].name);
    return sf_fail(err, SF_INVALID, "%s has no field '%s'; it has %sconfig", pmu->name, name,
                   known);
}

bool sf_bits_deposit(uint64_t value, uint64_t bits, uint64_t *out)
{
    for (*out = 0; bits; bits &= bits - 1, value >>= 1)
        if (value & 1)
            *out |= bits & -bits;
    return value == 0;
}

enum sf_status sf_perf_pmu_set(const struct sf_perf_pmu *pmu, const char *field, uint64_t value,
                               uint64_t config[static SF_PERF_CONFIGS], struct sf_error *err)
{
    const struct sf_perf_field *found = sf_perf_pmu_field(pmu, field);
    if (!found) {
        size_t word;
        if (sf_parse_choice(field, "", config_names, SF_PERF_CONFIGS, &word, NULL) != SF_OK)
            return no_such_field(pmu, field, err);
        config[word] = value;
        return SF_OK;
    }

    uint64_t placed;
    if (!sf_bits_deposit(value, found->bits, &placed))
        return sf_fail(err, SF_INVALID, "%#llx does not fit the %d bits of %s's field '%s'",
                       (unsigned long long)value, __builtin_popcountll(found->bits), pmu->name,
                       found->name);
    config[found->config] = (config[found->config] & ~found->bits) | placed;
    return SF_OK;
}

enum sf_status sf_perf_pmu_set_terms(const struct sf_perf_pmu *pmu, const char *terms,
                                     uint64_t config[static SF_PERF_CONFIGS], struct sf_error *err)
{
    char copy[LINE_BYTES], *rest = copy;
    if (snprintf(copy, sizeof copy, "%s", terms) >= (int)sizeof copy)
        return sf_fail(err, SF_INVALID, "the list of %s's fields is too long", pmu->name);

    for (char *term; (term = strsep(&rest, ","));) {
        const char *field = sf_trim(strsep(&term, "="));
        uint64_t value = 1;
        if (term)
            SF_TRY(sf_parse_number(term, UINT64_MAX, &value, err));
        if (term || field[0])
            SF_TRY(sf_perf_pmu_set(pmu, field, value, config, err));
    }
    return SF_OK;
}

enum sf_status sf_perf_pmu_list_events(const struct sf_perf_pmu *pmu, struct sf_strings *out,
                                       struct sf_error *err)
{
    SF_TRY(list_folder(pmu, "events", out, err));
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        if (strchr(out->items[i], '.'))
            free(out->items[i]);
        else
            out->items[kept++] = out->items[i];
    }
    out->count = kept;
    return SF_OK;
}

/* The kernel writes a decimal point whatever the locale of the program that links us. */
static enum sf_status parse_scale(const char *text, double *out, struct sf_error *err)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return sf_fail_memory(err);
    *out = strtod_l(text, NULL, plain);
    freelocale(plain);
    return SF_OK;
}

static enum sf_status read_event(const struct sf_perf_pmu *pmu, const char *name,
                                 struct sf_perf_named *out, struct sf_error *err)
{
    char line[LINE_BYTES];
    *out = (struct sf_perf_named){ 0 };
    SF_TRY(read_line(pmu, "events/", name, "", line, err));
    SF_TRY(sf_perf_pmu_set_terms(pmu, line, out->config, err));
    SF_TRY(read_optional(pmu, "events/", name, ".unit", line, err));
    snprintf(out->unit, sizeof out->unit, "%.*s", (int)sizeof out->unit - 1, line);
    SF_TRY(read_optional(pmu, "events/", name, ".scale", line, err));
    return parse_scale(line, &out->scale, err);
}

enum sf_status sf_perf_pmu_event(const struct sf_perf_pmu *pmu, const char *name,
                                 struct sf_perf_named *out, struct sf_error *err)
{
    struct sf_strings names;
    SF_TRY(sf_perf_pmu_list_events(pmu, &names, err));
    size_t i = 0;
    while (i < names.count && !sf_name_equal(names.items[i], name))
        i++;
    enum sf_status status =
        i < names.count ? read_event(pmu, names.items[i], out, err)
                        : sf_fail(err, SF_UNAVAILABLE, "%s has no event '%s'", pmu->name, name);
    sf_strings_free(&names);
    return status;
}
