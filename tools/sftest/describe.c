/* The setup and each trial, as --json gives them. */
#include <stdio.h>
#include <string.h>

#include "counters/derived.h"
#include "report/json.h"
#include "snoop/bystanders.h"
#include "tools/sftest/members.h"
#include "tools/sftest/session.h"

enum { EVERY_CPU = -1 };

json_t *describe_settings(const struct session *session)
{
    const struct sf_workload *workload = &session->workload;
    const struct sf_ensemble *ensemble = &session->ensemble;
    json_t *cpus = json_array();
    for (size_t t = 0; t < workload->threads; t++)
        json_array_append_new(cpus, json_integer(workload->cpus[t]));
    return json_pack(
        "{ss sI so si sI sI ss sI sI sb sI sI}", "kernel", sf_kernel_name(workload->kernel),
        "threads", (json_int_t)workload->threads, "cpus", cpus, "socket", workload->socket,
        "bytes_per_thread", (json_int_t)workload->bytes_per_thread, "passes",
        (json_int_t)workload->passes, "page_size", sf_page_size_name(ensemble->pool->size),
        "page_bytes", (json_int_t)ensemble->pool->page_bytes, "trials",
        (json_int_t)ensemble->plan.trials, "pick", ensemble->plan.pick, "pool_pages",
        (json_int_t)ensemble->pool->count, "offset_step", (json_int_t)ensemble->plan.offset_step);
}

/* Events that are missing for the same reason share an entry. */
static void add_lack(json_t *lacks, const char *event, size_t length, const char *why)
{
    json_t *lack = NULL;
    for (size_t i = 0; i < json_array_size(lacks); i++)
        if (strcmp(sf_json_text_at(json_array_get(lacks, i), "why"), why) == 0)
            lack = json_array_get(lacks, i);
    if (!lack) {
        lack = json_pack("{s[] so}", "events", "why", sf_json_text(why));
        if (json_array_append_new(lacks, lack) != 0)
            return;
    }
    json_array_append_new(json_object_get(lack, "events"), json_stringn(event, length));
}

static json_t *describe_lacks(const struct session *session)
{
    const struct sf_event_set *set = &session->events;
    json_t *lacks = json_array();
    for (size_t i = 0; i < set->omissions.count; i++) {
        const char *omission = set->omissions.items[i], *colon = strstr(omission, ": ");
        add_lack(lacks, omission, colon ? (size_t)(colon - omission) : 0,
                 colon ? colon + 2 : omission);
    }
    for (size_t i = 0; i < set->count; i++) {
        struct sf_error cause = session->refusal;
        if (sf_platform_need(session->platform, set->events[i].unit, &cause) != SF_OK ||
            !session->counters)
            add_lack(lacks, set->events[i].name, strlen(set->events[i].name), cause.message);
    }
    return lacks;
}

static json_t *describe_unconfirmed(const struct sf_event_set *set)
{
    json_t *names = json_array();
    for (size_t i = 0; i < set->count; i++)
        if (set->events[i].unconfirmed)
            json_array_append_new(names, sf_json_text(set->events[i].name));
    return names;
}

json_t *describe_setup(const struct session *session)
{
    const struct sf_platform *platform = session->platform;
    const struct sf_description *is = &platform->machine->is;
    return json_pack("{sb s{so so so so} so so so so s[] so*}", "simulated", is->simulated,
                     "machine", "spec", sf_json_text(is->spec), "identity",
                     sf_json_text(is->processor.identity), "name", sf_json_text(is->processor.name),
                     "generation", sf_json_text(platform->generation_name), "access",
                     sf_json_text(session->counters ? sf_access_name(platform->access) : NULL),
                     "run", describe_settings(session), "not_counted", describe_lacks(session),
                     "unconfirmed", describe_unconfirmed(&session->events), "trials", "before",
                     session->ensemble.plan.pick ? json_array() : NULL);
}

static double tsc_hz(const struct sf_trial *trial)
{
    const struct sf_snapshot *first = &trial->legs[0].before;
    const struct sf_snapshot *last = &trial->legs[trial->leg_count - 1].after;
    return (double)(last->tsc - first->tsc) / (double)(last->ns - first->ns) * 1e9;
}

/* Utilisation is the share of the time not halted, when reference cycles tick with the TSC. */
static json_t *describe_cores(const struct session *session, const struct sf_trial *trial, int cpu)
{
    const struct sf_counters *counters = session->counters;
    struct sf_tally tally = { .tsc_hz = tsc_hz(trial) };
    double cpus = 0;
    for (size_t c = 0; counters && c < counters->column_count; c++) {
        const struct sf_column *column = &counters->columns[c];
        if (isnan(trial->counts[c]) || counters->readers[column->reader].socket_wide ||
            (cpu != EVERY_CPU && column->box != cpu))
            continue;
        sf_tally_add(&tally, column->event->role, (uint64_t)trial->counts[c], 0,
                     (uint64_t)(trial->reader_seconds[column->reader] * 1e9));
        cpus += column->event->role == SF_ROLE_REF_CYCLES;
    }
    double unhalted = cpus > 0 ? tally.per_second[SF_ROLE_REF_CYCLES] / cpus : NAN;
    return json_pack("{so so so}", "utilisation", sf_json_real(unhalted / tally.tsc_hz), "ghz",
                     sf_json_real(sf_figure(&tally, SF_FIGURE_GHZ)), "ipc",
                     sf_json_real(sf_figure(&tally, SF_FIGURE_IPC)));
}

