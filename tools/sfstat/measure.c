#include "tools/sfstat/measure.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "report/json.h"
#include "tools/cli/tool.h"
#include "tools/sfstat/child.h"
#include "tools/sfstat/outcome.h"
#include "tools/sfstat/recorder.h"
#include "tools/sfstat/soak.h"

/* For a COMMAND without an interval: how long a set's turn is, among several and alone. */
#define SHORT_TURN_NS (SF_NS_PER_S / 50)
#define ENDLESS_TURN_NS (UINT64_C(1) << 60)

struct measurement {
    struct sf_platform *platform;
    struct selection *selection;
    const struct options *options;
    struct recorder recorder;
    struct soak *soak;
    struct child *child; /* the COMMAND's current run */
    int command_status;
    uint64_t skipped, runs_without_pages;
    struct sf_error disturbance; /* the first */
};

static json_t *describe_trial(struct measurement *m)
{
    const struct child *child = m->child;
    json_t *trial = json_pack("{sI sf si}", "index", (json_int_t)m->recorder.runs - 1, "seconds",
                              (double)child->ns / SF_NS_PER_S, "exit_status", child->exit_status);
    if (child->wants_pages)
        json_object_set_new(trial, "pages",
                            sf_json_addresses(child->pages.physical, child->pages.count));
    m->runs_without_pages += child->wants_pages && child->pages.count == 0;
    return trial;
}

static enum sf_status take_last(struct measurement *m, const struct reading *reading,
                                struct sf_error *err)
{
    struct occasion occasion = { 0 };
    if (m->child) {
        child_finish(m->child);
        occasion.trial = describe_trial(m);
        if (!occasion.trial)
            return sf_fail_memory(err);
    }
    if (sf_interrupt_signal())
        occasion.end = "interrupted";
    else if (m->recorder.runs >= m->options->repeat)
        occasion.end = "complete";
    enum sf_status status = recorder_take(&m->recorder, reading, occasion, err);
    json_decref(occasion.trial);
    return status;
}

static enum sf_status take(void *context, const struct reading *reading, struct sf_error *err)
{
    struct measurement *m = context;
    if (reading->last)
        return take_last(m, reading, err);
    if (m->soak && reading->kind == READING_OPENS)
        soak_spin(m->soak, selection_kernel_only(m->selection, reading->set));
    else if (reading->kind == READING_TICK && m->options->period_ns &&
             reading->set + 1 == m->selection->set_count)
        soak_spin(m->soak, false);

    const bool first = !m->recorder.run_is_open;
    SF_TRY(recorder_take(&m->recorder, reading, (struct occasion){ 0 }, err));
    if (!first || !m->child)
        return SF_OK;
    SF_TRY(sf_interrupt_check(err));
    return child_start(m->child, err);
}

static struct schedule schedule_for(const struct options *options, size_t sets)
{
    const uint64_t silent_turn_ns = sets > 1 ? SHORT_TURN_NS : ENDLESS_TURN_NS;
    return (struct schedule){
        .interval_ns = options->interval_ns ? options->interval_ns : silent_turn_ns,
        .period_ns = options->period_ns,
        .turns = options->count * (options->period_ns ? sets : 1),
        .sets = sets,
    };
}

static void tell_session(const struct sf_counters *counters, bool debug)
{
    const struct sf_platform *platform = counters->platform;
    if (debug || platform->generation != SF_GEN_NONE)
        cli_note("%s%s, %s access", platform->machine->is.simulated ? "simulated " : "",
                 platform->machine->is.processor.identity, sf_access_name(platform->access));
    for (size_t i = 0; debug && i < counters->column_count; i++) {
        const struct sf_column *column = &counters->columns[i];
        cli_note("column %zu: set %zu, %s, socket %d, box %d, counter %d, control %#" PRIx64
                 ", %u bits, read from CPU %d: %s",
                 i, column->set, sf_unit_name(column->event->unit), column->socket, column->box,
                 column->counter, column->control, column->width,
                 counters->readers[column->reader].cpu, column->event->name);
    }
}

static enum sf_status sample(struct measurement *m, struct sf_counters *counters,
                             struct sf_error *err)
{
    if (counters->column_count == 0)
        return sf_fail(err, SF_UNAVAILABLE, "there is nothing to count on these CPUs");
    if (m->recorder.runs == 0)
        tell_session(counters, m->options->debug);
    SF_TRY(recorder_begin_run(&m->recorder, counters, err));

