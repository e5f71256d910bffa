/* sftest explain: a dump and the slice maps in, the cause of each slow trial out. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/caller.h"
#include "base/interrupt.h"
#include "mapping/slices.h"
#include "report/json.h"
#include "snoop/statistics.h"
#include "tools/cli/tool.h"
#include "tools/sftest/commands.h"
#include "tools/sftest/explanation.h"
#include "tools/sftest/members.h"

#define NO_TRIAL UINT64_MAX

static struct {
    const char *dir, *hash;
    uint64_t trial, sets, ways;
    bool verbose;
} given = { .trial = NO_TRIAL };

static const struct cli_option options[] = {
    { "dir", 0, "DIR", "the map store", cli_text, .target = &given.dir },
    { "hash", 0, "TABLE", "take the slices from a published table pair instead", cli_text,
      .target = &given.hash },
    { "trial", 0, "N", "look into this trial, not the one with the most evictions", cli_number,
      &given.trial, .max = INT64_MAX },
    { "verbose", 'v', NULL, "look into every trial, and cut no list short", cli_flag,
      .target = &given.verbose },
    { "sets", 0, "N", "sets of each slice's filter in the model", cli_number, &given.sets, .min = 1,
      .max = 1 << 16 },
    { "ways", 0, "N", "ways of each set in the model", cli_number, &given.ways, .min = 1,
      .max = 1024 },
    { .more = cli_common_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sftest explain [OPTION]... DUMP\n"
             "Says whether the snoop filter made the slow trials slow, which of its sets were\n"
             "overfull and which pages collide. DUMP comes from 'sftest -o' or from\n"
             "'sfstat -c evictions --repeat N --pages -o DUMP -- COMMAND'; - is standard input.",
    .options = options,
    .footer = "It needs no privilege and no hardware: the dump names its machine.",
    .min_operands = 1,
    .max_operands = 1,
};

struct inquiry {
    struct sf_recording recording;
    struct sf_verdict verdict;
    struct sf_slices *slices;
    struct sf_conflicts conflicts; /* has lines only if there is a model */
    struct sf_error no_model;      /* otherwise, why not */
    json_t *explanation;
};

static enum sf_status read_dump(const char *path, struct sf_recording *recording,
                                struct sf_error *err)
{
    if (strcmp(path, "-") == 0)
        return sf_recording_read(stdin, "standard input", recording, err);
    sf_caller_enter();
    FILE *file = fopen(path, "re");
    int cause = errno;
    sf_caller_leave();
    if (!file)
        return sf_fail(err, SF_INVALID, "cannot open %s: %s", path, strerror(cause));
    enum sf_status status = sf_recording_read(file, path, recording, err);
    fclose(file);
    return status;
}

/* The store checks that its maps are this machine's; of a table we can check only this much. */
static enum sf_status open_table(struct inquiry *inquiry, struct sf_error *err)
{
    SF_TRY(sf_slices_open_table(given.hash, &inquiry->slices, err));
    const json_t *machine = json_object_get(inquiry->recording.header, "machine");
    double slices = number_at(json_array_get(json_object_get(machine, "sockets"), 0), "slices");
    if (slices > 0 && slices != sf_slices_count(inquiry->slices))
        return sf_fail(err, SF_INVALID, "%s is for %u slices, but the dump's machine has %.0f",
                       given.hash, sf_slices_count(inquiry->slices), slices);
    if (sf_slices_simulated(inquiry->slices) && !inquiry->recording.simulated)
        return sf_fail(err, SF_INVALID, "%s comes from a simulated machine, and the dump does not",
                       given.hash);
    return SF_OK;
}

/* The verdict needs no model, so the lack of one is told and not fatal. */
static enum sf_status open_model(struct inquiry *inquiry, struct sf_error *err)
{
    struct sf_filter_model model;
    sf_filter_model_for(inquiry->recording.generation, &model);
    model.sets = given.sets ? (unsigned)given.sets : model.sets;
    model.ways = given.ways ? (unsigned)given.ways : model.ways;
    if (given.hash)
        SF_TRY(open_table(inquiry, err));
    if (!model.sets || !model.ways) {
        sf_error_set(&inquiry->no_model, SF_UNAVAILABLE,
                     "this processor has no snoop filter that sfkit knows of");
        return SF_OK;
    }
    if (!given.hash && sf_slices_open_for_dump(inquiry->recording.header, given.dir,
                                               &inquiry->slices, &inquiry->no_model) != SF_OK)
        return SF_OK;
    return sf_conflicts_init(&inquiry->conflicts, model, inquiry->slices, err);
}

static json_t *describe_measured(const struct sf_verdict *verdict, const struct sf_run *run)
{
    json_t *chas = run->cha_count ? json_array() : json_null();
    for (size_t box = 0; box < run->cha_count; box++)
        json_array_append_new(chas, count_value(run->cha_evictions[box]));
    enum sf_cause cause = sf_verdict_cause(verdict, run);
    return json_pack(
        "{sI sb sb so sb ss si so so so so so}", "index", (json_int_t)run->index, "picked",
        run->picked, "failed", run->failed, "flags", flags_value(run->figures.flags), "slow",
        cause != SF_CAUSE_NONE, "cause", sf_cause_name(cause), "socket", run->socket, "seconds",
        sf_json_real(run->figures.seconds), "gb_per_s", sf_json_real(run->figures.gb_per_s),
        "sf_evictions", count_value(run->figures.evictions), "sf_eviction_rate",
        sf_json_real(run->figures.eviction_rate), "cha_evictions", chas);
}

