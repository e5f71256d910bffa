/* Chooses, from a pool, pages that do not conflict. A hash proposes; measurement decides. */
#pragma once

#include "snoop/experiment.h"

/* Rearranges `pool` so that its leading slots, as many as the experiment's workload covers, hold
 * the choice. It goes by evictions where they are counted and by time otherwise. `slices` and
 * `report` may be NULL. The report's "before" is the leading slots as they came. */
enum sf_status sf_pick(struct sf_experiment *experiment, struct sf_pages *pool,
                       const struct sf_slices *slices, struct sf_buffer_report *report,
                       struct sf_error *err);

/* The pages that a workload covers. No cache holds more, so larger memory is picked as a row of
 * such windows, each free of conflicts within itself. */
size_t sf_pick_window_pages(const struct sf_workload *workload, size_t page_bytes);

/* sf_pick() for each of the leading `windows` windows. The report is on a sample of them. */
enum sf_status sf_pick_windows(struct sf_experiment *experiment, struct sf_pages *pool,
                               size_t windows, const struct sf_slices *slices,
                               struct sf_buffer_report *report, struct sf_error *err);
