/* Picking from start to finish: get the pages, open the counters and the store, pick, and give back
 * what was not chosen. */
#pragma once

#include "counters/platform.h"
#include "snoop/workload.h"

struct sf_pool_request {
    uint64_t bytes;
    bool or_less; /* settle for what there is, down to one window */
    enum sf_page_size page_size;
    bool or_transparent, inheritable;
    unsigned factor; /* pages tried for each page kept, at most; 1 picks nothing */
    const char *dir; /* the map store; NULL for the default */
};

/* Gives whole windows of the workload (see pick.h), which the caller releases. They are not zeroed.
 * If nothing is picked, the report's figures are NaN. */
enum sf_status sf_pick_pool(struct sf_platform *platform, const struct sf_workload *workload,
                            const struct sf_pool_request *request, struct sf_pages **out,
                            struct sf_buffer_report *report, struct sf_error *err);
