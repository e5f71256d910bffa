/* `sftest explain` gathers the object that --json prints, and makes its text from that. */
#pragma once

#include "snoop/verdict.h"

/* predict.c */

/* Why the model has nothing to say of this run; NULL if it has. */
const char *why_no_prediction(const struct sf_recording *recording, const struct sf_run *run,
                              const struct sf_conflicts *conflicts);
/* Fills `conflicts` with the run's memory, and describes the result. NULL if out of memory. */
json_t *predict(const struct sf_run *run, struct sf_conflicts *conflicts);
/* Then adds the overfull sets, and the pages that collide in them. */
enum sf_status add_collisions(json_t *prediction, const struct sf_run *run,
                              const struct sf_conflicts *conflicts, struct sf_error *err);

/* show_explanation.c */
enum sf_status show_explanation(const json_t *explanation, bool in_full, struct sf_error *err);
