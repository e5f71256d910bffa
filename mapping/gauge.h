/* A meter that keeps itself calibrated: it waits out bursts and follows a changing background. */
#pragma once

#include "base/random.h"
#include "mapping/meter.h"
#include "mapping/response.h"

struct sf_gauge {
    struct sf_meter meter;
    struct sf_response response;
    unsigned edition; /* of the response: 0 before calibration, and plans hold while it stays */
    struct sf_random random;
    double margin; /* as in sf_mapper_facts */

    unsigned quiet_streak;
    double burst_ratio; /* a reading this many times as loud as expected is taken again */
};

struct sf_reading {
    struct sf_counts counts;
    double level; /* of the background against the response's: 1, or less if plainly quieter */
};

/* Turns to a page, and calibrates on the first. */
enum sf_status sf_gauge_aim(struct sf_gauge *gauge, struct sf_page page, struct sf_error *err);

enum sf_status sf_gauge_read(struct sf_gauge *gauge, const struct sf_batch *batch,
                             struct sf_reading *out, struct sf_error *err);

/* The mean of the Poisson part of a slice's background in this reading. */
static inline double sf_reading_background(const struct sf_gauge *gauge,
                                           const struct sf_reading *reading, unsigned slice)
{
    return reading->level * sf_response_background(&gauge->response, slice, reading->counts.ns);
}

/* What a slice counted beyond its expected background. */
static inline double sf_reading_excess(const struct sf_gauge *gauge,
                                       const struct sf_reading *reading, unsigned slice)
{
    return reading->counts.lookups[slice] - gauge->response.steady[slice] -
           sf_reading_background(gauge, reading, slice);
}
