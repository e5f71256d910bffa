/* Simulated Xeons for the targets that name events. They stay open. */
#pragma once

#include <stdlib.h>

#include "counters/events.h"
#include "counters/generation.h"

static inline const struct sf_platform *fuzz_xeon(size_t choice)
{
    static const char *const specs[] = { "sim:hsx2", "sim:skx2", "sim:icx2", "sim:spr2",
                                         "sim:gnr2" };
    static struct sf_platform *platforms[SF_COUNT(specs)];
    const size_t i = choice % SF_COUNT(specs);
    struct sf_machine *machine;
    if (!platforms[i] &&
        (sf_machine_open(&(struct sf_machine_options){ .spec = specs[i] }, &machine, NULL) ||
         sf_platform_open(machine, NULL, &platforms[i], NULL)))
        abort();
    return platforms[i];
}

/* No input may get a bit into a register that the layout does not offer to events. */
static inline bool fuzz_within_layout(const struct sf_platform *xeon, const struct sf_event *event)
{
    const struct sf_box_layout *box = sf_generation_layout(xeon->generation)->units[event->unit];
    return !box ||
           (!(event->control & ~box->event_bits) && !(event->filters[0] & ~box->filter_bits[0]) &&
            !(event->filters[1] & ~box->filter_bits[1]));
}
