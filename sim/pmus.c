#include "sim/pmus.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/channel.h"
#include "sim/cpus.h"

enum { FIRST_DYNAMIC_TYPE = 11, MOST_OTHER_PMUS = 24, MOST_FILES = 32, TEXT_BYTES = 256 };

#define ALL EVERY_GENERATION
#define GENERIC 0x100 /* beside the generations: also where the kernel does not know the model */
#define COMMON_BITS UINT64_C(0xff84ffff)

/* clang-format off */
static const struct file {
    enum sim_pmu_kind kind;
    unsigned generations;
    const char *path, *text;
} files[] = {
#define COMMON_FORMAT(kind) \
    { kind, ALL | GENERIC, "format/event", "config:0-7" }, \
    { kind, ALL | GENERIC, "format/edge", "config:18" }, \
    { kind, ALL | GENERIC, "format/inv", "config:23" }
#define CAS(generations, name, terms) \
    { PMU_IMC, generations, "events/cas_count_" name, terms }, \
    { PMU_IMC, generations, "events/cas_count_" name ".scale", "6.103515625e-5" }, \
    { PMU_IMC, generations, "events/cas_count_" name ".unit", "MiB" }
#define ENERGY(name, terms) \
    { PMU_POWER, ALL, "events/energy-" name, terms }, \
    { PMU_POWER, ALL, "events/energy-" name ".scale", "2.3283064365386962890625e-10" }, \
    { PMU_POWER, ALL, "events/energy-" name ".unit", "Joules" }

    COMMON_FORMAT(PMU_CORE),
    { PMU_CORE, ALL, "format/umask", "config:8-15" },
    { PMU_CORE, ALL, "format/pc", "config:19" },
    { PMU_CORE, HSX | SKX, "format/any", "config:21" },
    { PMU_CORE, ALL, "format/cmask", "config:24-31" },
    { PMU_CORE, ALL, "events/cpu-cycles", "event=0x3c" },
    { PMU_CORE, ALL, "events/instructions", "event=0xc0" },
    { PMU_CORE, ALL, "events/ref-cycles", "event=0x00,umask=0x03" },
    { PMU_CORE, ALL, "events/branch-instructions", "event=0xc4" },
    { PMU_CORE, ALL, "events/branch-misses", "event=0xc5" },
    { PMU_CORE, ALL, "events/cache-references", "event=0x2e,umask=0x4f" },
    { PMU_CORE, ALL, "events/cache-misses", "event=0x2e,umask=0x41" },

    COMMON_FORMAT(PMU_CHA),
    { PMU_CHA, ALL | GENERIC, "format/thresh", "config:24-31" },
    { PMU_CHA, HSX | SKX | GENERIC, "format/umask", "config:8-15" },
    { PMU_CHA, ICX, "format/umask", "config:8-15,32-57" },
    { PMU_CHA, SPR | GNR, "format/umask", "config:8-15,32-63" },
    { PMU_CHA, HSX | SKX | ICX, "format/tid_en", "config:19" },
    { PMU_CHA, SPR | GNR, "format/tid_en", "config:16" },
    { PMU_CHA, HSX, "format/filter_tid", "config1:0-5" },
    { PMU_CHA, SKX, "format/filter_tid", "config1:0-8" },
    { PMU_CHA, ICX | SPR | GNR, "format/filter_tid", "config1:0-9" },
    { PMU_CHA, HSX, "format/filter_state", "config1:17-23" },
    { PMU_CHA, HSX, "format/filter_nid", "config1:32-47" },
    { PMU_CHA, HSX, "format/filter_opc", "config1:52-60" },
    { PMU_CHA, SKX, "format/filter_state", "config1:17-26" },
    { PMU_CHA, SKX, "format/filter_rem", "config1:32" },
    { PMU_CHA, SKX, "format/filter_loc", "config1:33" },
    { PMU_CHA, SKX, "format/filter_all_op", "config1:35" },
    { PMU_CHA, SKX, "format/filter_nm", "config1:36" },
    { PMU_CHA, SKX, "format/filter_not_nm", "config1:37" },
    { PMU_CHA, SKX, "format/filter_opc0", "config1:41-50" },
    { PMU_CHA, SKX, "format/filter_opc1", "config1:51-60" },

    COMMON_FORMAT(PMU_IMC),
    { PMU_IMC, ALL | GENERIC, "format/thresh", "config:24-31" },
    { PMU_IMC, ALL | GENERIC, "format/umask", "config:8-15" },
    { PMU_IMC, HSX | SKX | ICX, "events/clockticks", "event=0x00,umask=0x00" },
    { PMU_IMC, SPR | GNR, "events/clockticks", "event=0x01,umask=0x00" },
    CAS(HSX | SKX, "read", "event=0x04,umask=0x03"),
    CAS(HSX | SKX, "write", "event=0x04,umask=0x0c"),
    CAS(ICX, "read", "event=0x04,umask=0x0f"),
    CAS(ICX, "write", "event=0x04,umask=0x30"),
    CAS(SPR, "read", "event=0x05,umask=0xcf"),
    CAS(SPR, "write", "event=0x05,umask=0xf0"),

    { PMU_FREE_RUNNING, ALL, "format/event", "config:0-7" },
    { PMU_FREE_RUNNING, ALL, "format/umask", "config:8-15" },
    { PMU_FREE_RUNNING, ALL, "events/dclk", "event=0xff,umask=0x10" },

    { PMU_POWER, ALL, "format/event", "config:0-7" },
    ENERGY("pkg", "event=0x02"),
    ENERGY("ram", "event=0x03"),

    { PMU_MSR, ALL, "format/event", "config:0-63" },
    { PMU_MSR, ALL, "events/tsc", "event=0x00" },
    { PMU_MSR, ALL, "events/aperf", "event=0x01" },
    { PMU_MSR, ALL, "events/mperf", "event=0x02" },
};
/* clang-format on */

