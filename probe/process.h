/* The probes of this process: one profiler, started by the first use. */
#pragma once

#include "probe/snapshot.h"

/* Fills in the caller's part of a snapshot, as of now. */
enum sf_status sf_process_snapshot(struct sf_probe_snapshot *out, struct sf_error *err);
/* Measures what a begin and an end cost the calling thread, in ticks. */
double sf_process_pair_ticks(void);

/* Writes the reports that the environment asks for. */
void sf_probe_report_at_exit(bool forked);
