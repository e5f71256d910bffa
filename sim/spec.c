#include "sim/spec.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/strings.h"
#include "sim/sim.h"

#define DIGITS "0123456789"
#define GIB (UINT64_C(1) << 30)
#define MOST_MEMORY (GIB << 16) /* 46 address bits */
#define LEAST_NODE_MEMORY (GIB / 16)
#define MOST_MS (UINT64_C(1) << 40)

enum { NS_PER_MS = 1000000, MOST_GAIN = 16 };

struct key {
    const char *name;
    enum sf_status (*parse)(const struct key *key, char *text, struct sim_spec *spec,
                            struct sf_error *err);
    size_t offset;
    uint64_t least, most;
    const char *choices[4];
};

static uint64_t *field(const struct key *key, struct sim_spec *spec)
{
    return (uint64_t *)((char *)spec + key->offset);
}

static enum sf_status number(const struct key *key, char *text, struct sim_spec *spec,
                             struct sf_error *err)
{
    SF_TRY(sf_parse_number(text, key->most, field(key, spec), err));
    if (*field(key, spec) < key->least)
        return sf_fail(err, SF_INVALID, "it must be at least %" PRIu64, key->least);
    return SF_OK;
}

static enum sf_status size(const struct key *key, char *text, struct sim_spec *spec,
                           struct sf_error *err)
{
    return sf_parse_size(text, field(key, spec), err);
}

static enum sf_status delay(const struct key *key, char *text, struct sim_spec *spec,
                            struct sf_error *err)
{
    SF_TRY(sf_parse_duration(text, field(key, spec), err));
    if (*field(key, spec) > SF_NS_PER_S)
        return sf_fail(err, SF_INVALID, "it may be at most a second; give a unit, as in 50us");
    return SF_OK;
}

static enum sf_status find_choice(const struct key *key, const char *text, size_t *index,
                                  struct sf_error *err)
{
    size_t count = 0;
    while (count < SF_COUNT(key->choices) && key->choices[count])
        count++;
    return sf_parse_choice(text, "value", key->choices, count, index, err);
}

static enum sf_status one_of(const struct key *key, char *text, struct sim_spec *spec,
                             struct sf_error *err)
{
    size_t index;
    SF_TRY(find_choice(key, text, &index, err));
    *field(key, spec) = index;
    return SF_OK;
}

static enum sf_status some_of(const struct key *key, char *text, struct sim_spec *spec,
                              struct sf_error *err)
{
    for (const char *word; (word = strsep(&text, "+"));) {
        size_t index;
        SF_TRY(find_choice(key, word, &index, err));
        *field(key, spec) |= SIM_BIT(index);
    }
    return SF_OK;
}

static enum sf_status gain(const struct key *key, char *text, struct sim_spec *spec,
                           struct sf_error *err)
{
    const char *fraction = text + strspn(text, DIGITS);
    const size_t whole_digits = fraction - text;
    fraction += *fraction == '.';
    const size_t places = strspn(fraction, DIGITS);
    if (whole_digits >= 1 && whole_digits <= 2 && places <= 2 && !fraction[places]) {
        *field(key, spec) =
            100 * strtoul(text, NULL, 10) + strtoul(fraction, NULL, 10) * (places == 1 ? 10 : 1);
        if (*field(key, spec) <= 100 * MOST_GAIN)
            return SF_OK;
    }
    return sf_fail(err, SF_INVALID, "'%.40s' is not a number from 0 to %d, such as 2 or 1.25", text,
                   MOST_GAIN);
}

static enum sf_status hash(const struct key *key, char *text, struct sim_spec *spec,
                           struct sf_error *err)
{
    (void)key;
    return sf_path(spec->hash, err, "%s", text);
}

static enum sf_status cpuset(const struct key *key, char *text, struct sim_spec *spec,
                             struct sf_error *err)
{
    (void)key;
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ',';
    return sf_parse_cpu_list(text, &spec->cpuset, err);
}

