#include "mapping/response.h"

#include <math.h>
#include <stdlib.h>

#include "base/order.h"

double sf_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, sf_compare_doubles);
    return values[(count - 1) / 2];
}

void sf_background_add(struct sf_background *tally, unsigned slices, unsigned owner,
                       const double *lookups, double ns)
{
    for (unsigned s = 0; s < slices; s++) {
        if (s != owner) {
            tally->lookups[s] += lookups[s];
            tally->ns[s] += ns;
            tally->readings[s]++;
        }
    }
}

static double timed_lookups(const struct sf_response *response, const struct sf_background *tally,
                            unsigned slice)
{
    return tally->lookups[slice] - tally->readings[slice] * response->offset[slice];
}

static bool stands_out(const struct sf_response *response, const struct sf_background *tally,
                       unsigned slice, double rate)
{
    double expected = rate * tally->ns[slice];
    return fabs(timed_lookups(response, tally, slice) - expected) > 4 * sqrt(expected + 1);
}

/* A quiet slice counts only a handful, so those that do not stand out share one estimate. */
void sf_response_fit(struct sf_response *response, const struct sf_background *tally)
{
    double rates[SF_MAX_SLICES];
    size_t seen = 0;
    for (unsigned s = 0; s < response->slices; s++) {
        if (tally->ns[s] > 0) {
            response->offset[s] = fmin(response->offset[s], tally->lookups[s] / tally->readings[s]);
            response->steady[s] = fmin(response->steady[s], floor(response->offset[s]));
            rates[seen++] = timed_lookups(response, tally, s) / tally->ns[s];
        }
    }
    if (seen == 0)
        return;

    double typical = fmax(0, sf_median(rates, seen)), lookups = 0, ns = 0;
    for (unsigned s = 0; s < response->slices; s++) {
        if (!stands_out(response, tally, s, typical)) {
            lookups += timed_lookups(response, tally, s);
            ns += tally->ns[s];
        }
    }
    for (unsigned s = 0; s < response->slices; s++) {
        bool own = stands_out(response, tally, s, typical);
        double rate =
            own ? timed_lookups(response, tally, s) / tally->ns[s] : lookups / fmax(ns, 1);
        response->rate[s] = fmax(0, rate);
    }
}

bool sf_response_overestimates(const struct sf_response *response,
                               const struct sf_background *tally)
{
    /* Traffic that comes and goes has the right mean, but a wrong line can hide in each lull. */
    if (tally->dips > 1)
        return true;
    for (unsigned s = 0; s < response->slices; s++) {
        double readings = tally->readings[s];
        if (readings == 0)
            continue;
        double mean = sf_response_background(response, s, tally->ns[s] / readings);
        double shortfall = response->steady[s] + mean - tally->lookups[s] / readings;
        /* By more than chance explains, and by more than a quarter of a standard deviation. */
        if (shortfall > sqrt(mean) * (5 / sqrt(readings) + 0.25))
            return true;
    }
    return false;
}

/* An access counts a whole number of lookups, or now and then none. */
static double whole_gain(const struct sf_response *response)
{
    return fmax(1, ceil(response->gain - 0.05));
}

/* Never under 1.25%, which is about as closely as calibration knows the gain. */
static double loss(const struct sf_response *response)
{
    return fmax(0.0125, 1 - response->gain / whole_gain(response));
}

double sf_response_variance(const struct sf_response *response, double times)
{
    return times * loss(response) * whole_gain(response) * whole_gain(response);
}

double sf_response_least(const struct sf_response *response, unsigned times, double risk)
{
    double odds = loss(response) / (1 - loss(response));
    double log_chance = times * log1p(-loss(response)); /* of losing exactly `lost` */
    double covered = exp(log_chance);
    unsigned lost = 0;
    for (; lost < times && 1 - covered > risk; lost++) {
        log_chance += log(odds * (times - lost) / (lost + 1));
        covered += exp(log_chance);
    }
    return (times - lost) * whole_gain(response);
}
