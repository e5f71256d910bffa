/* A snapshot as a dump (docs/formats.md): one span, from the start until now. */
#include "probe/snapshot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "counters/record.h"
#include "report/dump.h"
#include "report/json.h"

enum { TIMER_COLUMNS = 3, LONGEST_COMMAND_LINE = 1 << 22 };

struct columns {
    json_t *described;
    uint64_t *values, *zeros;
    bool *present;
    size_t count;
};

static uint64_t nanoseconds(double seconds)
{
    return (uint64_t)llround(seconds * 1e9);
}

static json_t *add_column(struct columns *columns, const struct sf_probe_row *row, const char *unit,
                          const char *event, uint64_t value, bool present)
{
    json_t *column =
        json_pack("{s:s, s:o, s:o, s:i, s:i, s:i}", "unit", unit, "probe", sf_row_name(row),
                  "event", sf_json_text(event), "width", 64, "set", 0, "reader", 0);
    json_array_append_new(columns->described, column);
    columns->values[columns->count] = value;
    columns->present[columns->count++] = present;
    return column;
}

static void add_probe(struct columns *columns, const struct sf_probe_snapshot *snapshot,
                      const struct sf_probe_row *row)
{
    struct sf_probe_figures figures = sf_snapshot_figures(snapshot, row, SF_SINCE_START);
    add_column(columns, row, "probe", "calls", figures.calls, true);
    add_column(columns, row, "probe", "total_ns", nanoseconds(figures.total), true);
    add_column(columns, row, "probe", "self_ns", nanoseconds(figures.self), true);
    for (size_t i = 0; i < sf_snapshot_event_count(snapshot); i++) {
        const struct sf_event *event = &snapshot->counting->events[i];
        uint64_t count;
        bool counted = sf_snapshot_event(snapshot, row, i, &count);
        json_t *column =
            add_column(columns, row, sf_unit_name(event->unit), event->name, count, counted);
        bool shared = sf_counting_scope(snapshot->counting, i) == SF_SCOPE_SOCKET;
        json_object_set_new(column, "socket_wide", json_boolean(shared));
    }
}

static enum sf_status describe_machine(const struct sf_counting *counting, json_t **out,
                                       struct sf_error *err)
{
    if (counting && counting->platform) {
        *out = sf_record_header(counting->platform, NULL);
        return SF_OK;
    }
    struct sf_machine *machine;
    struct sf_platform *platform;
    SF_TRY(sf_machine_open(&(struct sf_machine_options){ 0 }, &machine, err));
    enum sf_status status = sf_platform_open(
        machine, &(struct sf_platform_options){ .access = SF_ACCESS_PERF }, &platform, err);
    if (status == SF_OK) {
        *out = sf_record_header(platform, NULL);
        sf_platform_close(platform);
    }
    sf_machine_close(machine);
    return status;
}

static json_t *command_line(void)
{
    char *words;
    size_t length;
    if (sf_file_read("/proc/self/cmdline", LONGEST_COMMAND_LINE, &words, &length, NULL) != SF_OK)
        return json_null();
    json_t *command = json_array();
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        json_array_append_new(command, *word ? sf_json_text(word) : json_string(""));
    free(words);
    return command;
}

static enum sf_status write_header(struct sf_dump *dump, struct sf_probe_snapshot *snapshot,
                                   const struct columns *columns, struct sf_error *err)
{
    json_t *header;
    SF_TRY(describe_machine(snapshot->counting, &header, err));
    json_t *own = json_pack("{s:o, s:[{s:n, s:n, s:b}], s:O, s:o}", "command", command_line(),
                            "readers", "cpu", "socket", "socket_wide", false, "columns",
                            columns->described, "run", sf_snapshot_json(snapshot, SF_EVERY_WINDOW));
    if (json_object_update_new(header, own) == 0 &&
        json_array_size(columns->described) == columns->count)
        return sf_dump_header(dump, header, err);
    json_decref(header);
    return sf_fail_memory(err);
}

static enum sf_status write_samples(struct sf_dump *dump, const struct sf_probe_snapshot *snapshot,
                                    const struct columns *columns, struct sf_error *err)
{
    struct sf_dump_sample sample = {
        .ns = snapshot->began.ns,
        .tsc = (uint64_t)snapshot->began.tsc,
        .opens = true,
        .read_ns = &sample.ns,
        .reader_count = 1,
        .values = columns->zeros,
        .value_count = columns->count,
    };
    SF_TRY(sf_dump_sample(dump, &sample, err));
    sample.ns = snapshot->taken.ns;
    sample.tsc = (uint64_t)snapshot->taken.tsc;
    sample.opens = false;
    sample.end = "complete";
    sample.values = columns->values;
    sample.present = columns->present;
    return sf_dump_sample(dump, &sample, err);
}

static enum sf_status write_dump(struct sf_probe_snapshot *snapshot, struct columns *columns,
                                 const char *path, struct sf_error *err)
{
    sf_snapshot_sort(snapshot, SF_SINCE_START);
    for (size_t i = 0; i < snapshot->row_count; i++)
        add_probe(columns, snapshot, &snapshot->rows[i]);

    struct sf_dump *dump;
    SF_TRY(sf_dump_open(&(struct sf_dump_options){ .path = path, .kind = "probe" }, &dump, err));
    enum sf_status status = write_header(dump, snapshot, columns, err);
    if (status == SF_OK)
        status = write_samples(dump, snapshot, columns, err);
    enum sf_status closed = sf_dump_close(dump, status == SF_OK ? err : NULL);
    return status == SF_OK ? closed : status;
}

enum sf_status sf_snapshot_dump(struct sf_probe_snapshot *snapshot, const char *path,
                                struct sf_error *err)
{
    size_t room = 1 + snapshot->row_count * (TIMER_COLUMNS + sf_snapshot_event_count(snapshot));
    struct columns columns = {
        .described = json_array(),
        .values = calloc(room, sizeof *columns.values),
        .zeros = calloc(room, sizeof *columns.zeros),
        .present = calloc(room, sizeof *columns.present),
    };
    enum sf_status status = columns.described && columns.values && columns.zeros && columns.present
                                ? write_dump(snapshot, &columns, path, err)
                                : sf_fail_memory(err);
    json_decref(columns.described);
    free(columns.values);
    free(columns.zeros);
    free(columns.present);
    return status;
}
