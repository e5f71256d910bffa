#include "mapping/owners.h"

#include <inttypes.h>
#include <math.h>

enum { CLASSIC_ACCESSES = 1000, CLASSIC_TRIES = 100, LARGEST_UNIT = 1000 };

/* How far from a legal sum a count may lie, in units. */
static const double TOLERANCE = 0.4;

static bool classic_goodness(struct sf_gauge *gauge, const struct sf_reading *reading,
                             uint8_t *owner)
{
    unsigned slices = gauge->response.slices, over = 0;
    double highest = -INFINITY, second = 0, lowest = INFINITY, sum = 0;
    for (unsigned s = 0; s < slices; s++) {
        double share =
            sf_reading_excess(gauge, reading, s) / (CLASSIC_ACCESSES * gauge->response.gain);
        over += share > 0.95;
        sum += share;
        lowest = fmin(lowest, share);
        second = fmax(second, fmin(share, highest));
        if (share > highest) {
            highest = share;
            *owner = (uint8_t)s;
        }
    }
    bool good =
        over == 1 && (slices == 1 || (lowest < 0.2 && (sum - highest) / (slices - 1) < 0.4));
    if (good)
        gauge->margin = fmin(gauge->margin, 1 - second / highest);
    return good;
}

enum sf_status sf_owner_classic(struct sf_gauge *gauge, uint16_t line, uint8_t *owner,
                                struct sf_error *err)
{
    struct sf_batch batch = {
        .count = 1, .lines = { line }, .times = { CLASSIC_ACCESSES }, .serial = true
    };
    for (int attempt = 0; attempt < CLASSIC_TRIES; attempt++) {
        struct sf_reading reading;
        SF_TRY(sf_gauge_read(gauge, &batch, &reading, err));
        if (classic_goodness(gauge, &reading, owner))
            return SF_OK;
    }
    return sf_fail(err, SF_INCONCLUSIVE, "no single slice owned line 0x%" PRIx64 " in %d tries",
                   sf_meter_address(&gauge->meter, line), CLASSIC_TRIES);
}

/* Of k lines, the last is accessed `unit` times, the one before twice as often, and so on. */
struct weights {
    size_t lines;
    uint32_t unit;
};

static double reading_ns(const struct sf_response *response, struct weights weights)
{
    return response->reading_ns + response->access_ns * weights.unit * ((1U << weights.lines) - 1);
}

static bool counts_cleanly(const struct sf_response *response, unsigned loudest,
                           struct weights weights)
{
    double variance = sf_response_background(response, loudest, reading_ns(response, weights)) +
                      sf_response_variance(response, weights.unit << (weights.lines - 1));
    return TOLERANCE * response->gain * weights.unit >= 3 * sqrt(variance) + 0.5;
}

/* The least time for each line at which the noisiest slice still counts cleanly. */
static struct weights choose_weights(const struct sf_response *response)
{
    unsigned loudest = 0;
    for (unsigned s = 1; s < response->slices; s++)
        if (sf_response_background(response, s, 2 * response->reading_ns) >
            sf_response_background(response, loudest, 2 * response->reading_ns))
            loudest = s;

    struct weights best = { 1, LARGEST_UNIT };
    for (struct weights weights = { 1, 2 }; weights.lines <= SF_MAX_WEIGHTED; weights.lines++) {
        while (weights.unit < LARGEST_UNIT && !counts_cleanly(response, loudest, weights))
            weights.unit += 1 + weights.unit / 16;
        if (reading_ns(response, weights) / (double)weights.lines <
            reading_ns(response, best) / (double)best.lines)
            best = weights;
    }
    return best;
}

size_t sf_owners_per_reading(const struct sf_gauge *gauge)
{
    return choose_weights(&gauge->response).lines;
}

/* Each slice's count, in units, is a binary number with a bit for each line that it owns. Goodness:
 * every count is close to a whole number, and every line has exactly one owner. */
static bool decode(struct sf_gauge *gauge, const struct sf_reading *reading, struct weights weights,
                   uint8_t *owners)
{
    unsigned all = (1U << weights.lines) - 1, claimed = 0;
    double worst = 0;
    for (unsigned s = 0; s < gauge->response.slices; s++) {
        double units = sf_reading_excess(gauge, reading, s) / (gauge->response.gain * weights.unit);
        unsigned bits = (unsigned)fmin(fmax(0, round(units)), all);
        worst = fmax(worst, fabs(units - bits));
        if (worst > TOLERANCE || (bits & claimed))
            return false;
        claimed |= bits;
        for (; bits; bits &= bits - 1)
            owners[weights.lines - 1 - (size_t)__builtin_ctz(bits)] = (uint8_t)s;
    }
    if (claimed == all)
        gauge->margin = fmin(gauge->margin, 1 - 2 * worst);
    return claimed == all;
}

static enum sf_status measure_group(struct sf_gauge *gauge, const uint16_t *lines,
                                    struct weights weights, uint8_t *owners, struct sf_error *err)
{
    struct sf_batch batch = { .count = weights.lines };
    for (; weights.unit <= LARGEST_UNIT; weights.unit *= 2) {
        for (size_t i = 0; i < weights.lines; i++) {
            batch.lines[i] = lines[i];
            batch.times[i] = weights.unit << (weights.lines - 1 - i);
        }
        struct sf_reading reading;
        SF_TRY(sf_gauge_read(gauge, &batch, &reading, err));
        if (decode(gauge, &reading, weights, owners))
            return SF_OK;
    }
    for (size_t i = 0; i < weights.lines; i++)
        SF_TRY(sf_owner_classic(gauge, lines[i], &owners[i], err));
    return SF_OK;
}

enum sf_status sf_owners_measure(struct sf_gauge *gauge, const uint16_t *lines, size_t count,
                                 uint8_t *owners, struct sf_error *err)
{
    SF_PROBE("measure lines");
    sf_meter_evict(&gauge->meter, lines, count);
    struct weights planned = { 0 };
    unsigned edition = 0;
    for (size_t done = 0; done < count;) {
        if (edition != gauge->edition || planned.lines == 0) {
            edition = gauge->edition;
            planned = choose_weights(&gauge->response);
        }
        size_t wanted = count - done < planned.lines ? count - done : planned.lines;
        struct weights weights = { sf_meter_batchable(&gauge->meter, &lines[done], wanted),
                                   planned.unit };
        SF_TRY(measure_group(gauge, &lines[done], weights, &owners[done], err));
        done += weights.lines;
    }
    return SF_OK;
}
