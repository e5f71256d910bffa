#include "tools/sfstat/recorder.h"

#include <stdlib.h>

#include "counters/record.h"
#include "report/json.h"
#include "tools/cli/tool.h"
#include "tools/sfstat/outcome.h"

enum sf_status recorder_open(struct recorder *recorder, const struct sf_platform *platform,
                             const struct selection *selection, const struct options *options,
                             struct sf_error *err)
{
    *recorder = (struct recorder){
        .printer = { .options = options, .selection = selection, .platform = platform },
        .format = options->csv ? format_csv : format_table,
    };
    if (cli.json)
        recorder->format = format_json;
    return cli.dump.path ? sf_dump_open(&cli.dump, &recorder->dump, err) : SF_OK;
}

static json_t *list_of(const char *const *words, size_t count)
{
    json_t *list = words ? json_array() : json_null();
    for (size_t i = 0; words && i < count && words[i]; i++)
        json_array_append_new(list, words[i][0] ? sf_json_text(words[i]) : json_string(""));
    return list;
}

static enum sf_status write_header(struct recorder *recorder, struct sf_error *err)
{
    const struct options *options = recorder->printer.options;
    const struct selection *selection = recorder->printer.selection;
    json_t *omitted = json_array();
    for (const struct sf_event_set *set = selection->sets;
         set < selection->sets + selection->set_count; set++)
        for (size_t i = 0; i < set->omissions.count; i++)
            json_array_append_new(omitted, sf_json_text(set->omissions.items[i]));

    json_t *header = sf_record_header(recorder->printer.platform, recorder->counters);
    json_t *run =
        json_pack("{so so so so so so}", "interval_ns", sf_json_nonzero(options->interval_ns),
                  "period_ns", sf_json_nonzero(options->period_ns), "sets",
                  list_of(selection->texts, selection->set_count), "omitted", omitted, "command",
                  list_of((const char *const *)options->command, SIZE_MAX), "repeat",
                  sf_json_nonzero(options->repeat));
    if (json_object_set_new(header, "run", run) != 0) {
        json_decref(header);
        return sf_fail_memory(err);
    }
    SF_TRY(sf_dump_header(recorder->dump, header, err));
    recorder->dump_has_header = true;
    return SF_OK;
}

static enum sf_status prepare(struct recorder *recorder, struct sf_error *err)
{
    const struct options *options = recorder->printer.options;
    const struct sf_event_set *sets = recorder->printer.selection->sets;
    const struct sf_counters *counters = recorder->counters;
    const enum level asked = options->per_socket ? LEVEL_SOCKET : LEVEL_BOX;
    struct view_shape totals = { LEVEL_MACHINE, LEVEL_SOCKET, .grand_totals = true };
    if (options->per_socket || options->per_cpu)
        totals.cpus = totals.uncore = asked;

    recorder->reader_count = counters->reader_count;
    const char *dump = recorder->dump ? sf_dump_path(recorder->dump) : NULL;
    SF_TRY(sink_open(&recorder->sink, options->results, cli.dump.overwrite, dump, err));
    SF_TRY(ledger_open(&recorder->ledger, counters->column_count, err));
    SF_TRY(view_open(&recorder->ticks, counters, sets, (struct view_shape){ asked, asked, false },
                     err));
    SF_TRY(view_open(&recorder->totals, counters, sets, totals, err));
    recorder->present = calloc(counters->column_count, sizeof *recorder->present);
    if (!recorder->present)
        return sf_fail_memory(err);
    return recorder->dump ? write_header(recorder, err) : SF_OK;
}

enum sf_status recorder_begin_run(struct recorder *recorder, const struct sf_counters *counters,
                                  struct sf_error *err)
{
    recorder->counters = counters;
    recorder->run_is_open = false;
    if (recorder->runs++ == 0)
        return prepare(recorder, err);
    if (counters->column_count != recorder->ledger.column_count)
        return sf_fail(err, SF_DISTURBED, "the counters within reach changed between two runs");
    ledger_clear(&recorder->ledger, SPAN_RUN);
    return SF_OK;
}

static json_t *dump_extras(const struct reading *reading, json_t *trial, unsigned flags)
{
    if (reading->kind != READING_POLL && !trial && !flags)
        return NULL;
    json_t *names = flags ? json_array() : NULL;
    for (const char *name; (name = flag_take(&flags));)
        json_array_append_new(names, json_string(name));
    return json_pack("{so* so* sO*}", "poll", reading->kind == READING_POLL ? json_true() : NULL,
                     "flags", names, "trial", trial);
}

static enum sf_status dump_reading(struct recorder *recorder, const struct reading *reading,
                                   struct occasion occasion, unsigned flags, struct sf_error *err)
{
    const struct sf_counters *counters = recorder->counters;
    for (size_t i = 0; i < counters->column_count; i++)
        recorder->present[i] = counters->columns[i].set == reading->set;
    const struct sf_dump_sample sample = {
        .ns = reading->ns[reading->earliest],
        .tsc = reading->tsc[reading->earliest],
        .opens = reading->kind == READING_OPENS,
        .end = occasion.end,
        .extra = dump_extras(reading, occasion.trial, flags),
        .read_ns = reading->ns,
        .reader_count = counters->reader_count,
        .values = reading->values,
        .present = recorder->present,
        .value_count = counters->column_count,
    };
    enum sf_status status = sf_dump_sample(recorder->dump, &sample, err);
    json_decref(sample.extra);
    recorder->dump_has_end = occasion.end && status == SF_OK;
    return status;
}

