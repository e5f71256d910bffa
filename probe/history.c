#include "probe/history.h"

#include <sys/param.h>

enum { BUCKETS_PER_WINDOW = 10 };

static const struct {
    const char *name;
    int64_t seconds;
} windows[SF_WINDOW_COUNT] = {
    [SF_SINCE_START] = { "start", 0 },   [SF_LAST_1S] = { "1s", 1 },
    [SF_LAST_5S] = { "5s", 5 },          [SF_LAST_30S] = { "30s", 30 },
    [SF_LAST_1MIN] = { "1min", 60 },     [SF_LAST_5MIN] = { "5min", 300 },
    [SF_LAST_30MIN] = { "30min", 1800 }, [SF_LAST_1H] = { "1h", 3600 },
    [SF_LAST_5H] = { "5h", 5 * 3600 },   [SF_LAST_24H] = { "24h", 24 * 3600 },
};

const char *sf_window_name(enum sf_probe_window window)
{
    return windows[window].name;
}

static sf_ticks bucket_length(const struct sf_timeline *line, enum sf_probe_window window)
{
    return line->step * (windows[window].seconds * SF_STEPS_PER_S / BUCKETS_PER_WINDOW);
}

static int64_t bucket_number(const struct sf_timeline *line, enum sf_probe_window window,
                             sf_ticks when)
{
    return MAX(when - line->start, 0) / bucket_length(line, window);
}

static sf_ticks bucket_start(const struct sf_timeline *line, enum sf_probe_window window,
                             int64_t number)
{
    return line->start + number * bucket_length(line, window);
}

static int64_t oldest_bucket(const struct sf_timeline *line, enum sf_probe_window window,
                             sf_ticks now)
{
    return MAX(bucket_number(line, window, now) - BUCKETS_PER_WINDOW, 0);
}

sf_ticks sf_window_start(const struct sf_timeline *line, enum sf_probe_window window, sf_ticks now)
{
    if (window == SF_SINCE_START)
        return line->start;
    return bucket_start(line, window, oldest_bucket(line, window, now));
}

sf_ticks sf_next_step(const struct sf_timeline *line, sf_ticks now)
{
    return bucket_start(line, SF_LAST_1S, bucket_number(line, SF_LAST_1S, now) + 1);
}

static void merge(struct sf_calls *into, const struct sf_calls *from)
{
    if (from->calls) {
        into->best = into->calls ? MIN(into->best, from->best) : from->best;
        into->worst = MAX(into->worst, from->worst);
    }
    into->calls += from->calls;
    into->sum += from->sum;
    into->recursive += from->recursive;
    into->self += from->self;
}

static void add_to_bucket(struct sf_history *history, enum sf_probe_window window, int64_t number,
                          const struct sf_calls *tally)
{
    struct sf_bucket *bucket = &history->rings[window - 1][number % SF_RING_BUCKETS];
    if (bucket->number < number)
        *bucket = (struct sf_bucket){ .number = number };
    /* An idle thread can hand over calls so old that the ring has gone round since. */
    if (bucket->number == number)
        merge(&bucket->tally, tally);
}

void sf_history_add(struct sf_history *history, const struct sf_timeline *line, sf_ticks when,
                    const struct sf_calls *tally)
{
    merge(&history->since_start, tally);
    for (enum sf_probe_window window = SF_LAST_1S; window <= SF_LAST_24H; window++)
        add_to_bucket(history, window, bucket_number(line, window, when), tally);
}

void sf_history_spread(struct sf_history *history, const struct sf_timeline *line, sf_ticks from,
                       sf_ticks to)
{
    if (to <= from)
        return;
    history->since_start.sum += to - from;
    for (enum sf_probe_window window = SF_LAST_1S; window <= SF_LAST_24H; window++) {
        int64_t last = bucket_number(line, window, to);
        int64_t first = MAX(bucket_number(line, window, from), last - SF_RING_BUCKETS + 1);
        for (int64_t number = first; number <= last; number++) {
            sf_ticks overlap = MIN(to, bucket_start(line, window, number + 1)) -
                               MAX(from, bucket_start(line, window, number));
            add_to_bucket(history, window, number, &(struct sf_calls){ .sum = overlap });
        }
    }
}

struct sf_calls sf_history_read(const struct sf_history *history, const struct sf_timeline *line,
                                enum sf_probe_window window, sf_ticks now)
{
    if (window == SF_SINCE_START)
        return history->since_start;
    int64_t first = oldest_bucket(line, window, now), last = bucket_number(line, window, now);
    struct sf_calls tally = { 0 };
    for (int64_t number = first; number <= last; number++) {
        const struct sf_bucket *bucket = &history->rings[window - 1][number % SF_RING_BUCKETS];
        if (bucket->number == number)
            merge(&tally, &bucket->tally);
    }
    return tally;
}
