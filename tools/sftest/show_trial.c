/* Single trials as text. */
#include <stdio.h>
#include <string.h>

#include "report/table.h"
#include "report/text.h"
#include "tools/sftest/members.h"
#include "tools/sftest/prose.h"
#include "tools/sftest/quantities.h"
#include "tools/sftest/session.h"

static void add_amount(struct sf_table *table, const json_t *value)
{
    sf_table_real(table, as_number(value), json_is_real(value) ? 3 : 0);
}

static void add_range(struct sf_table *table, const json_t *list, double factor, int decimals)
{
    double low = NAN, high = NAN;
    for (size_t i = 0; i < json_array_size(list); i++) {
        low = fmin(low, factor * as_number(json_array_get(list, i)));
        high = fmax(high, factor * as_number(json_array_get(list, i)));
    }
    if (low < high)
        sf_table_cell(table, "%.*f to %.*f", decimals, low, decimals, high);
    else
        sf_table_real(table, low, decimals);
}

/* ---- One or two trials in brief, a column each. ---- */

static void add_figures(struct sf_table *table, const json_t *const *trials, size_t count)
{
    for (const struct quantity *q = quantities; q < quantities + SF_COUNT(quantities); q++) {
        if (isnan(number_at(trials[0], q->key)) && isnan(number_at(trials[count - 1], q->key)))
            continue;
        sf_table_cell(table, "%s", q->title);
        for (size_t i = 0; i < count; i++)
            sf_table_real(table, q->factor * number_at(trials[i], q->key), q->decimals);
    }
}

static void add_ranges(struct sf_table *table, const json_t *const *trials, size_t count)
{
    static const struct quantity lists[] = {
        { "thread_seconds", "each thread's time, ms", 1e3, 3, false },
        { "lines_per_slice", "each slice's lines", 1, 0, false },
        { "cha_evictions", "each CHA's evictions", 1, 0, false },
    };
    for (const struct quantity *q = lists; q < lists + SF_COUNT(lists); q++) {
        if (!json_is_array(json_object_get(trials[0], q->key)) &&
            !json_is_array(json_object_get(trials[count - 1], q->key)))
            continue;
        sf_table_cell(table, "%s", q->title);
        for (size_t i = 0; i < count; i++)
            add_range(table, json_object_get(trials[i], q->key), q->factor, q->decimals);
    }
}

static void add_sums(struct sf_table *table, const json_t *const *trials, size_t count)
{
    const char *unit, *event;
    json_t *events, *sum;
    json_object_foreach (json_object_get(trials[0], "sums"), unit, events) {
        json_object_foreach (events, event, sum) {
            sf_table_cell(table, "%s %s", unit, event);
            for (size_t i = 0; i < count; i++) {
                const json_t *own = json_object_get(json_object_get(trials[i], "sums"), unit);
                add_amount(table, json_object_get(own, event));
            }
        }
    }
}

enum sf_status show_side_by_side(const char *titles, const json_t *const *trials, size_t count,
                                 struct sf_error *err)
{
    struct sf_table *table = sf_table_new(titles);
    add_figures(table, trials, count);
    add_ranges(table, trials, count);
    add_sums(table, trials, count);
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

/* ---- One trial in full. ---- */

static enum sf_status show_threads(const json_t *threads, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("thread|cpu|time, ms|utilisation, %|GHz|IPC");
    for (size_t t = 0; t < json_array_size(threads); t++) {
        const json_t *thread = json_array_get(threads, t);
        sf_table_cell(table, "%zu", t);
        sf_table_real(table, number_at(thread, "cpu"), 0);
        sf_table_real(table, number_at(thread, "seconds") * 1e3, 3);
        sf_table_real(table, number_at(thread, "utilisation") * 100, 1);
        sf_table_real(table, number_at(thread, "ghz"), 2);
        sf_table_real(table, number_at(thread, "ipc"), 2);
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static struct sf_table *new_unit_table(const char *unit, json_t *sums)
{
    struct sf_text titles = { 0 };
    const char *event;
    json_t *sum;
    sf_text_put(&titles, !strcmp(unit, "cha")    ? "CHA"
                         : !strcmp(unit, "imc")  ? "channel"
                         : !strcmp(unit, "rapl") ? "box"
                                                 : "cpu");
    json_object_foreach (sums, event, sum)
        sf_text_printf(&titles, "|%s", event);
    sf_text_add(&titles, "", 1);
    struct sf_table *table = titles.failed ? NULL : sf_table_new(titles.data);
    sf_text_free(&titles);
    return table;
}

static void add_box(struct sf_table *table, const char *name, const json_t *counts, json_t *sums)
{
    const char *event;
    json_t *sum;
    sf_table_cell(table, "%s", name);
    json_object_foreach (sums, event, sum)
        add_amount(table, json_object_get(counts, event));
}

static enum sf_status show_unit(const char *unit, json_t *boxes, json_t *sums, struct sf_error *err)
{
    struct sf_table *table = new_unit_table(unit, sums);
    const char *box;
    json_t *counts;
    json_object_foreach (boxes, box, counts)
        add_box(table, box, counts, sums);
    add_box(table, "sum", sums, sums);
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static void show_list(const char *title, const json_t *list)
{
    enum { A_LINE = 6 };
    if (json_array_size(list) > 0)
        printf("\n%s:\n", title);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_string(item))
            printf("  %14s", json_string_value(item));
        else
            printf("  %5zu: %7.0f", i, as_number(item));
        if ((i + 1) % A_LINE == 0 || i + 1 == json_array_size(list))
            putchar('\n');
    }
}

enum sf_status show_trial(const json_t *trial, struct sf_error *err)
{
    char flags[96];
    printf("\n== Trial %.0f%s", number_at(trial, "index"),
           sf_json_true_at(trial, "picked") ? ", picked" : "");
    if (number_at(trial, "offset") > 0)
        printf(", at offset 0x%llx", (unsigned long long)number_at(trial, "offset"));
    if (*joined(flags, sizeof flags, json_object_get(trial, "flags")))
        printf(" (%s)", flags);
    putchar('\n');

    struct sf_table *table = sf_table_new("<|all threads");
    add_figures(table, &trial, 1);
    putchar('\n');
    SF_TRY(sf_table_print(table, stdout, err));
    SF_TRY(show_threads(json_object_get(trial, "threads"), err));
    const char *unit;
    json_t *boxes;
    json_object_foreach (json_object_get(trial, "counts"), unit, boxes)
        SF_TRY(show_unit(unit, boxes, json_object_get(json_object_get(trial, "sums"), unit), err));
    show_list("Lines in each slice", json_object_get(trial, "lines_per_slice"));
    show_list("Physical pages", json_object_get(trial, "pages"));
    return SF_OK;
}
