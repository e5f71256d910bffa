/* Fits the events of one unit into the counters and filters of one box. */
#pragma once

#include "counters/events.h"
#include "counters/generation.h"

struct sf_assignment {
    const struct sf_event *events[SF_MAX_BOX_COUNTERS]; /* by general counter; NULL if idle */
    unsigned count;
    uint64_t filters[SF_MAX_FILTERS];
    bool filtered[SF_MAX_FILTERS]; /* some event asked for that value */
};

/* Places the set's general events of `unit` on counters that have no bit in `taken`. If it can be
 * done at all it is; otherwise SF_INVALID names the events that clash. */
enum sf_status sf_assign(const struct sf_box_layout *layout, enum sf_unit unit,
                         const struct sf_event_set *set, uint32_t taken, struct sf_assignment *out,
                         struct sf_error *err);