static enum sf_status print(struct recorder *recorder, struct statement statement,
                            struct sf_error *err)
{
    statement.view = statement.span == SPAN_TICK ? &recorder->ticks : &recorder->totals;
    statement.amounts = recorder->ledger.spans[statement.span];
    statement.run = recorder->runs - 1;
    statement.origin_ns = recorder->origin_ns;
    statement.time_ns = recorder->latest_ns - recorder->origin_ns;
    recorder->format(&recorder->printer, &statement);
    return sink_write(&recorder->sink, &recorder->printer.text, err);
}

static enum sf_status print_run(struct recorder *recorder, json_t *trial, struct sf_error *err)
{
    json_t *details = json_pack("{sO sO}", "seconds", json_object_get(trial, "seconds"),
                                "exit_status", json_object_get(trial, "exit_status"));
    const uint64_t ns = recorder->latest_ns - recorder->run_start_ns;
    enum sf_status status =
        print(recorder, (struct statement){ SPAN_RUN, .enabled_ns = ns, .details = details }, err);
    json_decref(details);
    return status;
}

static void keep_time(struct recorder *recorder, uint64_t ns)
{
    if (recorder->run_is_open) {
        recorder->enabled_ns += ns - recorder->latest_ns;
    } else {
        recorder->run_start_ns = ns;
        recorder->origin_ns = recorder->runs == 1 ? ns : recorder->origin_ns;
    }
    recorder->run_is_open = true;
    recorder->latest_ns = ns;
}

enum sf_status recorder_take(struct recorder *recorder, const struct reading *reading,
                             struct occasion occasion, struct sf_error *err)
{
    const struct options *options = recorder->printer.options;
    const unsigned flags = ledger_enter(&recorder->ledger, recorder->counters, reading);
    keep_time(recorder, reading->ns[reading->earliest]);
    if (recorder->dump)
        SF_TRY(dump_reading(recorder, reading, occasion, flags, err));
    if (reading->kind != READING_TICK)
        return SF_OK;

    if (options->interval_ns)
        SF_TRY(print(recorder, (struct statement){ SPAN_TICK, .set = reading->set }, err));
    ledger_clear(&recorder->ledger, SPAN_TICK);
    return occasion.trial && options->repeat > 1 ? print_run(recorder, occasion.trial, err) : SF_OK;
}

static enum sf_status print_total(struct recorder *recorder, const char *end, struct sf_error *err)
{
    const struct sf_platform *platform = recorder->printer.platform;
    const struct selection *selection = recorder->printer.selection;
    json_t *details = json_pack("{ss so ss so sI}", "end", end, "identity",
                                sf_json_text(platform->machine->is.processor.identity), "access",
                                sf_access_name(platform->access), "sets",
                                list_of(selection->texts, selection->set_count), "register_reads",
                                (json_int_t)platform->machine->register_reads);
    const struct statement total = { SPAN_TOTAL, .enabled_ns = recorder->enabled_ns,
                                     .details = details };
    enum sf_status status = print(recorder, total, err);
    json_decref(details);
    return status;
}

static enum sf_status end_dump(struct recorder *recorder, const char *end, struct sf_error *err)
{
    struct sf_machine *machine = recorder->printer.platform->machine;
    uint64_t *read_ns = calloc(recorder->reader_count, sizeof *read_ns);
    if (!read_ns)
        return sf_fail_memory(err);
    const struct sf_dump_sample nothing = { .ns = sf_machine_now_ns(machine),
                                            .tsc = sf_machine_now_tsc(machine),
                                            .end = end,
                                            .read_ns = read_ns,
                                            .reader_count = recorder->reader_count,
                                            .value_count = recorder->ledger.column_count };
    for (size_t i = 0; i < recorder->reader_count; i++)
        read_ns[i] = nothing.ns;
    enum sf_status status = sf_dump_sample(recorder->dump, &nothing, err);
    free(read_ns);
    return status;
}

enum sf_status recorder_close(struct recorder *recorder, const char *end, struct sf_error *err)
{
    struct outcome outcome = { SF_OK, err };
    if (recorder->enabled_ns > 0 && !recorder->sink.broken)
        outcome_add(&outcome, print_total(recorder, end, outcome.err));
    if (recorder->dump_has_header && !recorder->dump_has_end)
        outcome_add(&outcome, end_dump(recorder, end, outcome.err));
    outcome_add(&outcome, sf_dump_close(recorder->dump, outcome.err));
    outcome_add(&outcome, sink_close(&recorder->sink, outcome.err));

    ledger_close(&recorder->ledger);
    view_close(&recorder->ticks);
    view_close(&recorder->totals);
    sf_text_free(&recorder->printer.text);
    free(recorder->present);
    return outcome.status;
}
