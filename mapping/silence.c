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

static struct sf_silence_stage stage_for(const struct sf_response *response, uint32_t times,
                                         struct risk risk)
{
    return (struct sf_silence_stage){ times, sf_response_least(response, times, risk.short_count),
                                      risk.sigmas };
}

static double ns_per_line(const struct sf_gauge *gauge, const struct sf_silence_stage *stage,
                          size_t lines)
{
    const struct sf_response *response = &gauge->response;
    double touching_ns = response->access_ns * stage->times * (double)lines;
    double alarms = 0, chance = 0, known = -1;
    for (unsigned s = 0; s < response->slices; s++) {
        double background = sf_response_background(response, s, touching_ns + response->reading_ns);
        if (background != known)
            chance = poisson_tail(background, limit(stage, background));
        known = background;
        alarms += chance;
    }
    /* Where alarms are common, so are the third and fourth stages. */
    double again = alarms * (1 + 4 * alarms);
    double reading_ns = response->reading_ns * (gauge->meter.prefetching ? 2 : 1);
    return (touching_ns * (1 + 2 * again) + reading_ns * (1 + again)) / (double)lines;
}

enum sf_status sf_silence_plan(const struct sf_gauge *gauge, struct sf_silence_plan *plan,
                               struct sf_error *err)
{
    if (plan->edition == gauge->edition)
        return SF_OK;
    const struct sf_response *response = &gauge->response;
    const struct risk *risk = risks[plan->rigour];
    double best_ns = response->access_ns * MOST_ACCESSES + 2 * response->reading_ns;
    uint32_t best_times = 0;
    for (uint32_t times = 2; times * response->access_ns < best_ns; times += 1 + times / 24) {
        struct sf_silence_stage stage = stage_for(response, times, risk[0]);
        for (size_t lines = 1; lines <= SF_MAX_BATCH && stage.least > 0; lines += 1 + lines / 8) {
            double ns = ns_per_line(gauge, &stage, lines);
            if (ns < best_ns) {
                best_ns = ns;
                best_times = times;
                plan->lines = lines;
            }
        }
    }
    if (!best_times)
        return sf_fail(err, SF_INCONCLUSIVE, "the socket is too busy for small weights");
    for (unsigned i = 0; i < SF_SILENCE_STAGES; i++)
        plan->stages[i] = stage_for(response, best_times << i, risk[i > 0]);
    plan->edition = gauge->edition;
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
