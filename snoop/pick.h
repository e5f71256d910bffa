/* Chooses, from a pool, pages that do not conflict. A hash proposes; measurement decides. */
#pragma once

#include "snoop/experiment.h"

/* Rearranges `pool` so that its leading slots, as many as the experiment's workload covers, hold
 * the choice. It goes by evictions where they are counted and by time otherwise. `slices` may be
 * NULL. The report's "before" is the leading slots as they came. */
enum sf_status sf_pick(struct sf_experiment *experiment, struct sf_pages *pool,
                       const struct sf_slices *slices, struct sf_buffer_report *report,
                       struct sf_error *err);
