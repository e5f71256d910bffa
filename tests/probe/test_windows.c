/* Two days of random calls on an injected clock, against a plain list of every call. */
#include "tests/support/unit.h"

#include <sys/param.h>

#include "probe/recorder.h"
#include "probe/snapshot.h"

enum { THREADS = 3, PROBES = 3, DEEPEST = 4, MOST_RECORDS = 200000 };

static const sf_ticks second = 1000000000, origin = 123456789012345;
static const sf_ticks window_seconds[] = { 0, 1, 5, 30, 60, 300, 1800, 3600, 18000, 86400 };

struct call {
    uint32_t id; /* SF_OUTSIDE for a gap between calls */
    sf_ticks start, stop, within;
    bool recursive;
};

struct thread {
    struct sf_recorder *recorder;
    struct call stack[DEEPEST];
    int depth;
    sf_ticks idle_since;
};

static struct sf_profiler *profiler;
static struct thread threads[THREADS];
static struct call records[MOST_RECORDS];
static size_t record_count;
static uint32_t ids[PROBES];
static unsigned short seed[3] = { 7, 48, 24 };

static sf_ticks random_below(sf_ticks limit)
{
    return (sf_ticks)(erand48(seed) * (double)limit);
}

static void keep(struct call call)
{
    assert_true(record_count < MOST_RECORDS);
    records[record_count++] = call;
}

static void begin(struct thread *thread, sf_ticks now)
{
    struct call call = { .id = ids[random_below(PROBES)], .start = now };
    for (int i = 0; i < thread->depth; i++)
        call.recursive |= thread->stack[i].id == call.id;
    if (!thread->depth)
        keep((struct call){ .id = SF_OUTSIDE, .start = thread->idle_since, .stop = now });
    thread->stack[thread->depth++] = call;
    sf_recorder_begin(thread->recorder, call.id, now);
}

static void end(struct thread *thread, sf_ticks now)
{
    struct call call = thread->stack[--thread->depth];
    call.stop = thread->idle_since = now;
    if (thread->depth)
        thread->stack[thread->depth - 1].within += now - call.start;
    keep(call);
    sf_recorder_end(thread->recorder, call.id, now);
}

/* A window starts on the last multiple of a tenth of its length that leaves it no shorter. */
static sf_ticks expected_start(enum sf_probe_window window, sf_ticks now)
{
    sf_ticks length = window_seconds[window] * second, since = now - origin;
    if (!length || since < length)
        return origin;
    return origin + (since - length) / (length / 10) * (length / 10);
}

static void check_probe(const struct sf_probe_snapshot *snapshot, uint32_t id,
                        enum sf_probe_window window)
{
    sf_ticks from = expected_start(window, snapshot->now);
    sf_ticks calls = 0, total = 0, sum = 0, self = 0, best = INT64_MAX, worst = 0;
    for (size_t i = record_count; i-- > 0 && records[i].stop >= from;) {
        sf_ticks took = records[i].stop - records[i].start;
        if (records[i].id != id)
            continue;
        calls++;
        sum += took;
        total += records[i].recursive ? 0 : took;
        self += took - records[i].within;
        best = MIN(best, took);
        worst = MAX(worst, took);
    }
    struct sf_probe_row row = sf_snapshot_row(snapshot, id);
    struct sf_probe_figures got = sf_snapshot_figures(snapshot, &row, window);
    assert_int_equal(got.elapsed, snapshot->now - from);
    assert_int_equal(got.calls, calls);
    assert_int_equal(got.total, total);
    assert_int_equal(got.self, self);
    if (calls) {
        assert_int_equal(got.best, best);
        assert_int_equal(got.worst, worst);
        assert_int_equal(got.mean, sum / calls);
    }
}

static void check_unaccounted(const struct sf_probe_snapshot *snapshot, enum sf_probe_window window)
{
    sf_ticks from = expected_start(window, snapshot->now), idle = 0;
    for (size_t i = record_count; i-- > 0 && records[i].stop >= from;)
        if (records[i].id == SF_OUTSIDE)
            idle += records[i].stop - MAX(records[i].start, from);
    for (int i = 0; i < THREADS; i++)
        if (!threads[i].depth)
            idle += snapshot->now - MAX(threads[i].idle_since, from);
    struct sf_probe_row row = sf_snapshot_row(snapshot, SF_OUTSIDE);
    assert_int_equal(sf_snapshot_figures(snapshot, &row, window).total, idle);
}

static void check(sf_ticks now)
{
    struct sf_probe_snapshot snapshot = { .profiler = profiler, .now = now, .seconds_per_tick = 1 };
    for (enum sf_probe_window window = SF_SINCE_START; window <= SF_LAST_24H; window++) {
        for (int i = 0; i < PROBES; i++)
            check_probe(&snapshot, ids[i], window);
        check_unaccounted(&snapshot, window);
    }
}

/* Mostly bursts, with pauses long enough for each ring to go round, and some exact step edges. */
static sf_ticks later(sf_ticks now)
{
    sf_ticks kind = random_below(10000);
    if (kind < 200)
        return now + second / 10 - (now - origin) % (second / 10);
    sf_ticks longest = kind < 9500 ? second / 20 : kind < 9990 ? 20 * second : 7200 * second;
    return now + random_below(longest);
}

static void every_window_is_exact_over_48_hours(void **state)
{
    (void)state;
    profiler = sf_profiler_new((struct sf_timeline){ .start = origin, .step = second / 10 });
    for (int i = 0; i < PROBES; i++)
        ids[i] = sf_profiler_intern(profiler, (char[]){ (char)('a' + i), 0 });
    for (int i = 0; i < THREADS; i++)
        threads[i] = (struct thread){ sf_recorder_open(profiler, origin), .idle_since = origin };

    sf_ticks now = origin;
    for (int step = 0; now < origin + 48 * (3600 * second); step++) {
        /* The last thread wakes so seldom that it hands over calls older than the rings. */
        struct thread *thread = &threads[random_below(500) ? random_below(2) : 2];
        if (thread->depth == DEEPEST || (thread->depth && random_below(2)))
            end(thread, now);
        else
            begin(thread, now);
        now = later(now);
        if (step % 97 == 0)
            check(now);
    }
    assert_true(record_count > 10000);
    check(now);
    check(now + 30 * (3600 * second));

    for (int i = 0; i < THREADS; i++)
        sf_recorder_close(threads[i].recorder, now);
    sf_profiler_free(profiler);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_window_is_exact_over_48_hours) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
