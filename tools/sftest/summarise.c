/* What the trials come to together. */
#include "report/json.h"
#include "snoop/statistics.h"
#include "tools/sftest/members.h"
#include "tools/sftest/quantities.h"
#include "tools/sftest/session.h"

static enum sf_status spread_at(const json_t *trials, const char *key, struct sf_spread *out,
                                struct sf_error *err)
{
    double *values = numbers_at(trials, key);
    if (!values)
        return sf_fail_memory(err);
    *out = sf_spread_of(values, json_array_size(trials));
    free(values);
    return SF_OK;
}

static json_t *describe_spread(struct sf_spread spread)
{
    if (spread.count == 0)
        return json_null();
    return json_pack("{sf sf sf sf sf}", "min", spread.min, "p5", spread.p5, "median",
                     spread.median, "p95", spread.p95, "max", spread.max);
}

static json_t *describe_correlations(const json_t *trials)
{
    size_t count = json_array_size(trials);
    double *time = numbers_at(trials, "seconds");
    double *evictions = numbers_at(trials, "sf_eviction_rate");
    double *misses = numbers_at(trials, "l2_miss_rate");
    json_t *correlations = NULL;
    if (time && evictions && misses)
        correlations = json_pack(
            "{so so so}", "evictions_time", sf_json_real(sf_correlation(evictions, time, count)),
            "l2_misses_time", sf_json_real(sf_correlation(misses, time, count)),
            "evictions_l2_misses", sf_json_real(sf_correlation(evictions, misses, count)));
    free(time);
    free(evictions);
    free(misses);
    return correlations;
}

/* Of the trials for which the question can be answered, those for which the answer is yes. */
struct share {
    double yes, asked;
};

static void ask(struct share *share, bool answerable, bool yes)
{
    share->asked += answerable;
    share->yes += answerable && yes;
}

static json_t *describe_share(struct share share)
{
    if (share.asked == 0)
        return json_null();
    return json_pack("{so so sf}", "count", count_value(share.yes), "of", count_value(share.asked),
                     "share", share.yes / share.asked);
}

static json_t *mark_and_count(json_t *trials, double slow_seconds)
{
    struct share slow = { 0 }, evicting = { 0 }, disturbed = { 0 };
    size_t i;
    json_t *trial;
    json_array_foreach (trials, i, trial) {
        double seconds = number_at(trial, "seconds"), rate = number_at(trial, "sf_eviction_rate");
        json_object_set_new(trial, "slow",
                            isnan(seconds) ? json_null() : json_boolean(seconds > slow_seconds));
        ask(&slow, !isnan(seconds), seconds > slow_seconds);
        ask(&evicting, !isnan(rate), rate > SF_EVICTING_RATE);
        ask(&disturbed, json_is_boolean(json_object_get(trial, "disturbed")),
            sf_json_true_at(trial, "disturbed"));
    }
    return json_pack("{sI so so so so so}", "trials", (json_int_t)json_array_size(trials),
                     "slow_above_seconds", sf_json_real(slow_seconds), "slow", describe_share(slow),
                     "evicting", describe_share(evicting), "disturbed", describe_share(disturbed),
                     "correlations", describe_correlations(trials));
}

static enum sf_status add_summary(json_t *results, const char *name, json_t *trials,
                                  double slow_seconds, struct sf_error *err)
{
    json_t *summary = mark_and_count(trials, slow_seconds);
    if (json_object_set_new(results, name, summary) != 0)
        return sf_fail_memory(err);
    for (size_t i = 0; i < SF_COUNT(quantities); i++) {
        struct sf_spread spread;
        SF_TRY(spread_at(trials, quantities[i].key, &spread, err));
        if (json_object_set_new(summary, quantities[i].key, describe_spread(spread)) != 0)
            return sf_fail_memory(err);
    }
    return SF_OK;
}

static void void_evictions(json_t *trials)
{
    size_t i;
    json_t *trial;
    json_array_foreach (trials, i, trial) {
        json_object_set_new(trial, "sf_eviction_rate", json_null());
        json_object_set_new(trial, "cha_evictions", json_null());
    }
}

static bool any_evictions(const json_t *trials)
{
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (number_at(json_array_get(trials, i), "sf_eviction_rate") > 0)
            return true;
    return false;
}

/* An unconfirmed event that never counted may have the wrong code, so none of its zeros stands. */
static void void_silent_evictions(struct session *session)
{
    if (any_evictions(session->trials) || any_evictions(session->before))
        return;
    for (size_t i = 0; i < session->events.count; i++) {
        const struct sf_event *event = &session->events.events[i];
        if (event->role == SF_ROLE_SF_EVICTIONS && event->unconfirmed) {
            void_evictions(session->trials);
            void_evictions(session->before);
            json_object_set_new(session->results, "evictions_silent", json_true());
        }
    }
}

/* Before and after share one yardstick, or an ensemble that is slow throughout would look well. */
enum sf_status summarise(struct session *session, struct sf_error *err)
{
    json_t *results = session->results, *trials = session->trials, *before = session->before;
    void_silent_evictions(session);
    struct sf_spread these, those;
    SF_TRY(spread_at(trials, "seconds", &these, err));
    SF_TRY(spread_at(before, "seconds", &those, err));
    double slow_seconds = SF_SLOW_FACTOR * fmin(sf_quick_seconds(these), sf_quick_seconds(those));
    if (before)
        SF_TRY(add_summary(results, "before_summary", before, slow_seconds, err));
    return add_summary(results, "summary", trials, slow_seconds, err);
}
