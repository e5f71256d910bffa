#include "mapping/silence.h"

#include <math.h>

enum { MOST_ACCESSES = 1000 };

/* A wrong line gets through a stage only if it counts unusually little, which has probability
 * `short_count`, or the background falls `sigmas` below its mean. A Poisson count's lower tail is
 * no heavier than the normal one. */
struct risk {
    double short_count, sigmas;
};

/* For the first stage and for each later one. In all, a wrong line passes SF_RIGOUR_STRUCTURE with
 * probability under 0.53, so 33 of them under 10^-9, and SF_RIGOUR_EVERY_LINE under 10^-6. */
static const struct risk risks[][2] = {
    [SF_RIGOUR_STRUCTURE] = { { 0.08, 0.11 }, { 0.004, 2.17 } },
    [SF_RIGOUR_EVERY_LINE] = { { 4.5e-7, 4.92 }, { 1e-8, 5.62 } },
};

/* The count, less its steady part, at which a slice that should be silent raises an alarm. */
static double limit(const struct sf_silence_stage *stage, double background)
{
    return stage->least + fmax(0, floor(background - stage->sigmas * sqrt(background)));
}

/* P(X >= count) for a Poisson X, by its signed root deviance: close enough to plan with. */
static double poisson_tail(double mean, double count)
{
    if (count < 1)
        return 1;
    double edge = count - 1.0 / 3;
    double deviance = edge * log(edge / fmax(mean, 1e-9)) + mean - edge;
    return erfc(copysign(sqrt(fmax(0, deviance)), edge - mean)) / 2;
}

/* The second stage takes `growth` times the accesses of the first, and each later one doubles. */
static void set_stages(const struct sf_response *response, struct sf_silence_plan *plan,
                       uint32_t times, uint32_t growth)
{
    for (unsigned i = 0; i < SF_SILENCE_STAGES; i++) {
        struct risk risk = risks[plan->rigour][i > 0];
        plan->stages[i] =
            (struct sf_silence_stage){ times, sf_response_least(response, times, risk.short_count),
                                       risk.sigmas };
        times *= i == 0 ? growth : 2;
    }
}

/* The expected time for each line of a right map, or something above `enough`. */
static double ns_per_line(const struct sf_gauge *gauge, const struct sf_silence_plan *plan,
                          double enough)
{
    const struct sf_response *response = &gauge->response;
    double lines = (double)plan->lines, total = 0, reached = 1, doubt[SF_MAX_SLICES];
    for (unsigned i = 0; i < SF_SILENCE_STAGES; i++) {
        const struct sf_silence_stage *stage = &plan->stages[i];
        double ns = response->reading_ns + response->access_ns * stage->times * lines;
        total += reached * (ns + (gauge->meter.prefetching ? response->reading_ns : 0)) / lines;
        if (total > enough)
            return total;

        double all_cleared = 1, chance = 0, known = -1;
        for (unsigned s = 0; s < response->slices; s++) {
            double background = sf_response_background(response, s, ns);
            if (background != known)
                chance = poisson_tail(background, limit(stage, background));
            known = background;
            doubt[s] = i == 0 ? chance : doubt[s] * chance;
            all_cleared *= 1 - doubt[s];
        }
        reached = 1 - all_cleared;
    }
    /* Past the last stage the lines are measured. A high price keeps that rare. */
    return total + reached * 10 * response->access_ns * MOST_ACCESSES;
}

enum sf_status sf_silence_plan(const struct sf_gauge *gauge, struct sf_silence_plan *plan,
                               struct sf_error *err)
{
    if (plan->edition == gauge->edition)
        return SF_OK;
    const struct sf_response *response = &gauge->response;
    double best_ns = response->access_ns * MOST_ACCESSES + 2 * response->reading_ns;
    struct sf_silence_plan trial = { .rigour = plan->rigour, .edition = gauge->edition };
    for (uint32_t times = 2; times * response->access_ns < best_ns; times += 1 + times / 24) {
        for (uint32_t growth = 1; growth <= 2; growth++) {
            set_stages(response, &trial, times, growth);
            for (trial.lines = 1; trial.lines <= SF_MAX_BATCH; trial.lines += 1 + trial.lines / 8) {
                trial.ns_per_line = ns_per_line(gauge, &trial, best_ns);
                if (trial.ns_per_line < best_ns) {
                    best_ns = trial.ns_per_line;
                    *plan = trial;
                }
            }
        }
    }
    if (plan->edition != gauge->edition)
        return sf_fail(err, SF_INCONCLUSIVE, "the socket is too busy for small weights");
    return SF_OK;
}

/* Cached lines and frozen boxes are silent too, so the owner has to be heard. */
static bool owner_is_heard(const struct sf_gauge *gauge, const struct sf_reading *reading,
                           unsigned slice, double accesses)
{
    double variance = sf_reading_background(gauge, reading, slice) +
                      sf_response_variance(&gauge->response, accesses);
    double expected = accesses * gauge->response.gain;
    return sf_reading_excess(gauge, reading, slice) >=
           fmax(0.5 * expected, 0.95 * expected - 4 * sqrt(variance));
}

static bool is_silent(const struct sf_gauge *gauge, const struct sf_reading *reading,
                      unsigned slice, const struct sf_silence_stage *stage)
{
    return reading->counts.lookups[slice] - gauge->response.steady[slice] <
           limit(stage, sf_reading_background(gauge, reading, slice));
}

static bool is_dip(const struct sf_gauge *gauge, const struct sf_reading *reading, unsigned slice)
{
    return sf_reading_excess(gauge, reading, slice) <
           -5 * sqrt(sf_reading_background(gauge, reading, slice)) - 1;
}

enum sf_status sf_silence_test(struct sf_gauge *gauge, const struct sf_silence_plan *plan,
                               const uint16_t *lines, size_t count, unsigned slice,
                               struct sf_background *tally, bool *passed, struct sf_error *err)
{
    unsigned slices = gauge->response.slices, doubted = slices;
    bool cleared[SF_MAX_SLICES] = { 0 };
    struct sf_batch batch = { .count = count };
    for (unsigned i = 0; i < SF_SILENCE_STAGES && doubted; i++) {
        const struct sf_silence_stage *stage = &plan->stages[i];
        for (size_t line = 0; line < count; line++) {
            batch.lines[line] = lines[line];
            batch.times[line] = stage->times;
        }
        struct sf_reading reading;
        SF_TRY(sf_gauge_read(gauge, &batch, &reading, err));
        sf_background_add(tally, slices, slice, reading.counts.lookups, reading.counts.ns);

        for (unsigned s = 0; s < slices; s++) {
            tally->dips += is_dip(gauge, &reading, s);
            if (cleared[s])
                continue;
            cleared[s] = s == slice
                             ? owner_is_heard(gauge, &reading, s, (double)count * stage->times)
                             : is_silent(gauge, &reading, s, stage);
            doubted -= cleared[s];
        }
    }
    *passed = doubted == 0;
    return SF_OK;
}