static struct sim_pmu *add(struct sim *sim, enum sim_pmu_kind kind, const char *name)
{
    struct sim_pmu *pmu = &sim->pmus[sim->pmu_count];
    *pmu = (struct sim_pmu){ .type = FIRST_DYNAMIC_TYPE + sim->pmu_count++,
                             .kind = kind,
                             .config_bits = UINT64_MAX };
    snprintf(pmu->name, sizeof pmu->name, "%s", name);
    return pmu;
}

/* A type that has a single box gets no number. */
static void name_box(char *name, size_t size, const char *type, unsigned number, bool alone)
{
    if (alone)
        snprintf(name, size, "uncore_%s", type);
    else
        snprintf(name, size, "uncore_%s_%u", type, number);
}

static void add_box(struct sim *sim, enum sim_pmu_kind kind, unsigned number, int box)
{
    const struct sim_design *design = sim->design;
    const bool cha = kind == PMU_CHA, alone = cha && sim->spec.slices == 1;
    const char *known = !cha ? "imc" : design->generation == HSX ? "cbox" : "cha";
    const char *discovered = cha ? "type_0" : "type_6";

    struct sim_pmu *pmu = add(sim, kind, "");
    pmu->box = box;
    pmu->generic = sim->spec.kernel == SIM_KERNEL_OLD;
    pmu->config_bits = COMMON_BITS;
    if (cha && !pmu->generic)
        pmu->config_bits |= design->thread_filter | design->cha_extension;
    name_box(pmu->name, sizeof pmu->name, pmu->generic ? discovered : known, number, alone);
    if (design->discovery_tables && !pmu->generic)
        name_box(pmu->alias, sizeof pmu->alias, discovered, number, alone);
}

/* Linux numbers Haswell's channels by their place, and gives Ice Lake a third on each controller.
 */
static void add_channels(struct sim *sim)
{
    const enum sim_generation generation = sim->design->generation;
    const unsigned places = generation == HSX ? 4 : generation == ICX ? 3 : 2;
    for (unsigned channel = 0; channel < sim->design->channels; channel++) {
        if (!sf_sim_channel_visible(sim, channel))
            continue;
        const unsigned number = channel / 2 * places + channel % 2;
        add_box(sim, PMU_IMC, number, (int)channel);
        if (generation == ICX && channel % 2)
            add_box(sim, PMU_IMC, number + 1, -1);
    }
}

enum sf_status sf_sim_pmus_init(struct sim *sim, struct sf_error *err)
{
    sim->pmus = calloc(sim->spec.slices + MOST_OTHER_PMUS, sizeof *sim->pmus);
    if (!sim->pmus)
        return sf_fail_memory(err);
    add(sim, PMU_SOFTWARE, "software")->type = PERF_TYPE_SOFTWARE;
    struct sim_pmu *core = add(sim, PMU_CORE, "cpu");
    core->type = PERF_TYPE_RAW;
    core->config_bits = COMMON_BITS;
    add(sim, PMU_MSR, "msr");

