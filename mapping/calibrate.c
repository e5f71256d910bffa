#include "mapping/calibrate.h"

#include <math.h>

enum { WINDOWS = 24, ACCESSES = 1000, ATTEMPTS = 8 };

static const double LEAST_GAIN = 0.2;

/* Equal readings, less those that a burst of other traffic fell on. */
struct windows {
    struct sf_counts counts[WINDOWS];
    size_t count;
    double ns; /* of a typical one */
};

struct moments {
    double mean, variance, least;
};

static void drop_bursts(struct windows *windows, unsigned slices)
{
    double totals[WINDOWS], sorted[WINDOWS], ns[WINDOWS];
    for (size_t i = 0; i < WINDOWS; i++) {
        totals[i] = 0;
        for (unsigned s = 0; s < slices; s++)
            totals[i] += windows->counts[i].lookups[s];
        sorted[i] = totals[i];
        ns[i] = windows->counts[i].ns;
    }
    windows->ns = fmax(1, sf_median(ns, WINDOWS));
    double calm = sf_median(sorted, WINDOWS);
    calm = fmin(calm, sorted[WINDOWS / 4] + 2 * sqrt(sorted[WINDOWS / 4]) + 2);
    windows->count = 0;
    for (size_t i = 0; i < WINDOWS; i++)
        if (totals[i] <= calm + 5 * sqrt(calm) + 5)
            windows->counts[windows->count++] = windows->counts[i];
}

/* Each window has one line of its own; with no accesses, it shows what a reading costs. */
static enum sf_status take_windows(struct sf_meter *meter, uint32_t accesses, struct windows *out,
                                   struct sf_error *err)
{
    struct sf_batch batch = { .count = accesses ? 1 : 0, .times = { accesses } };
    for (unsigned i = 0; i < WINDOWS; i++) {
        batch.lines[0] = (uint16_t)(i * 1361);
        sf_meter_evict(meter, batch.lines, batch.count);
        SF_TRY(sf_meter_count(meter, &batch, &out->counts[i], err));
    }
    drop_bursts(out, meter->slices);
    return SF_OK;
}

static struct moments moments_of(const struct windows *windows, unsigned slice)
{
    double sum = 0, squares = 0, least = INFINITY, n = (double)windows->count;
    for (size_t i = 0; i < windows->count; i++) {
        double lookups = windows->counts[i].lookups[slice];
        sum += lookups;
        squares += lookups * lookups;
        least = fmin(least, lookups);
    }
    return (struct moments){ sum / n, (squares - sum * sum / n) / fmax(1, n - 1), least };
}

/* The slice that counted the most beyond all that its idle readings could explain. */
static unsigned owner_of(const struct sf_counts *counts, const struct moments *idle,
                         const struct sf_response *response)
{
    double stretch = counts->ns / response->reading_ns, most = -INFINITY;
    unsigned owner = 0;
    for (unsigned s = 0; s < response->slices; s++) {
        double excess = counts->lookups[s] - idle[s].mean * stretch;
        if (excess > most) {
            most = excess;
            owner = s;
        }
    }
    return owner;
}

/* Rates and offsets each follow from the other, and settle in a few turns. */
static void fit_background(struct sf_response *response, const struct moments *idle,
                           double idle_windows, const struct sf_background *tally)
{
    for (int turn = 0; turn < 8; turn++) {
        sf_response_fit(response, tally);
        for (unsigned s = 0; s < response->slices; s++) {
            double timed = response->rate[s] * response->reading_ns;
            bool real = idle[s].mean - timed > 4 * sqrt((timed + 0.25) / idle_windows);
            response->offset[s] = real ? idle[s].mean - timed : 0;
        }
    }
    for (unsigned s = 0; s < response->slices; s++) {
        double unvarying = round(fmin(idle[s].mean - 1.5 * idle[s].variance, response->offset[s]));
        response->steady[s] = fmax(0, fmin(unvarying, idle[s].least));
        response->offset[s] = fmax(response->offset[s], response->steady[s]);
    }
}

static enum sf_status calibrate_once(struct sf_meter *meter, struct sf_response *out, bool *clean,
                                     struct sf_error *err)
{
    struct windows windows;
    struct moments idle[SF_MAX_SLICES] = { 0 };
    SF_TRY(take_windows(meter, 0, &windows, err));
    *out = (struct sf_response){ .slices = meter->slices, .reading_ns = windows.ns };
    for (unsigned s = 0; s < meter->slices; s++)
        idle[s] = moments_of(&windows, s);
    double idle_windows = (double)windows.count;

    SF_TRY(take_windows(meter, ACCESSES, &windows, err));
    out->access_ns = fmax(1, (windows.ns - out->reading_ns) / ACCESSES);
    struct sf_background tally = { 0 };
    unsigned owners[WINDOWS];
    for (size_t i = 0; i < windows.count; i++) {
        owners[i] = owner_of(&windows.counts[i], idle, out);
        sf_background_add(&tally, meter->slices, owners[i], windows.counts[i].lookups,
                          windows.counts[i].ns);
    }
    fit_background(out, idle, idle_windows, &tally);

    double gains[WINDOWS];
    for (size_t i = 0; i < windows.count; i++) {
        const struct sf_counts *counts = &windows.counts[i];
        double other = out->steady[owners[i]] + sf_response_background(out, owners[i], counts->ns);
        gains[i] = (counts->lookups[owners[i]] - other) / ACCESSES;
    }
    out->gain = sf_median(gains, windows.count);
    /* Noise mistaken for an answer would scatter. */
    double spread = gains[windows.count * 3 / 4] - gains[windows.count / 4];
    *clean = windows.count >= WINDOWS / 2 && idle_windows >= WINDOWS / 2.0 &&
             out->gain >= LEAST_GAIN && spread < 0.15 * out->gain;
    return SF_OK;
}

enum sf_status sf_calibrate(struct sf_meter *meter, struct sf_response *out, struct sf_error *err)
{
    SF_PROBE("calibrate");
    struct sf_response found;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool clean = false;
        SF_TRY(calibrate_once(meter, &found, &clean, err));
        if (clean) {
            *out = found;
            return SF_OK;
        }
    }
    if (found.gain < LEAST_GAIN)
        return sf_fail(err, SF_INCONCLUSIVE,
                       "no slice counts the loads of a flushed line; try 'sfinfo selftest'");
    return sf_fail(err, SF_INCONCLUSIVE,
                   "other traffic drowns the loads of a flushed line; try when the socket is idle");
}
