#include "mapping/gauge.h"

#include <math.h>

#include "mapping/calibrate.h"

/* Louder for longer than this is no burst but the new background; likewise quieter. */
enum { LONGEST_BURST_NS = 30 * 1000 * 1000, LONGEST_LULL = 8 };

static enum sf_status calibrate(struct sf_gauge *gauge, struct sf_error *err)
{
    SF_TRY(sf_calibrate(&gauge->meter, &gauge->response, err));
    gauge->edition++;
    gauge->quiet_streak = 0;
    return SF_OK;
}

enum sf_status sf_gauge_aim(struct sf_gauge *gauge, struct sf_page page, struct sf_error *err)
{
    gauge->meter.page = page;
    if (gauge->edition)
        return SF_OK;
    gauge->burst_ratio = 1.1;
    return calibrate(gauge, err);
}

/* Judges by the socket's total, which is the same whichever slices own the lines. */
static enum sf_status take(struct sf_gauge *gauge, const struct sf_batch *batch,
                           struct sf_reading *out, bool *loud, struct sf_error *err)
{
    SF_TRY(sf_meter_count(&gauge->meter, batch, &out->counts, err));
    const struct sf_response *response = &gauge->response;
    double accesses = 0, total = 0, background = 0;
    for (size_t i = 0; i < batch->count; i++)
        accesses += batch->times[i];
    for (unsigned s = 0; s < response->slices; s++) {
        total += out->counts.lookups[s] - response->steady[s];
        background += sf_response_background(response, s, out->counts.ns);
    }
    double ours = accesses * response->gain;
    double chance = 4 * sqrt(background + sf_response_variance(response, accesses) + 1);
    *loud = total > gauge->burst_ratio * (ours + background) + chance;
    bool quiet = total < 0.97 * ours + background - chance;
    out->level = quiet ? fmax(0, total - ours) / fmax(1, background) : 1;
    gauge->quiet_streak = quiet ? gauge->quiet_streak + 1 : 0;
    return SF_OK;
}

enum sf_status sf_gauge_read(struct sf_gauge *gauge, const struct sf_batch *batch,
                             struct sf_reading *out, struct sf_error *err)
{
    if (gauge->quiet_streak >= LONGEST_LULL)
        SF_TRY(calibrate(gauge, err));

    bool loud = true;
    for (double waited_ns = 0; loud && waited_ns < LONGEST_BURST_NS; waited_ns += out->counts.ns)
        SF_TRY(take(gauge, batch, out, &loud, err));
    if (!loud)
        return SF_OK;

    SF_TRY(calibrate(gauge, err));
    sf_meter_evict(&gauge->meter, batch->lines, batch->count);
    SF_TRY(take(gauge, batch, out, &loud, err));
    /* Not a matter of calibration, then. A loud reading can fail a test but never pass one. */
    if (loud)
        gauge->burst_ratio *= 1.25;
    return SF_OK;
}
