/* How a socket's lookup counters answer: to our accesses, and to everything else. */
#pragma once

#include <stdbool.h>

#include "base/table_pair.h"

/* Between two readings `ns` apart a slice counts, besides our accesses, `steady` lookups and a
 * Poisson number with the mean that sf_response_background() gives. */
struct sf_response {
    unsigned slices;
    double gain; /* lookups counted for one access */
    double access_ns, reading_ns;
    double rate[SF_MAX_SLICES];   /* lookups a nanosecond */
    double offset[SF_MAX_SLICES]; /* mean lookups that a reading itself causes */
    double steady[SF_MAX_SLICES]; /* the part of the offset that never varies */
};

static inline double sf_response_background(const struct sf_response *response, unsigned slice,
                                            double ns)
{
    return response->offset[slice] - response->steady[slice] + response->rate[slice] * ns;
}

/* What each slice counted over readings in which it owned none of the lines. */
struct sf_background {
    double lookups[SF_MAX_SLICES], ns[SF_MAX_SLICES], readings[SF_MAX_SLICES];
    unsigned dips; /* counts too far below their mean for a Poisson background */
};

void sf_background_add(struct sf_background *tally, unsigned slices, unsigned owner,
                       const double *lookups, double ns);

/* Sets the rates from a tally, and lowers any offset that the tally rules out. */
void sf_response_fit(struct sf_response *response, const struct sf_background *tally);
/* True if a slice was so much quieter than expected that a wrong line could have hidden there. */
bool sf_response_overestimates(const struct sf_response *response,
                               const struct sf_background *tally);

/* The variance of what `times` accesses count. */
double sf_response_variance(const struct sf_response *response, double times);
/* What `times` accesses count at the least, except with probability `risk`. */
double sf_response_least(const struct sf_response *response, unsigned times, double risk);

/* Sorts the values. */
double sf_median(double *values, size_t count);
