#include "counters/perf_events.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/perf_pmu.h"
#include "counters/spelling.h"

struct sf_event sf_perf_event_blank(uint32_t type, uint64_t config)
{
    struct sf_event event = {
        .unit = SF_UNIT_PERF,
        .control = config,
        .user = true,
        .kernel = true,
        .perf = { .type = type, .config = { config } },
    };
    snprintf(event.pmu, sizeof event.pmu, "%s", type == PERF_TYPE_SOFTWARE ? "software" : "cpu");
    return event;
}

enum sf_status sf_perf_event_check(struct sf_machine *machine, const struct sf_event *event,
                                   struct sf_error *err)
{
    if (event->perf.type != PERF_TYPE_HARDWARE && event->perf.type != PERF_TYPE_HW_CACHE)
        return SF_OK;

    /* Only the kernel knows which of these it has; a group that is never enabled asks it. */
    const struct sf_perf_target self = { .pid = 0, .cpu = -1 };
    struct sf_perf_event trial = event->perf;
    struct sf_perf_group *group = NULL;
    trial.exclude_kernel = true;
    enum sf_status status = sf_machine_open_perf(machine, &self, &trial, 1, &group, NULL);
    sf_machine_close_perf(machine, group);
    if (status != SF_UNAVAILABLE)
        return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE, "the kernel has no such hardware counter%s",
                   machine->is.processor.hypervisor ? " in this virtual machine" : "");
}

bool sf_perf_event_has_modes(const struct sf_event *event)
{
    if (event->perf.type == PERF_TYPE_SOFTWARE) /* the clocks run in both, whatever is asked */
        return event->control != PERF_COUNT_SW_CPU_CLOCK &&
               event->control != PERF_COUNT_SW_TASK_CLOCK;
    return event->perf.type < PERF_TYPE_MAX || strncmp(event->pmu, "cpu", 3) == 0 ||
           strncmp(event->pmu, "armv", 4) == 0;
}

/* The length of "uncore_upi" in "uncore_upi_2"; all of it if there is no number. */
static size_t stem_length(const char *pmu)
{
    const char *last = strrchr(pmu, '_');
    bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    return numbered ? (size_t)(last - pmu) : strlen(pmu);
}

static bool pmu_is_called(const char *pmu, const char *name)
{
    char stem[SF_NAME_BYTES];
    snprintf(stem, sizeof stem, "%.*s", (int)stem_length(pmu), pmu);
    const char *short_stem = sf_name_after(stem, "uncore_");
    return sf_name_equal(pmu, name) || sf_name_equal(stem, name) ||
           (short_stem && sf_name_equal(short_stem, name));
}

enum sf_status sf_perf_pmus_named(struct sf_machine *machine, const char *name,
                                  struct sf_strings *out, struct sf_error *err)
{
    struct sf_nearest nearest = { .wanted = name };
    size_t kept = 0;
    SF_TRY(sf_machine_list_pmu_folder(machine, "", out, err));
    for (size_t i = 0; i < out->count; i++) {
        sf_nearest_offer(&nearest, out->items[i]);
        if (pmu_is_called(out->items[i], name))
            out->items[kept++] = out->items[i];
        else
            free(out->items[i]);
    }
    out->count = kept;
    if (kept > 0)
        return SF_OK;
    sf_strings_free(out);
    if (nearest.count > 0)
        return sf_nearest_fail(&nearest, "PMU", SF_EVENT_LISTER, err);
    return sf_fail(err, SF_UNAVAILABLE, "the kernel has no PMU called '%.80s'", name);
}

static enum sf_status unknown_event(const struct sf_perf_pmu *pmu, const char *name,
                                    struct sf_error *err)
{
    struct sf_nearest nearest = { .wanted = name };
    struct sf_strings names;
    SF_TRY(sf_perf_pmu_list_events(pmu, &names, err));
    for (size_t i = 0; i < names.count; i++)
        sf_nearest_offer(&nearest, names.items[i]);
    sf_strings_free(&names);
    return sf_nearest_fail(&nearest, "event", SF_EVENT_LISTER, err);
}

