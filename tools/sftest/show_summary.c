/* The setup and the ensemble as text. */
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "report/table.h"
#include "snoop/statistics.h"
#include "tools/sftest/members.h"
#include "tools/sftest/prose.h"
#include "tools/sftest/quantities.h"
#include "tools/sftest/session.h"

enum { MAX_BINS = 10, BAR_WIDTH = 50 };

static char *format_cpus(char *text, size_t size, const json_t *cpus)
{
    size_t count = json_array_size(cpus);
    int *ids = calloc(count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (int)json_integer_value(json_array_get(cpus, i));
    sf_format_cpu_list(text, size, ids, ids ? count : 0);
    free(ids);
    return text;
}

void show_setup(const json_t *results)
{
    const json_t *machine = json_object_get(results, "machine");
    const json_t *run = json_object_get(results, "run");
    const json_t *lacks = json_object_get(results, "not_counted");
    double threads = number_at(run, "threads");
    char list[1024], size[24];
    if (true_at(results, "simulated"))
        say("Machine: %s, simulated: every figure below comes from a model",
            text_at(machine, "spec"));
    else
        say("Machine: %s (%s)", text_at(machine, "name"), text_at(machine, "identity"));
    say("Threads: %.0f on socket %.0f, CPU%s %s", threads, number_at(run, "socket"),
        plural(threads), format_cpus(list, sizeof list, json_object_get(run, "cpus")));
    say("Work: %s over %s a thread, %.0f times, on %s pages from a pool of %.0f",
        text_at(run, "kernel"), sf_format_size(size, (uint64_t)number_at(run, "bytes_per_thread")),
        number_at(run, "passes"), text_at(run, "page_size"), number_at(run, "pool_pages"));
    if (*text_at(results, "access"))
        say("Counters: %s access", text_at(results, "access"));
    else
        say("Counters: none, so there is only time and bandwidth");
    for (size_t i = 0; i < json_array_size(lacks); i++) {
        const json_t *lack = json_array_get(lacks, i);
        say("Not counted: %s", joined(list, sizeof list, json_object_get(lack, "events")));
        say("  %s", text_at(lack, "why"));
    }
    if (*joined(list, sizeof list, json_object_get(results, "unconfirmed")))
        say("Unconfirmed on this generation: %s; 'sfinfo selftest' checks that", list);
    fflush(stdout);
}

static enum sf_status show_spreads(const json_t *summary, struct sf_error *err)
{
    static const char *const points[] = { "min", "p5", "median", "p95", "max" };
    struct sf_table *table = sf_table_new("<|min|5%|median|95%|max");
    for (const struct quantity *q = quantities; q < quantities + SF_COUNT(quantities); q++) {
        const json_t *spread = json_object_get(summary, q->key);
        if (!json_is_object(spread))
            continue;
        sf_table_cell(table, "%s", q->title);
        for (size_t i = 0; i < SF_COUNT(points); i++)
            sf_table_real(table, q->factor * number_at(spread, points[i]), q->decimals);
    }
    return sf_table_print(table, stdout, err);
}

/* The bandwidths that the histograms span. Before and after share them, so that they compare. */
struct axis {
    double low, high;
};

static void widen(struct axis *axis, const json_t *summary)
{
    const json_t *spread = json_object_get(summary, "gb_per_s");
    axis->low = fmin(axis->low, number_at(spread, "min"));
    axis->high = fmax(axis->high, number_at(spread, "max"));
}

/* No bin is narrower than 1%, which would make a spread out of jitter. */
static enum sf_status show_histogram(const json_t *trials, struct axis axis, struct sf_error *err)
{
    size_t bins[MAX_BINS], tallest = 1;
    size_t bin_count = (size_t)fmax(1, fmin(MAX_BINS, 100 * (1 - axis.low / axis.high)));
    double *values = numbers_at(trials, "gb_per_s");
    if (!values)
        return sf_fail_memory(err);
    sf_histogram(values, json_array_size(trials), axis.low, axis.high, bins, bin_count);
    free(values);
    for (size_t i = 0; i < bin_count; i++)
        tallest = bins[i] > tallest ? bins[i] : tallest;

    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    double step = (axis.high - axis.low) / (double)bin_count;
    struct sf_table *table = sf_table_new("GB/s from|to|trials|<");
    for (size_t i = 0; i < bin_count; i++) {
        sf_table_real(table, axis.low + step * (double)i, 1);
        sf_table_real(table, axis.low + step * (double)(i + 1), 1);
        sf_table_cell(table, "%zu", bins[i]);
        sf_table_cell(table, "%.*s", (int)((bins[i] * BAR_WIDTH + tallest - 1) / tallest), bar);
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static char *format_share(char text[static 64], const json_t *summary, const char *key)
{
    const json_t *share = json_object_get(summary, key);
    snprintf(text, 64, "%.0f of %.0f (%.0f%%)", number_at(share, "count"), number_at(share, "of"),
             100 * number_at(share, "share"));
    return text;
}

static double count_at(const json_t *summary, const char *key)
{
    return number_at(json_object_get(summary, key), "count");
}

static void show_correlations(const json_t *correlations)
{
    static const struct {
        const char *key, *title;
    } pairs[] = {
        { "evictions_time", "evictions and time" },
        { "l2_misses_time", "L2 misses and time" },
        { "evictions_l2_misses", "evictions and L2 misses" },
    };
    size_t shown = 0;
    for (size_t i = 0; i < SF_COUNT(pairs); i++)
        if (!isnan(number_at(correlations, pairs[i].key)))
            printf("%s %s %.2f", shown++ ? "," : "Correlation:", pairs[i].title,
                   number_at(correlations, pairs[i].key));
    if (shown)
        putchar('\n');
}

static void show_shares(const json_t *summary)
{
    char share[64];
    putchar('\n');
    if (!isnan(count_at(summary, "slow")))
        say("Slow: %s took over %.3f ms, %.0f%% longer than a quick trial",
            format_share(share, summary, "slow"), 1e3 * number_at(summary, "slow_above_seconds"),
            100 * (SF_SLOW_FACTOR - 1));
    if (!isnan(count_at(summary, "evicting")))
        say("Evicting: %s had over %g snoop-filter evictions a line",
            format_share(share, summary, "evicting"), SF_EVICTING_RATE);
    show_correlations(json_object_get(summary, "correlations"));
}

/* Neighbouring offsets are told as one range. */
static void show_slow_offsets(const json_t *trials)
{
    for (size_t first = 0, last; first < json_array_size(trials); first = last + 1) {
        last = first;
        if (!true_at(json_array_get(trials, first), "slow"))
            continue;
        double worst = number_at(json_array_get(trials, first), "gb_per_s");
        while (true_at(json_array_get(trials, last + 1), "slow") &&
               number_at(json_array_get(trials, last + 1), "offset") > 0)
            worst = fmin(worst, number_at(json_array_get(trials, ++last), "gb_per_s"));
        printf("Slow from offset 0x%08llx to 0x%08llx: down to %.1f GB/s\n",
               (unsigned long long)number_at(json_array_get(trials, first), "offset"),
               (unsigned long long)number_at(json_array_get(trials, last), "offset"), worst);
    }
}

static enum sf_status show_extremes(const json_t *trials, struct sf_error *err)
{
    const json_t *quickest = NULL, *slowest = NULL;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        double seconds = number_at(trial, "seconds");
        if (!isnan(seconds) && (!quickest || seconds < number_at(quickest, "seconds")))
            quickest = trial;
        if (!isnan(seconds) && (!slowest || seconds >= number_at(slowest, "seconds")))
            slowest = trial;
    }
    return quickest ? show_side_by_side(quickest, slowest, err) : SF_OK;
}

static enum sf_status show_ensemble(const json_t *results, const char *title, const json_t *trials,
                                    const json_t *summary, struct axis axis, struct sf_error *err)
{
    size_t count = json_array_size(trials);
    bool picking = true_at(json_object_get(results, "run"), "pick");
    printf("\n== %s%zu %strial%s", title, count, true_at(results, "simulated") ? "simulated " : "",
           plural((double)count));
    if (!true_at(results, "complete"))
        printf(" of %.0f: incomplete", number_at(json_object_get(results, "run"), "trials"));
    if (*text_at(results, "instructions"))
        printf(" (%s)", text_at(results, "instructions"));
    putchar('\n');

    if (count == 1 || !picking)
        SF_TRY(show_extremes(trials, err));
    if (count > 1 && !isnan(count_at(summary, "slow"))) {
        putchar('\n');
        SF_TRY(show_spreads(summary, err));
        SF_TRY(show_histogram(trials, axis, err));
        show_shares(summary);
    }
    char share[64];
    if (count_at(summary, "disturbed") > 0)
        say("Disturbed: %s ran beside other load on the socket, which is in their figures",
            format_share(share, summary, "disturbed"));
    return SF_OK;
}

static void show_gain(const json_t *before, const json_t *after)
{
    const json_t *was = json_object_get(before, "gb_per_s"),
                 *is = json_object_get(after, "gb_per_s");
    if (!json_is_object(was) || !json_is_object(is))
        return;
    putchar('\n');
    say("Picking took the slowest trial from %.1f to %.1f GB/s, and the median from %.1f to %.1f.",
        number_at(was, "min"), number_at(is, "min"), number_at(was, "median"),
        number_at(is, "median"));
}

enum sf_status show_summary(const json_t *results, struct sf_error *err)
{
    const json_t *trials = json_object_get(results, "trials");
    const json_t *summary = json_object_get(results, "summary");
    const json_t *before = json_object_get(results, "before_summary");
    const json_t *run = json_object_get(results, "run");
    struct axis axis = { NAN, NAN };
    widen(&axis, summary);
    widen(&axis, before);
    if (before)
        SF_TRY(show_ensemble(results, "Before picking: ", json_object_get(results, "before"),
                             before, axis, err));
    SF_TRY(show_ensemble(results, before ? "After picking: " : "", trials, summary, axis, err));
    if (before)
        show_gain(before, summary);
    else if (number_at(run, "offset_step") > 0)
        show_slow_offsets(trials);
    else if (count_at(summary, "evicting") > 0)
        say("To see which pages collide, add -o DUMP and run 'sftest explain DUMP'. To avoid them, "
            "add --pick.");
    return SF_OK;
}
