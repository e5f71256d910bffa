/* Turns a session's events into its columns and its turns. Planning reads, and never writes. */
#pragma once

#include "counters/assign.h"
#include "counters/counters.h"
#include "counters/discovery.h"
#include "counters/turn.h"

struct sf_session {
    struct sf_event_set *sets; /* copies */
    size_t set_count;
    struct sf_turn *turns; /* for each reader, one for each set */
    size_t *current;       /* each reader's set */
    struct sf_guard *guard;
};

static inline struct sf_turn *sf_session_turn(const struct sf_session *session, size_t reader,
                                              size_t set)
{
    return &session->turns[reader * session->set_count + set];
}

/* A column that does not know its number yet, and where its values will come from. */
struct sf_draft {
    struct sf_column column;
    size_t rank; /* within its box, the same on every access path */
    bool by_perf;
    struct sf_register counter;
    struct sf_perf_event event;
    int perf_cpu;
};

struct sf_plan {
    struct sf_counters *counters;
    const struct sf_perf_target *task;
    struct sf_draft *drafts;
    size_t draft_count;
    bool has_aperf;
    struct sf_perf_event aperf; /* counts cycles without a counter */
};

/* Fills in the columns and turns of a session that has its sets and readers. */
enum sf_status sf_plan_session(struct sf_counters *counters, const struct sf_perf_target *task,
                               struct sf_error *err);

/* Whether the event is counted for a socket, rather than for a CPU or a task. */
bool sf_plan_socket_wide(const struct sf_platform *platform, const struct sf_event *event);

/* ---- The parts of a plan. ---- */

enum sf_status sf_plan_cpu(struct sf_plan *plan, size_t reader, struct sf_error *err);
enum sf_status sf_plan_boxes(struct sf_plan *plan, size_t reader, size_t set, enum sf_unit unit,
                             struct sf_error *err);

/* A draft with what the reader and the event tell. */
struct sf_draft sf_plan_draft(const struct sf_plan *plan, size_t reader, size_t set,
                              const struct sf_event *event, size_t rank);
enum sf_status sf_plan_register(struct sf_plan *plan, struct sf_draft draft,
                                struct sf_register counter, struct sf_error *err);
/* On the CPU that the PMU names for the draft's socket; without a PMU, on the reader's. */
enum sf_status sf_plan_perf(struct sf_plan *plan, struct sf_draft draft,
                            const struct sf_perf_pmu *pmu, struct sf_perf_event event,
                            struct sf_error *err);

/* An event of the CHAs or the channels as one box's PMU takes it, or why that would miscount. */
enum sf_status sf_plan_box_event(const struct sf_platform *platform, const struct sf_perf_pmu *pmu,
                                 const struct sf_event *event, struct sf_perf_event *out,
                                 struct sf_error *err);
/* Likewise an energy. */
enum sf_status sf_plan_energy_event(const struct sf_platform *platform,
                                    const struct sf_event *event, struct sf_perf_named *out,
                                    struct sf_error *err);

/* SF_BUSY for a control that someone else has enabled. */
enum sf_status sf_plan_refuse_held(const struct sf_register *control, uint64_t value,
                                   struct sf_error *err);
