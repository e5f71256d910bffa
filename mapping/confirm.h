/* Holds a map against the machine by silence, and finds the lines behind an alarm. */
#pragma once

#include "mapping/silence.h"

struct sf_confirmer {
    struct sf_gauge *gauge;
    struct sf_silence_plan plans[2]; /* by rigour */
    uint16_t lines[SF_HUGE_LINES], sorted[SF_HUGE_LINES];
};

void sf_confirmer_init(struct sf_confirmer *confirmer, struct sf_gauge *gauge);

/* The whole page. SF_MISMATCH names a wrong line. */
enum sf_status sf_confirm_page(struct sf_confirmer *confirmer, const uint8_t *map,
                               enum sf_rigour rigour, struct sf_error *err);

/* Likewise random lines: this page's share of a run's sampling, and at least enough to notice
 * another hash. */
enum sf_status sf_confirm_sample(struct sf_confirmer *confirmer, const uint8_t *map, double share,
                                 struct sf_error *err);

/* Corrects a run of lines until each of them has passed at SF_RIGOUR_EVERY_LINE. */
enum sf_status sf_confirm_or_repair(struct sf_confirmer *confirmer, uint8_t *map, unsigned first,
                                    unsigned count, struct sf_error *err);

/* SF_MISMATCH, in the words of all of the above, unless the two agree. */
enum sf_status sf_confirm_owner(const struct sf_gauge *gauge, unsigned line, unsigned mapped,
                                unsigned measured, struct sf_error *err);