static enum sf_status apply_term(const struct sf_perf_pmu *pmu, const char *term,
                                 struct sf_event *event, struct sf_error *err)
{
    if (!term[0] || strchr(term, '=') || sf_perf_pmu_field(pmu, term))
        return sf_perf_pmu_set_terms(pmu, term, event->perf.config, err);

    struct sf_perf_named named;
    enum sf_status status = sf_perf_pmu_event(pmu, term, &named, err);
    if (status != SF_OK)
        return status == SF_UNAVAILABLE ? unknown_event(pmu, term, err) : status;
    if (event->name[0])
        return sf_fail(err, SF_INVALID, "it names two events; give each its own %s/NAME/",
                       pmu->name);
    for (size_t i = 0; i < SF_PERF_CONFIGS; i++)
        event->perf.config[i] |= named.config[i];
    snprintf(event->name, sizeof event->name, "%s", term);
    /* Our scales are all joules; counts in any other unit stay exact integers. */
    event->scale = strcmp(named.unit, "Joules") == 0 ? named.scale : 0;
    return SF_OK;
}

enum sf_status sf_perf_event_parse(struct sf_machine *machine, const char *pmu, const char *terms,
                                   struct sf_event *out, struct sf_error *err)
{
    struct sf_perf_pmu found;
    SF_TRY(sf_perf_pmu_read(machine, pmu, &found, err));
    *out = sf_perf_event_blank(found.type, 0);
    snprintf(out->pmu, sizeof out->pmu, "%s", found.name);

    char *copy = strdup(terms), *rest = copy;
    enum sf_status status = copy ? SF_OK : sf_fail_memory(err);
    while (status == SF_OK && rest)
        status = apply_term(&found, sf_trim(strsep(&rest, ",")), out, err);
    out->control = out->perf.config[0];
    out->name[0] = '\0';
    free(copy);
    sf_perf_pmu_free(&found);
    return status;
}

static enum sf_status walk_pmu(struct sf_machine *machine, const char *name,
                               sf_catalog_visitor *visit, void *context, struct sf_error *err)
{
    struct sf_perf_pmu pmu;
    struct sf_strings events = { 0 };
    if (sf_perf_pmu_read(machine, name, &pmu, NULL) != SF_OK)
        return SF_OK; /* one that we cannot read must not hide the others */
    enum sf_status status = sf_perf_pmu_list_events(&pmu, &events, err);
    for (size_t i = 0; i < events.count; i++) {
        struct sf_perf_named named;
        if (sf_perf_pmu_event(&pmu, events.items[i], &named, NULL) != SF_OK)
            continue;
        struct sf_catalog_entry entry = { sf_perf_event_blank(pmu.type, named.config[0]), "", "",
                                          .source = "perf" };
        snprintf(entry.event.name, sizeof entry.event.name, "%.*s/%s/", (int)stem_length(name),
                 name, events.items[i]);
        visit(context, &entry);
    }
    sf_strings_free(&events);
    sf_perf_pmu_free(&pmu);
    return status;
}

enum sf_status sf_perf_events_walk(struct sf_machine *machine, sf_catalog_visitor *visit,
                                   void *context, struct sf_error *err)
{
    struct sf_strings pmus;
    SF_TRY(sf_machine_list_pmu_folder(machine, "", &pmus, err));
    enum sf_status status = SF_OK;
    for (size_t i = 0; i < pmus.count && status == SF_OK; i++) {
        size_t stem = stem_length(pmus.items[i]);
        if (i == 0 || stem_length(pmus.items[i - 1]) != stem ||
            strncmp(pmus.items[i - 1], pmus.items[i], stem) != 0)
            status = walk_pmu(machine, pmus.items[i], visit, context, err);
    }
    sf_strings_free(&pmus);
    return status;
}
