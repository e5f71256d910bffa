/* The setup and the ensemble as text. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/parse.h"
#include "report/table.h"
#include "snoop/statistics.h"
#include "tools/sftest/members.h"
#include "tools/sftest/prose.h"
#include "tools/sftest/quantities.h"
#include "tools/sftest/session.h"

enum { MAX_BINS = 8, BAR_WIDTH = 48, MAX_RANGES = 8 };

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
    double threads = number_at(run, "threads"), passes = number_at(run, "passes");
    char list[1024], size[24];
    if (sf_json_true_at(results, "simulated"))
        say("Machine: %s, simulated: every figure below comes from a model",
            sf_json_text_at(machine, "spec"));
    else
        say("Machine: %s (%s)", sf_json_text_at(machine, "name"),
            sf_json_text_at(machine, "identity"));
    say("Threads: %.0f on socket %.0f, CPU%s %s", threads, number_at(run, "socket"),
        plural(threads), format_cpus(list, sizeof list, json_object_get(run, "cpus")));
    say("Work: %s over %s a thread, %.0f pass%s a trial, on %s pages from a pool of %.0f",
        sf_json_text_at(run, "kernel"),
        sf_format_size(size, (uint64_t)number_at(run, "bytes_per_thread")), passes,
        passes == 1 ? "" : "es", sf_json_text_at(run, "page_size"), number_at(run, "pool_pages"));
    if (*sf_json_text_at(results, "access"))
        say("Counters: %s access", sf_json_text_at(results, "access"));
    else
        say("Counters: none, so there is only time and bandwidth");
    for (size_t i = 0; i < json_array_size(lacks); i++) {
        const json_t *lack = json_array_get(lacks, i);
        say("Not counted (%s): %s", joined(list, sizeof list, json_object_get(lack, "events")),
            sf_json_text_at(lack, "why"));
    }
    if (*joined(list, sizeof list, json_object_get(results, "unconfirmed")))
        say("Unconfirmed on this generation: %s; 'sfinfo selftest' checks that", list);
    fflush(stdout);
}

/* The trials, or with --pick those before and those after. */
struct sides {
    size_t count;
    struct side {
        const char *suffix;
        const json_t *trials, *summary;
    } at[2];
};

