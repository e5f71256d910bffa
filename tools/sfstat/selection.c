#include "tools/sfstat/selection.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "counters/event_spec.h"
#include "counters/generation.h"
#include "tools/cli/tool.h"

#define ANY_THREAD SF_BIT(21)

static const char *reason_of(const char *omission)
{
    return strchr(omission, ':') + 2;
}

/* One line for each reason, since a virtual machine has the same one for many events. */
static void tell_omissions(const struct sf_event_set *set)
{
    for (size_t i = 0, end; i < set->omissions.count; i = end) {
        const char *why = reason_of(set->omissions.items[i]);
        char names[1024] = "";
        for (end = i;
             end < set->omissions.count && !strcmp(reason_of(set->omissions.items[end]), why);
             end++) {
            const char *name = set->omissions.items[end];
            sf_append_item(names, sizeof names, "%.*s", (int)strcspn(name, ":"), name);
        }
        cli_note("not counting %s: %s", names, why);
    }
}

static bool any_event(const struct selection *selection, bool (*test)(const struct sf_event *))
{
    for (size_t s = 0; s < selection->set_count; s++)
        for (size_t i = 0; i < selection->sets[s].count; i++)
            if (test(&selection->sets[s].events[i]))
                return true;
    return false;
}

static enum sf_status choose_default_set(struct selection *selection,
                                         const struct sf_catalog *catalog, struct sf_error *err)
{
    struct sf_event_set *set = &selection->sets[0];
    selection->set_count = 1;
    selection->texts[0] = "ipc,evictions,memory,power";
    SF_TRY(sf_events_parse(catalog, selection->texts[0], set, err));
    if (set->count > 0)
        return SF_OK;

    cli_note("no hardware counter is within reach, so these are the kernel's own counts; "
             "'sfinfo doctor' says why");
    sf_event_set_free(set);
    selection->texts[0] = "software";
    return sf_events_parse(catalog, selection->texts[0], set, err);
}

static enum sf_status choose_sets(struct selection *selection, const struct sf_catalog *catalog,
                                  const struct options *options, struct sf_error *err)
{
    if (options->set_count == 0)
        SF_TRY(choose_default_set(selection, catalog, err));
    for (size_t s = 0; s < options->set_count; s++) {
        selection->texts[s] = options->sets[s];
        SF_TRY(sf_events_parse(catalog, options->sets[s], &selection->sets[s], err));
        selection->set_count++;
    }
    for (size_t s = 0; s < selection->set_count; s++) {
        const struct sf_event_set *set = &selection->sets[s];
        tell_omissions(set);
        if (set->count == 0)
            return sf_fail(err, SF_UNAVAILABLE, "this machine can count nothing of '%.80s'",
                           selection->texts[s]);
        if (set->user_by_default)
            cli_note("'%.80s' counts user mode only, as in cpustat; 'sys' adds the kernel",
                     selection->texts[s]);
        for (size_t i = 0; i < set->count; i++)
            if (set->events[i].unconfirmed)
                cli_note("the code of %s is unconfirmed on this processor, so a 0 proves "
                         "nothing; 'sfinfo selftest' tries it",
                         set->events[i].name);
    }
    return SF_OK;
}

static enum sf_status choose_cpus(struct selection *selection, const struct sf_topology *topology,
                                  const struct sf_cpu_list *asked, struct sf_error *err)
{
    for (size_t i = 0; i < asked->count; i++) {
        SF_TRY(sf_topology_check_cpu(topology, asked->ids[i], err));
        selection->cpus[selection->cpu_count++] = asked->ids[i];
    }
    for (size_t i = 0; i < topology->cpu_count && asked->count == 0; i++)
        if (topology->cpus[i].allowed)
            selection->cpus[selection->cpu_count++] = topology->cpus[i].id;

    for (size_t s = 0; s < topology->socket_count; s++) {
        bool used = false;
        for (size_t i = 0; i < selection->cpu_count && !used; i++)
            used = sf_topology_cpu(topology, selection->cpus[i])->socket == topology->sockets[s];
        if (used)
            selection->sockets[selection->socket_count++] = topology->sockets[s];
    }

    char list[256];
    if (asked->count == 0 && selection->cpu_count < topology->cpu_count &&
        (!selection->follows_task || selection->socket_count < topology->socket_count))
        cli_note("keeping to this cpuset: CPUs %s, on %zu of %zu sockets",
                 sf_format_cpu_list(list, sizeof list, selection->cpus, selection->cpu_count),
                 selection->socket_count, topology->socket_count);
    return SF_OK;
}