static enum sf_status fault(const struct key *key, char *text, struct sim_spec *spec,
                            struct sf_error *err)
{
    struct sim_faults *faults = &spec->faults;
    uint64_t *const whens[] = { &faults->refused_write, &faults->reprogram_ns, &faults->offline_ns,
                                &faults->move_page_ns };
    size_t kind;
    SF_TRY(find_choice(key, strsep(&text, ":"), &kind, err));
    uint64_t *when = whens[kind];
    if (*when != SIM_NEVER)
        return sf_fail(err, SF_INVALID, "%s is given twice", key->choices[kind]);
    if (text && when == &faults->offline_ns)
        SF_TRY(sf_parse_number(strsep(&text, ":"), SF_MAX_CPU_ID, &faults->offline_cpu, err));
    if (!text)
        return sf_fail(err, SF_INVALID,
                       "use refuse-write:N, reprogram:MS, offline:CPU:MS or move-page:MS");

    SF_TRY(sf_parse_number(text, MOST_MS, when, err));
    if (when != &faults->refused_write)
        *when *= NS_PER_MS;
    else if (*when == 0)
        return sf_fail(err, SF_INVALID, "writes are counted from 1");
    return SF_OK;
}

#define AT(member) .offset = offsetof(struct sim_spec, member)

static const struct key keys[] = {
    { .name = "hash", hash },
    { "seed", number, AT(seed), .most = UINT64_MAX },
    { "noise", one_of, AT(noise), .choices = { "none", "quiet", "busy", "hostile" } },
    { "gain", gain, AT(gain_percent) },
    { "mem", size, AT(memory) },
    { "sockets", number, AT(sockets), .least = 1, .most = 32 },
    { "snc", number, AT(clusters), .least = 1, .most = 4 },
    { "cores", number, AT(cores), .least = 1, .most = 128 },
    { "smt", number, AT(threads), .least = 1, .most = 2 },
    { .name = "cpuset", cpuset },
    { "root", number, AT(root), .most = 1 },
    { "lockdown", number, AT(lockdown), .most = 1 },
    { "msr", one_of, AT(msr), .choices = { "direct", "safe", "none" } },
    { "deny", number, AT(denied_msr), .most = UINT32_MAX },
    { "devmem", number, AT(dev_mem), .most = 1 },
    { "perf", number, AT(perf), .most = 1 },
    { "kernel", one_of, AT(kernel), .choices = { "new", "old" } },
    { "watchdog", number, AT(watchdog), .most = 1 },
    { "sf_sets", number, AT(filter.sets), .least = 1, .most = 16384 },
    { "sf_ways", number, AT(filter.ways), .least = 1, .most = 64 },
    { "sf_index", one_of, AT(filter_index), .choices = { "low", "high", "xor" } },
    { "sf_event", number, AT(unlisted_event), .most = 1 },
    { "chacount", number, AT(msr_slices), .most = 511 },
    { "tablecount", number, AT(table_slices), .most = 128 },
    { "hide", some_of, AT(hidden), .choices = { "imc", "channel", "pci" } },
    { "held", some_of, AT(held), .choices = { "cha", "imc", "core" } },
    { "frozen", number, AT(frozen), .most = 1 },
    { "read_delay", delay, AT(read_delay_ns) },
    { "fault", fault, .choices = { "refuse-write", "reprogram", "offline", "move-page" } },
};

static enum sf_status parse_setting(char *text, bool seen[], struct sim_spec *spec,
                                    struct sf_error *err)
{
    const char *names[SF_COUNT(keys)];
    for (size_t i = 0; i < SF_COUNT(keys); i++)
        names[i] = keys[i].name;
    size_t index;
    SF_TRY(sf_parse_choice(strsep(&text, "="), "key", names, SF_COUNT(keys), &index, err));

    const struct key *key = &keys[index];
    if (!text || !*(text = sf_trim(text)))
        return sf_fail(err, SF_INVALID, "%s needs a value after '='", key->name);
    if (seen[index] && key->parse != fault)
        return sf_fail(err, SF_INVALID, "%s is given twice", key->name);
    seen[index] = true;
    if (key->parse(key, text, spec, err) != SF_OK)
        return sf_fail(err, err->status, "%s: %s", key->name, err->message);
    return SF_OK;
}

static enum sf_status no_such_part(const char *text, struct sf_error *err)
{
    char known[128] = "";
    for (size_t i = 0; i < sf_sim_part_count; i++)
        sf_append_item(known, sizeof known, "%s", sf_sim_parts[i].key);
    return sf_fail(err, SF_INVALID,
                   "'%.40s' is not a generation and a slice count, such as skx24; the generations "
                   "are %s",
                   text, known);
}

