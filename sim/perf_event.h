/* One perf event: how its driver reads the request, and what it then counts. */
#pragma once

#include "sim/pmus.h"

struct sim_perf_event {
    const struct sim_pmu *pmu;
    uint64_t control, filters[2];
    unsigned counters; /* a bit for each that can take it; none if it needs no counter */
    int counter;       /* the one that the kernel chose */
    bool programmed;   /* that counter's register was written, and now decides what is counted */
    uint64_t count, seen;
};

enum sf_status sf_sim_perf_event_init(const struct sim *sim, const struct sf_perf_target *target,
                                      const struct sf_perf_event *request,
                                      struct sim_perf_event *out, struct sf_error *err);

uint64_t sf_sim_perf_event_total(struct sim *sim, const struct sim_perf_event *event, int cpu);

/* Writes its counter's control over whatever was there, or clears it. */
void sf_sim_perf_event_program(struct sim *sim, struct sim_perf_event *event, int cpu, bool on);