static json_t *describe_threads(const struct session *session, const struct sf_trial *trial)
{
    json_t *threads = json_array();
    for (size_t t = 0; t < session->workload.threads; t++) {
        int cpu = session->workload.cpus[t];
        json_t *thread =
            json_pack("{si so}", "cpu", cpu, "seconds", sf_json_real(trial->thread_seconds[t]));
        json_object_update_new(thread, describe_cores(session, trial, cpu));
        json_array_append_new(threads, thread);
    }
    return threads;
}

static json_t *member(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *amount_value(const struct sf_column *column, double amount)
{
    return column->scale > 0 ? sf_json_real(amount) : count_value(amount);
}

/* Fills counts[unit][box][event] and sums[unit][event]. */
static void describe_counts(const struct sf_counters *counters, const struct sf_trial *trial,
                            json_t *counts, json_t *sums)
{
    for (size_t c = 0; counters && c < counters->column_count; c++) {
        const struct sf_column *column = &counters->columns[c];
        const char *unit = sf_unit_name(column->event->unit);
        char key[sizeof column->event->name + 16];
        snprintf(key, sizeof key, "%d", column->box);
        json_t *box = member(member(counts, unit), key), *sum = member(sums, unit);

        /* One event may be counted twice, as for user and for kernel mode. */
        snprintf(key, sizeof key, "%s", column->event->name);
        for (int nth = 2; json_object_get(box, key); nth++)
            snprintf(key, sizeof key, "%s#%d", column->event->name, nth);
        double amount = trial->counts[c] * (column->scale > 0 ? column->scale : 1);
        double so_far = json_object_get(sum, key) ? number_at(sum, key) : 0;
        json_object_set_new(box, key, amount_value(column, amount));
        json_object_set_new(sum, key, amount_value(column, so_far + amount));
    }
}

static json_t *describe_cha_evictions(const struct sf_counters *counters,
                                      const struct sf_trial *trial)
{
    json_t *list = NULL;
    for (size_t c = 0; counters && c < counters->column_count; c++) {
        if (counters->columns[c].event->role != SF_ROLE_SF_EVICTIONS)
            continue;
        size_t box = (size_t)counters->columns[c].box;
        list = list ? list : json_array();
        if (box < json_array_size(list))
            json_array_set_new(
                list, box, count_value(as_number(json_array_get(list, box)) + trial->counts[c]));
        else
            json_array_append_new(list, count_value(trial->counts[c]));
    }
    return list ? list : json_null();
}

static json_t *describe_lines_per_slice(struct session *session, const struct sf_result *result)
{
    if (!session->slices || !result->array.pages || result->trial.flags & SF_FLAG_MOVED)
        return json_null();
    sf_conflicts_clear(&session->tally);
    sf_conflicts_add_array(&session->tally, &result->array);
    if (session->tally.unknown_lines > 0)
        return json_null();
    json_t *lines = json_array();
    for (unsigned slice = 0; slice < session->tally.slice_count; slice++)
        json_array_append_new(lines, json_integer(session->tally.lines[slice]));
    return lines;
}

static json_t *describe_figures(const struct session *session, const struct sf_result *result)
{
    const struct sf_trial *trial = &result->trial;
    bool audible = trial->flags & SF_FLAG_DISTURBED || (sf_bystanders_audible(session->counters) &&
                                                        !(trial->flags & SF_FLAGS_VOIDING_COUNTS));
    json_t *figures = json_pack(
        "{sI sb sI so so so so so so so*}", "index", (json_int_t)result->index, "picked",
        result->picked, "offset", (json_int_t)result->array.offset, "seconds",
        sf_json_real(trial->seconds), "gb_per_s", sf_json_real(trial->gb_per_s), "sf_eviction_rate",
        sf_json_real(trial->eviction_rate), "l2_miss_rate", sf_json_real(trial->l2_miss_rate),
        "flags", flags_value(trial->flags), "disturbed",
        audible ? json_boolean(trial->flags & SF_FLAG_DISTURBED) : json_null(), "picking_seconds",
        result->picked ? sf_json_real(result->picking_seconds) : NULL);
    json_object_update_new(figures, describe_cores(session, trial, EVERY_CPU));
    return figures;
}

json_t *describe_trial(struct session *session, const struct sf_result *result, bool every_box)
{
    const struct sf_trial *trial = &result->trial;
    json_t *counts = json_object(), *sums = json_object(), *seconds = json_array();
    describe_counts(session->counters, trial, counts, sums);
    for (size_t t = 0; t < session->workload.threads; t++)
        json_array_append_new(seconds, sf_json_real(trial->thread_seconds[t]));

    json_t *details = json_pack(
        "{so so so so so so* sO*}", "pages",
        sf_json_addresses(result->array.pages, sf_array_page_count(&result->array)),
        "thread_seconds", seconds, "cha_evictions",
        describe_cha_evictions(session->counters, trial), "lines_per_slice",
        describe_lines_per_slice(session, result), "sums", sums, "threads",
        every_box ? describe_threads(session, trial) : NULL, "counts", every_box ? counts : NULL);
    json_decref(counts);
    json_t *whole = describe_figures(session, result);
    if (json_object_update_new(whole, details) == 0)
        return whole;
    json_decref(whole);
    return NULL;
}
