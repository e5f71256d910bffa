#include "probe/snapshot.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/order.h"
#include "probe/recorder.h"
#include "report/json.h"

struct sf_probe_row sf_snapshot_row(const struct sf_probe_snapshot *snapshot, uint32_t id)
{
    struct sf_profiler *profiler = snapshot->profiler;
    struct sf_history history;
    struct sf_probe_row row = { .probe = profiler->probes[id] };
    row.open = sf_recorders_gather(profiler, id, snapshot->now, &history);
    for (enum sf_probe_window window = 0; window <= SF_LAST_24H; window++)
        row.tallies[window] = sf_history_read(&history, &profiler->line, window, snapshot->now);
    return row;
}

json_t *sf_row_name(const struct sf_probe_row *row)
{
    return row->probe->name[0] ? sf_json_text(row->probe->name) : json_string("");
}

static bool worth_showing(const struct sf_probe_row *row)
{
    const struct sf_probe_counts *counts = &row->probe->counts;
    return row->tallies[SF_SINCE_START].calls || row->open || counts->unmatched_ends ||
           counts->missing_ends || counts->too_deep;
}

enum sf_status sf_snapshot_take(struct sf_probe_snapshot *snapshot, struct sf_error *err)
{
    struct sf_profiler *profiler = snapshot->profiler;
    pthread_mutex_lock(&profiler->lock);
    uint32_t probe_count = profiler->probe_count;
    snapshot->threads = profiler->threads;
    pthread_mutex_unlock(&profiler->lock);

    snapshot->row_count = 0;
    if (!(snapshot->rows = calloc(probe_count, sizeof *snapshot->rows)))
        return sf_fail_memory(err);
    snapshot->outside = sf_snapshot_row(snapshot, SF_OUTSIDE);
    for (uint32_t id = SF_OVERFLOW; id < probe_count; id++) {
        struct sf_probe_row row = sf_snapshot_row(snapshot, id);
        if (worth_showing(&row))
            snapshot->rows[snapshot->row_count++] = row;
    }
    return SF_OK;
}

void sf_snapshot_free(struct sf_probe_snapshot *snapshot)
{
    free(snapshot->rows);
    snapshot->rows = NULL;
}

static sf_ticks total_of(const struct sf_calls *tally)
{
    return MAX(tally->sum - tally->recursive, 0);
}

static int by_total(const void *left, const void *right, void *context)
{
    const struct sf_probe_row *a = left, *b = right;
    enum sf_probe_window window = *(enum sf_probe_window *)context;
    sf_ticks lead = total_of(&b->tallies[window]) - total_of(&a->tallies[window]);
    return lead ? SF_ORDER(lead, 0) : strcmp(a->probe->name, b->probe->name);
}

void sf_snapshot_sort(struct sf_probe_snapshot *snapshot, enum sf_probe_window window)
{
    qsort_r(snapshot->rows, snapshot->row_count, sizeof *snapshot->rows, by_total, &window);
}

static double seconds(const struct sf_probe_snapshot *snapshot, sf_ticks ticks)
{
    return (double)MAX(ticks, 0) * snapshot->seconds_per_tick;
}

struct sf_probe_figures sf_snapshot_figures(const struct sf_probe_snapshot *snapshot,
                                            const struct sf_probe_row *row,
                                            enum sf_probe_window window)
{
    const struct sf_calls *tally = &row->tallies[window];
    sf_ticks start = sf_window_start(&snapshot->profiler->line, window, snapshot->now);
    double elapsed = seconds(snapshot, snapshot->now - start), calls = (double)tally->calls;
    double total = seconds(snapshot, total_of(tally));
    return (struct sf_probe_figures){
        .calls = (uint64_t)tally->calls,
        .total = total,
        .self = seconds(snapshot, tally->self),
        .best = tally->calls ? seconds(snapshot, tally->best) : NAN,
        .mean = tally->calls ? seconds(snapshot, tally->sum) / calls : NAN,
        .worst = tally->calls ? seconds(snapshot, tally->worst) : NAN,
        .calls_per_s = calls / elapsed,
        .share = total / elapsed,
        .elapsed = elapsed,
    };
}

double sf_snapshot_overhead(const struct sf_probe_snapshot *snapshot, enum sf_probe_window window)
{
    double overhead =
        window == SF_SINCE_START ? seconds(snapshot, snapshot->outside.probe->counts.counting) : 0;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        const struct sf_probe_row *row = &snapshot->rows[i];
        overhead += (double)row->tallies[window].calls * snapshot->pair_seconds;
        if (window == SF_SINCE_START)
            overhead += seconds(snapshot, row->probe->counts.counting);
    }
    return overhead;
}

bool sf_snapshot_event(const struct sf_probe_snapshot *snapshot, const struct sf_probe_row *row,
                       size_t event, uint64_t *count)
{
    const struct sf_probe_counts *counts = &row->probe->counts;
    *count = counts->events[event];
    return counts->counted[sf_counting_scope(snapshot->counting, event)] > 0;
}

size_t sf_snapshot_event_count(const struct sf_probe_snapshot *snapshot)
{
    return snapshot->counting ? snapshot->counting->event_count : 0;
}

bool sf_snapshot_simulated(const struct sf_probe_snapshot *snapshot)
{
    const struct sf_counting *counting = snapshot->counting;
    return counting && counting->machine && counting->machine->is.simulated;
}

static void add_misuse(json_t *problems, const struct sf_probe *probe, uint64_t count,
                       const char *what)
{
    char *text;
    if (count && asprintf(&text, "%s: %" PRIu64 " %s", probe->name, count, what) >= 0) {
        json_array_append_new(problems, sf_json_text(text));
        free(text);
    }
}

json_t *sf_snapshot_problems(const struct sf_probe_snapshot *snapshot)
{
    const struct sf_counting *counting = snapshot->counting;
    json_t *problems = json_array();
    for (size_t i = 0; counting && i < counting->problems.count; i++)
        json_array_append_new(problems, sf_json_text(counting->problems.items[i]));

    for (size_t i = 0; i < snapshot->row_count; i++) {
        const struct sf_probe *probe = snapshot->rows[i].probe;
        const struct sf_probe_counts *counts = &probe->counts;
        add_misuse(problems, probe, counts->unmatched_ends, "ended without a begin");
        add_misuse(problems, probe, counts->missing_ends, "begun and never ended");
        add_misuse(problems, probe, counts->too_deep, "nested too deeply to be timed");
        if (counting && counting->thread_event_count)
            add_misuse(problems, probe, counts->spoiled[SF_SCOPE_THREAD],
                       "left out of the thread's events: the counters were shared or unreadable");
        if (counting && counting->sockets)
            add_misuse(problems, probe, counts->spoiled[SF_SCOPE_SOCKET],
                       "left out of the socket's events: the counters were shared or unreadable");
    }
    return problems;
}
