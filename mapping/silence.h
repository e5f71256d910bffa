/* The test of silence: lines that a map gives to one slice are accessed together, and no other
 * slice may count more than its background.
 *
 * Each limit is the least that a wrong line and the background would count between them, so a wrong
 * line passes no more often than the rigour allows, however long the reading took. More traffic
 * than expected can only raise false alarms, and those cost time alone. */
#pragma once

#include "mapping/gauge.h"

enum { SF_SILENCE_STAGES = 4 };

struct sf_silence_plan {
    enum sf_rigour rigour;
    unsigned edition;   /* of the gauge's response */
    size_t lines;       /* in one test */
    double ns_per_line; /* expected */
    /* An alarm has the same lines taken again at the next stage. */
    struct sf_silence_stage {
        uint32_t times;
        double least;  /* counted by one line */
        double sigmas; /* how far the background may fall below its mean */
    } stages[SF_SILENCE_STAGES];
};

/* Brings a plan up to date with the gauge. It starts with only its rigour set. SF_INCONCLUSIVE if
 * no plan is cheaper than the classic method. */
enum sf_status sf_silence_plan(const struct sf_gauge *gauge, struct sf_silence_plan *plan,
                               struct sf_error *err);

/* Whether `slice` counts these evicted lines, and only it. Adds the others' counts to `tally`. */
enum sf_status sf_silence_test(struct sf_gauge *gauge, const struct sf_silence_plan *plan,
                               const uint16_t *lines, size_t count, unsigned slice,
                               struct sf_background *tally, bool *passed, struct sf_error *err);