    const bool known = sim->spec.kernel == SIM_KERNEL_NEW;
    if (known)
        add(sim, PMU_POWER, "power");
    if (known && sim->design->generation & (ICX | SPR) && sf_sim_channel_visible(sim, 0))
        add(sim, PMU_FREE_RUNNING, "uncore_imc_free_running_0");
    if (known || sim->design->discovery_tables) {
        for (unsigned slice = 0; slice < sim->spec.slices; slice++)
            add_box(sim, PMU_CHA, slice, (int)slice);
        add_channels(sim);
    }
    return SF_OK;
}

/* The files of one PMU. */
struct listing {
    struct file files[MOST_FILES];
    size_t count;
    char type[16], cpumask[TEXT_BYTES];
};

static void format_cpumask(const struct sim *sim, char text[static TEXT_BYTES])
{
    size_t length = 0;
    for (unsigned socket = 0; socket < sim->spec.sockets; socket++) {
        const int first = (int)(socket * sim->spec.cores);
        const bool next = !sf_sim_online(sim, first) && sim->spec.cores > 1;
        length +=
            snprintf(text + length, TEXT_BYTES - length, "%s%d", socket ? "," : "", first + next);
    }
}

static void list_files(const struct sim *sim, const struct sim_pmu *pmu, struct listing *out)
{
    snprintf(out->type, sizeof out->type, "%u", pmu->type);
    format_cpumask(sim, out->cpumask);
    out->files[out->count++] = (struct file){ .path = "type", .text = out->type };
    if (sim_pmu_is_per_socket(pmu))
        out->files[out->count++] = (struct file){ .path = "cpumask", .text = out->cpumask };
    if (pmu->alias[0])
        out->files[out->count++] = (struct file){ .path = "alias", .text = pmu->alias };
    for (size_t i = 0; i < SF_COUNT(files); i++)
        if (files[i].kind == pmu->kind &&
            files[i].generations & (pmu->generic ? GENERIC : sim->design->generation))
            out->files[out->count++] = files[i];
}

/* What follows `folder` in `path`, or NULL if the path does not lie in it. */
static const char *inside(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (length == 0 || folder[length - 1] == '/' || !path[length])
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

/* Lists the files of the PMU that `path` starts with, and returns the rest of the path. */
static const char *enter_pmu(const struct sim *sim, const char *path, struct listing *out)
{
    out->count = 0;
    for (size_t i = 0; i < sim->pmu_count; i++) {
        const char *rest = inside(path, sim->pmus[i].name);
        if (rest) {
            list_files(sim, &sim->pmus[i], out);
            return rest;
        }
    }
    return path;
}

/* Adds the first part of `path`, once. */
static bool add_name(struct sf_strings *names, const char *path)
{
    const size_t length = strcspn(path, "/");
    for (size_t i = 0; i < names->count; i++)
        if (strncmp(names->items[i], path, length) == 0 && !names->items[i][length])
            return true;
    return sf_strings_add(names, "%.*s", (int)length, path);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

enum sf_status sf_sim_list_pmu_folder(void *self, const char *path, struct sf_strings *out,
                                      struct sf_error *err)
{
    SIM_ENTER(self);
    *out = (struct sf_strings){ 0 };
    bool complete = true;
    for (size_t i = 0; complete && !path[0] && i < sim->pmu_count; i++)
        complete = add_name(out, sim->pmus[i].name);

    struct listing listing;
    const char *folder = enter_pmu(sim, path, &listing);
    for (size_t i = 0; complete && i < listing.count; i++) {
        const char *rest = inside(listing.files[i].path, folder);
        if (rest && rest[0])
            complete = add_name(out, rest);
    }
    if (!complete) {
        sf_strings_free(out);
        return sf_fail_memory(err);
    }
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_names);
    return SF_OK;
}

enum sf_status sf_sim_read_pmu_file(void *self, const char *path, char *line, size_t size,
                                    struct sf_error *err)
{
    SIM_ENTER(self);
    struct listing listing;
    const char *file = enter_pmu(sim, path, &listing);
    for (size_t i = 0; i < listing.count; i++)
        if (strcmp(listing.files[i].path, file) == 0) {
            snprintf(line, size, "%s", listing.files[i].text);
            return SF_OK;
        }
    return sf_fail(err, SF_UNAVAILABLE, "the simulated kernel has no PMU file '%s'", path);
}
