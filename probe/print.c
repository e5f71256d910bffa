/* A snapshot as tables for people. */
#include "probe/snapshot.h"

#include <inttypes.h>
#include <math.h>

#include "report/table.h"

static void time_cell(struct sf_table *table, double seconds)
{
    static const char *const units[] = { "s ", "ms", "us", "ns" };
    size_t unit = 0;
    for (; seconds < 1 && unit + 1 < SF_COUNT(units); unit++)
        seconds *= 1000;
    if (isnan(seconds))
        sf_table_cell(table, "-");
    else
        sf_table_cell(table, "%.*f %s", seconds < 10 ? 2 : seconds < 100, seconds, units[unit]);
}

static void probe_row(struct sf_table *table, const struct sf_probe_row *row,
                      const struct sf_probe_figures *figures)
{
    sf_table_cell(table, "%s", row->probe->name);
    sf_table_cell(table, "%" PRIu64, figures->calls);
    time_cell(table, figures->total);
    time_cell(table, figures->self);
    time_cell(table, figures->best);
    time_cell(table, figures->mean);
    time_cell(table, figures->worst);
    sf_table_real(table, figures->calls_per_s, figures->calls_per_s < 100 ? 2 : 0);
    sf_table_real(table, 100 * figures->share, 1);
    sf_table_cell(table, "%" PRIu64, row->open);
}

static void summary_row(struct sf_table *table, const char *title, double seconds, double elapsed)
{
    sf_table_cell(table, "%s", title);
    sf_table_cell(table, "-");
    time_cell(table, seconds);
    for (int column = 0; column < 5; column++)
        sf_table_cell(table, "-");
    sf_table_real(table, 100 * seconds / elapsed, 1);
    sf_table_cell(table, "-");
}

static enum sf_status print_window(struct sf_probe_snapshot *snapshot, enum sf_probe_window window,
                                   FILE *out, struct sf_error *err)
{
    struct sf_probe_figures outside = sf_snapshot_figures(snapshot, &snapshot->outside, window);
    fprintf(out, "Probes %s %s: %.3f s, %" PRIu64 " thread%s, %s clock, %.0f ns a call\n",
            window == SF_SINCE_START ? "since the" : "over the last", sf_window_name(window),
            outside.elapsed, snapshot->threads, snapshot->threads == 1 ? "" : "s", snapshot->clock,
            snapshot->pair_seconds * 1e9);

    struct sf_table *table = sf_table_new("<probe|calls|total|self|best|mean|worst|calls/s|%|open");
    sf_snapshot_sort(snapshot, window);
    for (size_t i = 0; i < snapshot->row_count; i++) {
        struct sf_probe_figures figures = sf_snapshot_figures(snapshot, &snapshot->rows[i], window);
        if (figures.calls || snapshot->rows[i].open)
            probe_row(table, &snapshot->rows[i], &figures);
    }
    summary_row(table, "(unaccounted)", outside.total, outside.elapsed);
    summary_row(table, "(probe overhead)", sf_snapshot_overhead(snapshot, window), outside.elapsed);
    return sf_table_print(table, out, err);
}

static enum sf_status print_events(struct sf_probe_snapshot *snapshot, FILE *out,
                                   struct sf_error *err)
{
    fprintf(out, "\nEvents since the start%s\n",
            sf_snapshot_simulated(snapshot) ? " (simulated)" : "");
    struct sf_table *table = sf_table_new("<probe|<event|<of|count");
    sf_snapshot_sort(snapshot, SF_SINCE_START);
    for (size_t i = 0; i < snapshot->row_count; i++) {
        for (size_t event = 0; event < snapshot->counting->event_count; event++) {
            bool own = sf_counting_scope(snapshot->counting, event) == SF_SCOPE_THREAD;
            uint64_t count;
            sf_table_cell(table, "%s", snapshot->rows[i].probe->name);
            sf_table_cell(table, "%s", snapshot->counting->events[event].name);
            sf_table_cell(table, "%s", own ? "thread" : "socket-wide");
            if (sf_snapshot_event(snapshot, &snapshot->rows[i], event, &count))
                sf_table_cell(table, "%" PRIu64, count);
            else
                sf_table_cell(table, "-");
        }
    }
    return sf_table_print(table, out, err);
}

static enum sf_status print_problems(const struct sf_probe_snapshot *snapshot, FILE *out,
                                     struct sf_error *err)
{
    json_t *problems = sf_snapshot_problems(snapshot);
    enum sf_status status = problems ? SF_OK : sf_fail_memory(err);
    if (json_array_size(problems)) {
        struct sf_table *table = sf_table_new("<Problems");
        for (size_t i = 0; i < json_array_size(problems); i++)
            sf_table_cell(table, "%s", json_string_value(json_array_get(problems, i)));
        fputc('\n', out);
        status = sf_table_print(table, out, err);
    }
    json_decref(problems);
    return status;
}

enum sf_status sf_snapshot_print(struct sf_probe_snapshot *snapshot, enum sf_probe_window window,
                                 FILE *out, struct sf_error *err)
{
    bool every = window == SF_EVERY_WINDOW;
    SF_TRY(print_window(snapshot, every ? SF_SINCE_START : window, out, err));
    for (enum sf_probe_window next = SF_LAST_1S; every && next <= SF_LAST_24H; next++) {
        fputc('\n', out);
        SF_TRY(print_window(snapshot, next, out, err));
    }
    if (sf_snapshot_event_count(snapshot))
        SF_TRY(print_events(snapshot, out, err));
    return print_problems(snapshot, out, err);
}