static enum sf_status parse_part(const char *text, struct sim_spec *spec, struct sf_error *err)
{
    for (size_t i = 0; i < sf_sim_part_count; i++) {
        const struct sim_part *part = &sf_sim_parts[i];
        const char *count = sf_after_word(text, part->key);
        if (!count)
            continue;
        if (sf_parse_number(count, part->tiles, &spec->slices, NULL) != SF_OK || spec->slices == 0)
            return sf_fail(err, SF_INVALID, "%s takes 1 to %u slices, as in %s%u, not '%.40s'",
                           part->name, part->tiles, part->key, part->tiles, text);
        spec->part = part;
        spec->cores = spec->msr_slices = spec->table_slices = spec->slices;
        spec->filter = part->design->filter;
        return SF_OK;
    }
    return no_such_part(text, err);
}

static enum sf_status check_shape(const struct sim_spec *spec, struct sf_error *err)
{
    const struct sim_design *design = spec->part->design;
    if (spec->cores > spec->slices)
        return sf_fail(err, SF_INVALID, "cores: there cannot be more cores than slices");
    if (spec->cores != spec->slices && design->generation == HSX)
        return sf_fail(err, SF_INVALID, "cores: %s has one for each slice", spec->part->name);
    if (spec->slices % spec->clusters || spec->cores < spec->clusters)
        return sf_fail(err, SF_INVALID, "snc: each cluster needs a core, and as many slices");
    if (spec->memory > MOST_MEMORY ||
        spec->memory / (spec->sockets * spec->clusters) < LEAST_NODE_MEMORY)
        return sf_fail(err, SF_INVALID, "mem: it must be from 64M for each NUMA node to 64T");
    if (!design->filter.ways && (spec->filter.sets || spec->filter.ways || spec->filter_index))
        return sf_fail(err, SF_INVALID, "%s has no snoop filter to shape", spec->part->name);
    if (spec->filter.sets & (spec->filter.sets - 1))
        return sf_fail(err, SF_INVALID, "sf_sets: it must be a power of two");
    if (spec->msr_slices != spec->slices && !design->count_msr)
        return sf_fail(err, SF_INVALID, "chacount: %s has no such register", spec->part->name);
    if (spec->table_slices != spec->slices && !design->discovery_tables)
        return sf_fail(err, SF_INVALID, "tablecount: %s has no such table", spec->part->name);
    return SF_OK;
}

static enum sf_status check_cpus(const struct sim_spec *spec, struct sf_error *err)
{
    const uint64_t cpus = spec->sockets * spec->cores * spec->threads;
    uint64_t highest = spec->faults.offline_cpu;
    for (size_t i = 0; i < spec->cpuset.count; i++)
        if ((uint64_t)spec->cpuset.ids[i] > highest)
            highest = spec->cpuset.ids[i];
    if (highest >= cpus)
        return sf_fail(err, SF_INVALID, "there is no CPU %" PRIu64 "; the last is %" PRIu64,
                       highest, cpus - 1);
    return SF_OK;
}

static enum sf_status parse(char *text, struct sim_spec *spec, struct sf_error *err)
{
    bool seen[SF_COUNT(keys)] = { false };
    SF_TRY(parse_part(sf_trim(strsep(&text, ",")), spec, err));
    for (char *setting; (setting = strsep(&text, ","));)
        if (*sf_trim(setting))
            SF_TRY(parse_setting(setting, seen, spec, err));
    SF_TRY(check_shape(spec, err));
    return check_cpus(spec, err);
}

enum sf_status sf_sim_parse_spec(const char *text, struct sim_spec *out, struct sf_error *err)
{
    *out = (struct sim_spec){
        .sockets = 1,
        .clusters = 1,
        .threads = 1,
        .memory = 192 * GIB,
        .seed = 1,
        .noise = SF_SIM_QUIET,
        .gain_percent = 100,
        .root = true,
        .denied_msr = SIM_NEVER,
        .dev_mem = true,
        .perf = true,
        .watchdog = true,
        .faults = { .refused_write = SIM_NEVER,
                    .reprogram_ns = SIM_NEVER,
                    .offline_ns = SIM_NEVER,
                    .move_page_ns = SIM_NEVER },
    };
    char *copy = strdup(text);
    if (!copy)
        return sf_fail_memory(err);
    struct sf_error why;
    const enum sf_status status = parse(copy, out, &why);
    free(copy);
    return status == SF_OK ? SF_OK : sf_fail(err, status, "simulated machine: %s", why.message);
}