static enum sf_status show_spreads(const struct sides *sides, struct sf_error *err)
{
    static const char *const points[] = { "min", "p5", "median", "p95", "max" };
    struct sf_table *table = sf_table_new("<|min|5%|median|95%|max");
    for (const struct quantity *q = quantities; q < quantities + SF_COUNT(quantities); q++) {
        for (size_t s = q->compared ? 0 : sides->count - 1; s < sides->count; s++) {
            const json_t *spread = json_object_get(sides->at[s].summary, q->key);
            if (!json_is_object(spread))
                continue;
            bool had_before = json_is_object(json_object_get(sides->at[0].summary, q->key));
            sf_table_cell(table, "%s%s", q->title, had_before ? sides->at[s].suffix : "");
            for (size_t i = 0; i < SF_COUNT(points); i++)
                sf_table_real(table, q->factor * number_at(spread, points[i]), q->decimals);
        }
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

struct histogram {
    double low, high; /* GB/s */
    size_t bins[2][MAX_BINS], bin_count, tallest;
};

static enum sf_status fill_histogram(const struct sides *sides, struct histogram *h,
                                     struct sf_error *err)
{
    *h = (struct histogram){ .low = NAN, .high = NAN, .tallest = 1 };
    for (size_t s = 0; s < sides->count; s++) {
        const json_t *spread = json_object_get(sides->at[s].summary, "gb_per_s");
        h->low = fmin(h->low, number_at(spread, "min"));
        h->high = fmax(h->high, number_at(spread, "max"));
    }
    /* No bin is narrower than 1%, which would make a spread out of jitter. */
    h->bin_count = (size_t)fmax(1, fmin(MAX_BINS, 100 * (1 - h->low / h->high)));
    for (size_t s = 0; s < sides->count; s++) {
        double *values = numbers_at(sides->at[s].trials, "gb_per_s");
        if (!values)
            return sf_fail_memory(err);
        sf_histogram(values, json_array_size(sides->at[s].trials), h->low, h->high, h->bins[s],
                     h->bin_count);
        free(values);
        for (size_t i = 0; i < h->bin_count; i++)
            h->tallest = MAX(h->bins[s][i], h->tallest);
    }
    return SF_OK;
}

static enum sf_status show_histogram(const struct sides *sides, struct sf_error *err)
{
    struct histogram h;
    SF_TRY(fill_histogram(sides, &h, err));
    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    size_t width = BAR_WIDTH / sides->count;
    double step = (h.high - h.low) / (double)h.bin_count;
    struct sf_table *table =
        sf_table_new(sides->count == 1 ? "GB/s from|to|trials|<" : "GB/s from|to|before|<|after|<");
    for (size_t i = 0; i < h.bin_count; i++) {
        sf_table_real(table, h.low + step * (double)i, 1);
        sf_table_real(table, h.low + step * (double)(i + 1), 1);
        for (size_t s = 0; s < sides->count; s++) {
            sf_table_cell(table, "%zu", h.bins[s][i]);
            sf_table_cell(table, "%.*s", (int)((h.bins[s][i] * width + h.tallest - 1) / h.tallest),
                          bar);
        }
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static char *format_shares(char text[static 128], const struct sides *sides, const char *key)
{
    for (size_t s = 0, used = 0; s < sides->count; s++) {
        const json_t *share = json_object_get(sides->at[s].summary, key);
        const char *when = sides->count == 1 ? "" : s == 0 ? " before and " : " after";
        used += (size_t)(json_is_object(share)
                             ? snprintf(text + used, 64, "%.0f of %.0f (%.0f%%)%s",
                                        number_at(share, "count"), number_at(share, "of"),
                                        100 * number_at(share, "share"), when)
                             : snprintf(text + used, 64, "unknown%s", when));
    }
    return text;
}

/* NaN if no trial could tell. */
static double count_at(const struct sides *sides, const char *key)
{
    double most = NAN;
    for (size_t s = 0; s < sides->count; s++)
        most = fmax(most, number_at(json_object_get(sides->at[s].summary, key), "count"));
    return most;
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

static void show_shares(const struct sides *sides)
{
    const json_t *first = sides->at[0].summary;
    char shares[128];
    putchar('\n');
    say("Slow: %s took over %.3f ms, %.0f%% more than a quick trial",
        format_shares(shares, sides, "slow"), 1e3 * number_at(first, "slow_above_seconds"),
        100 * (SF_SLOW_FACTOR - 1));
    if (!isnan(count_at(sides, "evicting")))
        say("Evicting: %s had over %g snoop-filter evictions a line",
            format_shares(shares, sides, "evicting"), SF_EVICTING_RATE);
    show_correlations(json_object_get(first, "correlations"));
}

/* Neighbouring offsets are told as one range. */
static void show_slow_offsets(const json_t *trials)
{
    size_t ranges = 0;
    for (size_t first = 0, last; first < json_array_size(trials); first = last + 1) {
        last = first;
        if (!sf_json_true_at(json_array_get(trials, first), "slow"))
            continue;
        double worst = number_at(json_array_get(trials, first), "gb_per_s");
        while (sf_json_true_at(json_array_get(trials, last + 1), "slow") &&
               number_at(json_array_get(trials, last + 1), "offset") > 0)
            worst = fmin(worst, number_at(json_array_get(trials, ++last), "gb_per_s"));
        if (++ranges > MAX_RANGES)
            continue;
        printf("Slow from offset 0x%08llx to 0x%08llx: down to %.1f GB/s\n",
               (unsigned long long)number_at(json_array_get(trials, first), "offset"),
               (unsigned long long)number_at(json_array_get(trials, last), "offset"), worst);
    }
    if (ranges > MAX_RANGES)
        say("... and %zu more such ranges; --json has every offset", ranges - MAX_RANGES);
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
    if (!quickest)
        return SF_OK;
    char titles[96];
    snprintf(titles, sizeof titles, "<|quickest, trial %.0f|slowest, trial %.0f",
             number_at(quickest, "index"), number_at(slowest, "index"));
    return show_side_by_side(titles, (const json_t *[]){ quickest, slowest }, 2, err);
}

static enum sf_status show_only_trial(const struct sides *sides, struct sf_error *err)
{
    const json_t *trials[] = { json_array_get(sides->at[0].trials, 0),
                               json_array_get(sides->at[1].trials, 0) };
    SF_TRY(show_side_by_side(sides->count == 1 ? "<|all threads" : "<|before|after", trials,
                             sides->count, err));
    putchar('\n');
    say("One trial is one draw of pages, and draws differ; --trials N shows the spread.");
    return SF_OK;
}

static enum sf_status show_ensemble(const struct sides *sides, bool in_full, struct sf_error *err)
{
    if (in_full)
        SF_TRY(show_extremes(sides->at[0].trials, err));
    SF_TRY(show_spreads(sides, err));
    SF_TRY(show_histogram(sides, err));
    show_shares(sides);
    return SF_OK;
}

static void show_heading(const json_t *results, size_t count)
{
    const json_t *run = json_object_get(results, "run");
    printf("\n== %zu %strial%s", count, sf_json_true_at(results, "simulated") ? "simulated " : "",
           plural((double)count));
    if (*sf_json_text_at(results, "instructions"))
        printf(" (%s)", sf_json_text_at(results, "instructions"));
    if (sf_json_true_at(run, "pick"))
        printf(", measured before and after picking");
    if (!sf_json_true_at(results, "complete"))
        printf("; incomplete, as %.0f were planned", number_at(run, "trials"));
    putchar('\n');
}

enum sf_status show_summary(const json_t *results, bool in_full, struct sf_error *err)
{
    const json_t *trials = json_object_get(results, "trials");
    const json_t *before = json_object_get(results, "before");
    struct sides sides = { 0 };
    if (before)
        sides.at[sides.count++] =
            (struct side){ ", before", before, json_object_get(results, "before_summary") };
    sides.at[sides.count++] =
        (struct side){ before ? ", after" : "", trials, json_object_get(results, "summary") };

    show_heading(results, json_array_size(trials));
    if (isnan(count_at(&sides, "slow"))) /* no trial has a time */
        return SF_OK;
    SF_TRY(json_array_size(sides.at[0].trials) == 1 ? show_only_trial(&sides, err)
                                                    : show_ensemble(&sides, in_full, err));
    char shares[128];
    if (sf_json_true_at(results, "evictions_silent"))
        say("Evictions: unknown, as the unconfirmed event counted nothing; go by the L2 misses");
    if (count_at(&sides, "disturbed") > 0)
        say("Disturbed: %s ran beside other load, which is in their figures",
            format_shares(shares, &sides, "disturbed"));
    if (number_at(json_object_get(results, "run"), "offset_step") > 0)
        show_slow_offsets(trials);
    else if (!before && count_at(&sides, "evicting") > 0)
        say("'sftest explain' names the pages that collide, from a dump (-o). --pick avoids them.");
    return SF_OK;
}