static bool counts_in_a_core(const struct sf_event *event)
{
    return sf_event_has_modes(event) && !sf_event_is_software(event);
}

static bool counts_both_threads(const struct sf_event *event)
{
    return event->unit == SF_UNIT_CORE && event->control & ANY_THREAD;
}

static void tell_sharing(const struct selection *selection, const struct sf_topology *topology)
{
    if (topology->core_count == topology->cpu_count || !any_event(selection, counts_in_a_core))
        return;
    if (any_event(selection, counts_both_threads))
        cli_note("hyperthreads share what an event with any=1 counts: each reports the whole "
                 "core, so a sum over both counts it twice");
    else
        cli_note("hyperthreads share each core's cycles and caches, so one CPU's counts depend "
                 "on what its sibling runs");
}

enum sf_status selection_make(struct selection *selection, const struct sf_platform *platform,
                              const struct sf_catalog *catalog, const struct options *options,
                              struct sf_error *err)
{
    const struct sf_topology *topology = &platform->machine->is.topology;
    *selection = (struct selection){
        .follows_task = options->command && !options->all_cpus && options->cpus.count == 0,
        .cpus = calloc(topology->cpu_count, sizeof *selection->cpus),
        .sockets = calloc(topology->socket_count, sizeof *selection->sockets),
    };
    if (!selection->cpus || !selection->sockets)
        return sf_fail_memory(err);
    SF_TRY(choose_sets(selection, catalog, options, err));
    SF_TRY(choose_cpus(selection, topology, &options->cpus, err));
    tell_sharing(selection, topology);
    return SF_OK;
}

void selection_free(struct selection *selection)
{
    for (size_t s = 0; s < MAX_SETS; s++)
        sf_event_set_free(&selection->sets[s]);
    free(selection->cpus);
    free(selection->sockets);
}

/* In user mode these would always be 0. */
static bool happens_in_the_kernel(const struct sf_event *event)
{
    return sf_event_is_software(event) && (event->control == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                           event->control == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* False if nothing is left of a set. */
static bool keep_user_mode(struct selection *selection)
{
    for (size_t s = 0; s < selection->set_count; s++) {
        struct sf_event_set *set = &selection->sets[s];
        size_t kept = 0;
        for (size_t i = 0; i < set->count; i++)
            if (!happens_in_the_kernel(&set->events[i]))
                set->events[kept++] = set->events[i];
        set->count = kept;
        if (kept == 0 || sf_event_set_keep_user_mode(set, NULL) != SF_OK)
            return false;
    }
    return true;
}

enum sf_status selection_open(struct selection *selection, struct sf_platform *platform, pid_t task,
                              struct sf_counters **out, struct sf_error *err)
{
    const struct sf_perf_target target = { task, .cpu = -1, .children = true, .on_exec = true };
    const struct sf_counters_request request = {
        .sets = selection->sets,
        .set_count = selection->set_count,
        .cpus = selection->cpus,
        .cpu_count = selection->follows_task ? 0 : selection->cpu_count,
        .sockets = selection->sockets,
        .socket_count = selection->socket_count,
        .task = selection->follows_task ? &target : NULL,
    };
    enum sf_status status = sf_counters_open(platform, &request, out, err);
    if (status != SF_DENIED || !request.task || !any_event(selection, sf_event_counts_both_modes))
        return status;

    const bool loses_some = any_event(selection, happens_in_the_kernel);
    if (!keep_user_mode(selection) || sf_counters_open(platform, &request, out, NULL) != SF_OK)
        return status;
    cli_note("counting user mode only%s, as this user may not count the kernel",
             loses_some ? ", without context switches and migrations" : "");
    return SF_OK;
}

bool selection_kernel_only(const struct selection *selection, size_t set)
{
    bool kernel = false, user = false;
    for (size_t i = 0; i < selection->sets[set].count; i++) {
        const struct sf_event *event = &selection->sets[set].events[i];
        if (sf_event_has_modes(event)) {
            kernel |= event->kernel;
            user |= event->user;
        }
    }
    return kernel && !user;
}
