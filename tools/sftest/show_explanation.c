/* An explanation as text. What the model predicts is never shown without that word. */
#include <string.h>

#include "base/order.h"
#include "report/table.h"
#include "report/text.h"
#include "snoop/statistics.h"
#include "tools/sftest/explanation.h"
#include "tools/sftest/members.h"
#include "tools/sftest/prose.h"

enum { SHORT_ROWS = 20, SHORT_RANGES = 3 };

struct view {
    const json_t *explanation, *trials;
    const char *noun;                            /* "trial" or "run" */
    const char *measured;                        /* "simulated" where that is what it was */
    const char *predicted_title, *predicted_key; /* nobody knows how many passes a command made */
    bool of_command, in_full;
};

static size_t rows_to_show(const struct view *view, size_t count)
{
    return view->in_full || count <= SHORT_ROWS ? count : SHORT_ROWS;
}

static enum sf_status finish_table(const struct view *view, struct sf_table *table, size_t count,
                                   struct sf_error *err)
{
    putchar('\n');
    SF_TRY(sf_table_print(table, stdout, err));
    if (rows_to_show(view, count) < count)
        say("... and %zu more; --verbose shows them", count - rows_to_show(view, count));
    return SF_OK;
}

/* ---- All trials. ---- */

static void show_source(const struct view *view)
{
    const json_t *machine = json_object_get(view->explanation, "machine");
    size_t count = json_array_size(view->trials);
    bool simulated = sf_json_true_at(view->explanation, "simulated");
    say("%zu %s%s on %s%s.%s", count, view->noun, plural((double)count),
        sf_json_text_at(machine, simulated ? "spec" : "name"),
        simulated ? ", a simulated machine" : "",
        sf_json_true_at(view->explanation, "complete") ? "" : " The dump is incomplete.");
}

static void show_cause(const struct view *view)
{
    const json_t *e = view->explanation;
    double slow = number_at(e, "slow"), filter = number_at(e, "slow_by_snoop_filter");
    double other = number_at(e, "slow_by_other"), unknown = slow - filter - other;
    if (number_at(e, "compared") < 2) {
        say("Verdict: cannot tell, as it takes two finished %ss to call one slow.", view->noun);
        return;
    }
    say("Slow: %.0f of %.0f took over %.0f%% longer than a quick %s's %.3f ms.", slow,
        number_at(e, "compared"), 100 * (SF_SLOW_FACTOR - 1), view->noun,
        1e3 * number_at(e, "quick_seconds"));
    if (slow == 0)
        say("Verdict: no %s stands out as slow.", view->noun);
    else if (filter > 0)
        say("Verdict: the snoop filter made %.0f of the %.0f slow.%s", filter, slow,
            other > 0 ? " Where the cause is \"other\", evictions cannot account for the time."
                      : "");
    else if (other > 0)
        say("Verdict: the snoop filter did not make %.0f of the %.0f slow. Their evictions cannot "
            "account for the time.",
            other, slow);
    if (unknown > 0)
        say("%s tell for %.0f of the %.0f: that takes evictions that are counted%s on an "
            "undisturbed "
            "socket, and that stand out from the quick %ss'.",
            unknown == slow ? "Verdict: cannot" : "Cannot", unknown, slow,
            view->of_command ? " throughout (sfstat -c evictions)" : "", view->noun);
}

static void show_evidence(const struct view *view)
{
    const json_t *e = view->explanation, *model = json_object_get(e, "model");
    if (number_at(e, "evicting") > 0)
        say("Evicting: %.0f had over %g evictions a line.", number_at(e, "evicting"),
            SF_EVICTING_RATE);
    if (!isnan(number_at(e, "correlation")))
        say("Correlation of %s evictions and time: %.2f.", view->measured,
            number_at(e, "correlation"));
    if (view->of_command)
        say("Evictions are those of the whole sockets that sfstat watched, whichever program "
            "caused them.");
    if (sf_json_true_at(e, "unconfirmed"))
        say("The eviction event is unconfirmed on this generation, and so is the verdict; "
            "'sfinfo selftest' checks it.");
    if (!json_is_object(model))
        return;
    say("Predictions come from a model of %.0f sets of %.0f ways in each slice; Intel does not "
        "publish the real filter.%s",
        number_at(model, "sets"), number_at(model, "ways"),
        view->of_command ? " It sees only the command's whole 2 MiB pages on one socket, and "
                           "supposes that all were in L2s at once."
                         : "");
    if (!isnan(number_at(model, "correlation")))
        say("Correlation of predicted and %s evictions: %.2f.", view->measured,
            number_at(model, "correlation"));
}

