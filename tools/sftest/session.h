/* All that one `sftest` holds while it measures. Results are gathered as the object that --json
 * prints, and the text is made from that, so the two cannot disagree. */
#pragma once

#include <jansson.h>

#include "report/dump.h"
#include "report/progress.h"
#include "snoop/ensemble.h"

struct session {
    struct sf_platform *platform;
    struct sf_workload workload;
    struct sf_event_set events;
    struct sf_error refusal;   /* why we went on without them, if we did */
    struct sf_slices *slices;  /* NULL without maps */
    struct sf_conflicts tally; /* of lines in each slice; only with `slices` */
    struct sf_ensemble ensemble;
    struct sf_experiment *experiment;
    const struct sf_counters *counters; /* NULL if nothing is counted */
    struct sf_dump *dump;               /* NULL without -o */
    struct sf_progress progress;

    json_t *results;
    json_t *trials, *before; /* lists within `results`; `before` is NULL without --pick */
    size_t failed;           /* trials whose time or counts are void */
};

/* describe.c: each returns a new object, or NULL if out of memory. */
json_t *describe_settings(const struct session *session); /* a dump's "run" */
json_t *describe_setup(const struct session *session);
json_t *describe_trial(struct session *session, const struct sf_result *result, bool every_box);

/* record.c: the dump. Without one they do nothing. */
enum sf_status record_header(const struct session *session, struct sf_error *err);
enum sf_status record_trial(const struct session *session, const struct sf_result *result,
                            struct sf_error *err);
enum sf_status record_end(const struct session *session, enum sf_status outcome,
                          struct sf_error *err);

/* summarise.c: adds "summary", with --pick "before_summary", and "slow" to each trial. */
enum sf_status summarise(struct session *session, struct sf_error *err);

/* show_trial.c and show_summary.c */
void show_setup(const json_t *results);
enum sf_status show_trial(const json_t *trial, struct sf_error *err);
/* One or two trials; `titles` are as for sf_table_new(), the first being the rows' own. */
enum sf_status show_side_by_side(const char *titles, const json_t *const *trials, size_t count,
                                 struct sf_error *err);
enum sf_status show_summary(const json_t *results, bool in_full, struct sf_error *err);
