/* Tells whether something other than a trial's own threads was loading the socket. */
#pragma once

#include "snoop/experiment.h"

/* It takes the slices' lookups, or else memory reads. `counters` may be NULL. */
bool sf_bystanders_audible(const struct sf_counters *counters);

/* A trial full of evictions drowns other traffic, so with `listen` the idle socket is then counted
 * too. Where nothing is audible, nothing is heard. */
enum sf_status sf_bystanders_heard(struct sf_counters *counters, const struct sf_trial *trial,
                                   bool listen, bool *heard, struct sf_error *err);