    /* Signals go on to a COMMAND, and it is counted for as long as it lives. */
    struct sampler sampler = { .counters = counters,
                               .schedule = schedule_for(m->options, m->selection->set_count),
                               .stop = m->child ? &m->child->ended : &sf_interrupt_alarm,
                               .open_ended = m->options->count == 0,
                               .take = take,
                               .context = m };
    const uint64_t reads = m->platform->machine->register_reads;
    enum sf_status status = sampler_run(&sampler, err);
    soak_spin(m->soak, false);
    m->skipped += sampler.skipped;
    if (m->disturbance.status == SF_OK)
        m->disturbance = sampler.disturbance;
    if (m->options->debug)
        cli_note("sampling took %" PRIu64 " register reads",
                 m->platform->machine->register_reads - reads);
    return status;
}

static enum sf_status count(struct measurement *m, struct sf_error *err)
{
    struct sf_counters *counters = NULL;
    SF_PROBE_BEGIN("program");
    enum sf_status status = selection_open(m->selection, m->platform,
                                           m->child ? m->child->command.pid : 0, &counters, err);
    SF_PROBE_END("program");
    if (status != SF_OK)
        return status;

    SF_PROBE_BEGIN("sample");
    status = sample(m, counters, err);
    SF_PROBE_END("sample");

    /* A register that would not go back is never hidden behind an earlier failure. */
    SF_PROBE("restore");
    struct sf_error restoring;
    enum sf_status restored = sf_counters_close(counters, status == SF_OK ? err : &restoring);
    if (status != SF_OK && restored != SF_OK)
        cli_note("%s", restoring.message);
    return status == SF_OK ? restored : status;
}

static enum sf_status count_command(struct measurement *m, struct sf_error *err)
{
    struct child child;
    SF_TRY(
        child_prepare(&child, m->platform->machine, m->options->command, m->options->pages, err));
    m->child = &child;
    enum sf_status status = count(m, err);
    child_finish(&child);
    m->child = NULL;
    if (child.start_ns && m->command_status == 0)
        m->command_status = child.exit_status;
    free(child.pages.physical);
    return status;
}

static enum sf_status count_all(struct measurement *m, struct sf_error *err)
{
    const struct selection *selection = m->selection;
    SF_TRY(recorder_open(&m->recorder, m->platform, selection, m->options, err));
    if (m->options->soak)
        SF_TRY(
            soak_open(m->platform->machine, selection->cpus, selection->cpu_count, &m->soak, err));
    if (!m->options->command)
        return count(m, err);
    for (uint64_t run = 0; run < m->options->repeat; run++) {
        SF_TRY(sf_interrupt_check(err));
        SF_TRY(count_command(m, err));
    }
    return SF_OK;
}

/* For a run that did all it was asked to: whether its numbers stand. */
static enum sf_status verdict(const struct measurement *m, struct sf_error *err)
{
    if (m->skipped)
        cli_note("fell behind, and gave up %" PRIu64 " deadlines; no count was lost", m->skipped);
    if (m->runs_without_pages)
        cli_note("%" PRIu64 " runs were not seen to hold a whole 2 MiB page",
                 m->runs_without_pages);
    const struct sf_error *problem =
        m->disturbance.status != SF_OK ? &m->disturbance : &m->recorder.ledger.problem;
    if (problem->status != SF_OK)
        return sf_fail(err, SF_DISTURBED, "the flagged rows cannot be trusted: %s",
                       problem->message);

    /* Ctrl-C is the ordinary end of an endless run, and a COMMAND answers for itself. */
    const int signal = sf_interrupt_signal();
    const bool ordinary = m->options->count == 0 && (signal == SIGINT || signal == SIGTERM);
    return ordinary || m->options->command ? SF_OK : sf_interrupt_check(err);
}

enum sf_status measure(struct sf_platform *platform, struct selection *selection,
                       const struct options *options, int *command_status, struct sf_error *err)
{
    struct measurement m = { .platform = platform, .selection = selection, .options = options };
    struct outcome outcome = { SF_OK, err };
    outcome_add(&outcome, count_all(&m, err));
    soak_close(m.soak);

    const char *end = outcome.status == SF_OK ? "complete" : "failed";
    if (sf_interrupt_signal())
        end = "interrupted";
    outcome_add(&outcome, recorder_close(&m.recorder, end, outcome.err));
    *command_status = m.command_status;
    return outcome.status == SF_OK ? verdict(&m, err) : outcome.status;
}