static int slowest_first(const void *left, const void *right)
{
    const json_t *a = *(const json_t *const *)left, *b = *(const json_t *const *)right;
    double x = fmax(number_at(a, "seconds"), 0), y = fmax(number_at(b, "seconds"), 0);
    if (x != y)
        return x > y ? -1 : 1;
    return SF_ORDER(number_at(a, "index"), number_at(b, "index"));
}

static void add_trial_row(const struct view *view, struct sf_table *table, const json_t *trial)
{
    const json_t *predicted = json_object_get(trial, "predicted");
    if (number_at(predicted, "unknown_lines") > 0)
        predicted = NULL;
    char flags[96];
    sf_table_cell(table, "%.0f%s", number_at(trial, "index"),
                  sf_json_true_at(trial, "picked") ? " picked" : "");
    sf_table_real(table, 1e3 * number_at(trial, "seconds"), 3);
    sf_table_real(table, number_at(trial, "sf_evictions"), 0);
    sf_table_real(table, number_at(predicted, view->predicted_key), 0);
    sf_table_real(table, number_at(predicted, "overfull_sets"), 0);
    sf_table_cell(table, "%s",
                  sf_json_true_at(trial, "failed") ? "failed"
                  : sf_json_true_at(trial, "slow") ? sf_json_text_at(trial, "cause")
                                                   : "");
    sf_table_cell(table, "%s", joined(flags, sizeof flags, json_object_get(trial, "flags")));
}

static enum sf_status show_trials(const struct view *view, struct sf_error *err)
{
    size_t count = json_array_size(view->trials);
    const json_t **order = calloc(count, sizeof(json_t *));
    if (!order)
        return sf_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        order[i] = json_array_get(view->trials, i);
    qsort(order, count, sizeof(json_t *), slowest_first);

    char titles[160];
    snprintf(titles, sizeof titles, "<%s|time, ms|%s evictions|%s|predicted overfull sets|<cause|<",
             view->noun, view->measured, view->predicted_title);
    struct sf_table *table = sf_table_new(titles);
    for (size_t i = 0; i < rows_to_show(view, count); i++)
        add_trial_row(view, table, order[i]);
    free(order);
    return finish_table(view, table, count, err);
}

/* ---- One trial. ---- */

static void add_ranges(const struct view *view, struct sf_table *table, const json_t *ranges)
{
    struct sf_text text = { 0 };
    size_t count = json_array_size(ranges);
    for (size_t i = 0; i < count && (view->in_full || i < SHORT_RANGES); i++) {
        double first = as_number(json_array_get(json_array_get(ranges, i), 0));
        double last = as_number(json_array_get(json_array_get(ranges, i), 1));
        sf_text_printf(&text, "%s%.0f", i ? "," : "", first);
        if (last > first)
            sf_text_printf(&text, "-%.0f", last);
    }
    sf_text_put(&text, !view->in_full && count > SHORT_RANGES ? ",..." : "");
    sf_table_cell(table, "%.*s", text.failed ? 0 : (int)text.length, text.data ? text.data : "");
    sf_text_free(&text);
}

