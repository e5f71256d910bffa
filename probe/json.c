/* A snapshot as JSON (docs/probes.md). */
#include "probe/snapshot.h"

#include <unistd.h>

#include "report/json.h"

static json_t *events_of(const struct sf_probe_snapshot *snapshot, const struct sf_probe_row *row)
{
    json_t *events = json_array();
    for (size_t i = 0; i < sf_snapshot_event_count(snapshot); i++) {
        enum sf_scope scope = sf_counting_scope(snapshot->counting, i);
        uint64_t count;
        bool counted = sf_snapshot_event(snapshot, row, i, &count);
        json_array_append_new(events,
                              json_pack("{s:o, s:b, s:o, s:I}", "event",
                                        sf_json_text(snapshot->counting->events[i].name),
                                        "socket_wide", scope == SF_SCOPE_SOCKET, "count",
                                        counted ? json_integer((json_int_t)count) : json_null(),
                                        "calls", (json_int_t)row->probe->counts.counted[scope]));
    }
    return events;
}

static json_t *probe_json(const struct sf_probe_snapshot *snapshot, const struct sf_probe_row *row,
                          enum sf_probe_window window)
{
    struct sf_probe_figures figures = sf_snapshot_figures(snapshot, row, window);
    json_t *probe = json_pack("{s:o, s:I, s:I}", "name", sf_row_name(row), "calls",
                              (json_int_t)figures.calls, "open", (json_int_t)row->open);
    json_object_set_new(probe, "total_s", sf_json_real(figures.total));
    json_object_set_new(probe, "self_s", sf_json_real(figures.self));
    json_object_set_new(probe, "best_s", sf_json_real(figures.best));
    json_object_set_new(probe, "mean_s", sf_json_real(figures.mean));
    json_object_set_new(probe, "worst_s", sf_json_real(figures.worst));
    json_object_set_new(probe, "calls_per_s", sf_json_real(figures.calls_per_s));
    json_object_set_new(probe, "share", sf_json_real(figures.share));
    if (window == SF_SINCE_START && sf_snapshot_event_count(snapshot))
        json_object_set_new(probe, "events", events_of(snapshot, row));
    return probe;
}

static json_t *window_json(struct sf_probe_snapshot *snapshot, enum sf_probe_window window)
{
    json_t *probes = json_array();
    sf_snapshot_sort(snapshot, window);
    for (size_t i = 0; i < snapshot->row_count; i++)
        json_array_append_new(probes, probe_json(snapshot, &snapshot->rows[i], window));
    struct sf_probe_figures outside = sf_snapshot_figures(snapshot, &snapshot->outside, window);
    return json_pack("{s:f, s:f, s:o, s:o}", "elapsed_s", outside.elapsed, "unaccounted_s",
                     outside.total, "overhead_s",
                     sf_json_real(sf_snapshot_overhead(snapshot, window)), "probes", probes);
}

json_t *sf_snapshot_json(struct sf_probe_snapshot *snapshot, enum sf_probe_window window)
{
    json_t *windows = json_object();
    for (enum sf_probe_window each = 0; each <= SF_LAST_24H; each++)
        if (window == each || window == SF_EVERY_WINDOW)
            json_object_set_new(windows, sf_window_name(each), window_json(snapshot, each));
    return json_pack("{s:b, s:i, s:s, s:I, s:o, s:o, s:o}", "simulated",
                     sf_snapshot_simulated(snapshot), "pid", (int)getpid(), "clock",
                     snapshot->clock, "threads", (json_int_t)snapshot->threads, "pair_s",
                     sf_json_real(snapshot->pair_seconds), "windows", windows, "problems",
                     sf_snapshot_problems(snapshot));
}
