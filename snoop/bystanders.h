/* Tells whether something other than a trial's own threads was loading the socket. */
#pragma once

#include "snoop/experiment.h"

/* Goes by the slices' lookups, or else by memory reads; with neither, nothing is heard. A trial
 * full of evictions drowns other traffic, so with `listen` the idle socket is then counted too. */
enum sf_status sf_bystanders_heard(struct sf_counters *counters, const struct sf_trial *trial,
                                   bool listen, bool *heard, struct sf_error *err);
