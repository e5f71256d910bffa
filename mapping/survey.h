/* Maps a page about which nothing is known. */
#pragma once

#include "mapping/confirm.h"

/* Every line of the result has passed the test of silence at SF_RIGOUR_EVERY_LINE. */
enum sf_status sf_survey(struct sf_confirmer *confirmer, uint8_t *map, struct sf_error *err);

/* The classic method on every line. */
enum sf_status sf_survey_classic(struct sf_gauge *gauge, uint8_t *map, struct sf_error *err);
