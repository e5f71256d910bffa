/* Measures which slice owns each of some lines. */
#pragma once

#include "mapping/gauge.h"

enum { SF_MAX_WEIGHTED = 8 }; /* lines in one weighted reading */

/* The classic method for one line: 1,000 serial accesses and three goodness tests, tried up to
 * 100 times. */
enum sf_status sf_owner_classic(struct sf_gauge *gauge, uint16_t line, uint8_t *owner,
                                struct sf_error *err);

/* Several distinct lines a reading; owners[i] is for lines[i]. Two counting errors can coincide and
 * pass its goodness test, so what it says must be confirmed before it reaches a map. */
enum sf_status sf_owners_measure(struct sf_gauge *gauge, const uint16_t *lines, size_t count,
                                 uint8_t *owners, struct sf_error *err);

/* How many lines one such reading takes. */
size_t sf_owners_per_reading(const struct sf_gauge *gauge);