static enum sf_status add_prediction(struct inquiry *inquiry, const struct sf_run *run,
                                     json_t *trial, struct sf_error *err)
{
    const char *why = inquiry->conflicts.lines
                          ? why_no_prediction(&inquiry->recording, run, &inquiry->conflicts)
                          : inquiry->no_model.message;
    json_t *prediction = why ? json_null() : predict(run, &inquiry->conflicts);
    if (json_object_set_new(trial, "predicted", prediction) != 0 ||
        (why && json_object_set_new(trial, "not_predicted", sf_json_text(why)) != 0))
        return sf_fail_memory(err);
    if (why)
        return SF_OK;
    if (sf_json_true_at(trial, "examined"))
        return add_collisions(prediction, run, &inquiry->conflicts, err);
    json_object_del(prediction, "chas");
    return SF_OK;
}

/* The one with the most evictions, or where none are counted the slowest. */
static const struct sf_run *worst_run(const struct sf_recording *recording)
{
    const struct sf_run *worst = recording->runs;
    for (const struct sf_run *run = worst; run < recording->runs + recording->run_count; run++) {
        double these = fmax(run->figures.evictions, 0), those = fmax(worst->figures.evictions, 0);
        bool worse = these != those ? these > those : run->figures.seconds > worst->figures.seconds;
        if (worst->failed || (worse && !run->failed))
            worst = run;
    }
    return worst;
}

static enum sf_status add_trials(struct inquiry *inquiry, json_t *trials, struct sf_error *err)
{
    const struct sf_recording *recording = &inquiry->recording;
    const struct sf_run *worst = worst_run(recording);
    bool found = false;
    for (size_t i = 0; i < recording->run_count; i++) {
        const struct sf_run *run = &recording->runs[i];
        bool examined =
            given.trial != NO_TRIAL ? run->index == given.trial : given.verbose || run == worst;
        found |= examined;
        json_t *trial = describe_measured(&inquiry->verdict, run);
        if (json_array_append_new(trials, trial) != 0 ||
            json_object_set_new(trial, "examined", json_boolean(examined)) != 0)
            return sf_fail_memory(err);
        SF_TRY(sf_interrupt_check(err));
        SF_TRY(add_prediction(inquiry, run, trial, err));
    }
    return found ? SF_OK : sf_fail(err, SF_INVALID, "the dump has no trial %" PRIu64, given.trial);
}

/* How well the model foretold which trials would evict. */
static json_t *describe_model(const struct inquiry *inquiry, const json_t *trials)
{
    if (!inquiry->conflicts.lines)
        return json_null();
    size_t count = json_array_size(trials);
    double *measured = numbers_at(trials, "sf_evictions"), *predicted = numbers_at(trials, NULL);
    json_t *model = NULL;
    if (measured && predicted) {
        for (size_t i = 0; i < count; i++)
            predicted[i] =
                number_at(json_object_get(json_array_get(trials, i), "predicted"), "caught_share");
        model = json_pack("{si si so}", "sets", inquiry->conflicts.model.sets, "ways",
                          inquiry->conflicts.model.ways, "correlation",
                          sf_json_real(sf_correlation(predicted, measured, count)));
    }
    free(measured);
    free(predicted);
    return model;
}

static json_t *describe_verdict(const struct inquiry *inquiry)
{
    const struct sf_recording *recording = &inquiry->recording;
    const struct sf_verdict *verdict = &inquiry->verdict;
    return json_pack("{sb ss sO? sb sb ss sI sI sI sI so so so s[]}", "simulated",
                     recording->simulated, "kind", recording->of_command ? "sfstat" : "sftest",
                     "machine", json_object_get(recording->header, "machine"), "complete",
                     recording->complete, "unconfirmed", recording->unconfirmed, "cause",
                     sf_cause_name(verdict->cause), "compared", (json_int_t)verdict->compared,
                     "slow", (json_int_t)verdict->slow, "slow_by_snoop_filter",
                     (json_int_t)verdict->by_filter, "slow_by_other", (json_int_t)verdict->by_other,
                     "evicting", count_value(verdict->rated ? (double)verdict->evicting : NAN),
                     "quick_seconds", sf_json_real(verdict->quick_seconds), "correlation",
                     sf_json_real(verdict->correlation), "trials");
}

static enum sf_status explain(struct inquiry *inquiry, const char *path, struct sf_error *err)
{
    SF_TRY(read_dump(path, &inquiry->recording, err));
    SF_TRY(sf_verdict_reach(&inquiry->recording, &inquiry->verdict, err));
    SF_TRY(open_model(inquiry, err));
    json_t *explanation = inquiry->explanation = describe_verdict(inquiry);
    json_t *trials = json_object_get(explanation, "trials");
    SF_TRY(add_trials(inquiry, trials, err));
    if (json_object_set_new(explanation, "model", describe_model(inquiry, trials)) != 0)
        return sf_fail_memory(err);
    if (cli.json)
        return cli_print_json(inquiry->recording.simulated, json_incref(explanation), err);
    return show_explanation(explanation, given.verbose, err);
}

int sftest_explain(int argc, char **argv)
{
    struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    if (given.dir && given.hash)
        cli_misuse("give either --dir or --hash");

    struct inquiry inquiry = { 0 };
    struct sf_error err;
    enum sf_status status = explain(&inquiry, arguments.operands[0], &err);
    json_decref(inquiry.explanation);
    sf_conflicts_free(&inquiry.conflicts);
    if (inquiry.slices)
        sf_slices_close(inquiry.slices);
    sf_recording_free(&inquiry.recording);
    return cli_finish(status, &err);
}