static enum sf_status show_chas(const struct view *view, const json_t *measured,
                                const json_t *predicted, struct sf_error *err)
{
    size_t count = json_array_size(predicted ? predicted : measured);
    if (count == 0)
        return SF_OK;
    char titles[160];
    snprintf(titles, sizeof titles,
             predicted ? "CHA|%s evictions|%s|lines|predicted overfull sets|<" : "CHA|%s evictions",
             view->measured, view->predicted_title);
    struct sf_table *table = sf_table_new(titles);
    for (size_t box = 0; box < count; box++) {
        const json_t *cha = json_array_get(predicted, box);
        sf_table_cell(table, "%zu", box);
        sf_table_real(table, as_number(json_array_get(measured, box)), 0);
        if (!cha)
            continue;
        sf_table_real(table, number_at(cha, view->predicted_key), 0);
        sf_table_real(table, number_at(cha, "lines"), 0);
        sf_table_real(table, number_at(cha, "overfull_sets"), 0);
        add_ranges(view, table, json_object_get(cha, "sets"));
    }
    putchar('\n');
    return sf_table_print(table, stdout, err);
}

static enum sf_status show_pages(const struct view *view, const json_t *pages, struct sf_error *err)
{
    if (json_array_size(pages) == 0)
        return SF_OK;
    struct sf_table *table =
        sf_table_new("predicted to collide|position|lines in overfull sets|%|in the fullest set");
    for (size_t i = 0; i < rows_to_show(view, json_array_size(pages)); i++) {
        const json_t *page = json_array_get(pages, i);
        sf_table_cell(table, "%s", sf_json_text_at(page, "address"));
        sf_table_real(table, number_at(page, "position"), 0);
        sf_table_real(table, number_at(page, "caught_lines"), 0);
        sf_table_real(table, 100 * number_at(page, "caught_lines") / number_at(page, "lines"), 0);
        sf_table_real(table, number_at(page, "in_fullest_set"), 0);
    }
    return finish_table(view, table, json_array_size(pages), err);
}

static void show_prediction(const json_t *predicted)
{
    const json_t *fullest = json_object_get(predicted, "fullest_set");
    double unknown = number_at(predicted, "unknown_lines");
    if (unknown > 0)
        say("The maps do not cover %.0f of its lines, so more sets may be overfull than are named "
            "here; run sfmap with more --pages.",
            unknown);
    say("Predicted: %.0f overfull sets, holding %.0f of its %.0f mapped lines. The fullest is set "
        "%.0f of CHA %.0f, with %.0f.",
        number_at(predicted, "overfull_sets"), number_at(predicted, "caught_lines"),
        number_at(predicted, "lines"), number_at(fullest, "set"), number_at(fullest, "cha"),
        number_at(fullest, "lines"));
}

static enum sf_status show_examined(const struct view *view, const json_t *trial,
                                    struct sf_error *err)
{
    const json_t *predicted = json_object_get(trial, "predicted");
    printf("\n== In %s %.0f%s, on socket %.0f\n\n", view->noun, number_at(trial, "index"),
           sf_json_true_at(trial, "picked") ? " as picked" : "", number_at(trial, "socket"));
    if (json_is_object(predicted))
        show_prediction(predicted);
    else
        say("No prediction: %s", sf_json_text_at(trial, "not_predicted"));
    SF_TRY(show_chas(view, json_object_get(trial, "cha_evictions"),
                     json_object_get(predicted, "chas"), err));
    return show_pages(view, json_object_get(predicted, "colliding_pages"), err);
}

enum sf_status show_explanation(const json_t *explanation, bool in_full, struct sf_error *err)
{
    bool of_command = strcmp(sf_json_text_at(explanation, "kind"), "sfstat") == 0;
    const struct view view = {
        .explanation = explanation,
        .trials = json_object_get(explanation, "trials"),
        .noun = of_command ? "run" : "trial",
        .measured = sf_json_true_at(explanation, "simulated") ? "simulated" : "measured",
        .predicted_title = of_command ? "predicted a pass" : "predicted evictions",
        .predicted_key = of_command ? "caught_lines" : "evictions",
        .of_command = of_command,
        .in_full = in_full,
    };
    show_source(&view);
    show_cause(&view);
    show_evidence(&view);
    SF_TRY(show_trials(&view, err));
    for (size_t i = 0; i < json_array_size(view.trials); i++)
        if (sf_json_true_at(json_array_get(view.trials, i), "examined"))
            SF_TRY(show_examined(&view, json_array_get(view.trials, i), err));
    return SF_OK;
}
