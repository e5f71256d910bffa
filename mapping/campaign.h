/* One NUMA node under measurement: its pages, the mapper and its folder of the store. This is where
 * stored data earns its trust, or loses it. */
#pragma once

#include "base/table_pair.h"
#include "mapping/pool.h"
#include "mapping/store.h"
#include "report/progress.h"

struct sf_campaign_options {
    const char *dir; /* NULL for the default store */
    enum sf_page_size page_size;
    bool or_transparent, exhaustive;
    void (*note)(const char *message); /* hears of what was set aside or refused; may be NULL */
    struct sf_progress *progress;      /* may be NULL */
};

/* Pages, by what became of them. */
struct sf_census {
    size_t by_origin[SF_ORIGIN_IMPORTED + 1], reused, refused;
    uint64_t lines[SF_MAX_SLICES]; /* of each slice, over the pages with a map */
};

struct sf_campaign {
    struct sf_campaign_options options;
    const char *host;
    struct sf_pool pool;
    struct sf_mapper *mapper;
    struct sf_location root;
    struct sf_store store;
    struct sf_hash hash;
    struct sf_census census;

    bool inherited;        /* the folder held something when we came */
    bool hash_was_damaged; /* and is now set aside */
    uint64_t saved_reach;  /* how much the hash said when it was last read or written */
    size_t refused_in_a_row;
};

/* Takes `pages` pages, or `at_least`, and the counters, and only then touches the store. With
 * `existing`, that folder is used and need not be writable. The caller closes it either way. */
enum sf_status sf_campaign_open(struct sf_campaign *campaign, struct sf_platform *platform,
                                int node, const struct sf_campaign_options *options, size_t pages,
                                size_t at_least, const struct sf_store *existing,
                                struct sf_error *err);
/* Gives the first failure: `status`, or else that of putting the registers back. */
enum sf_status sf_campaign_close(struct sf_campaign *campaign, enum sf_status status,
                                 struct sf_error *err);

/* Stores a map for each of the first `count` pages, but for those that the census has as refused.
 */
enum sf_status sf_campaign_build(struct sf_campaign *campaign, size_t count, struct sf_error *err);
/* Takes more pages, up to `limit`, until the hash is proven for the whole node. Stores no map. */
enum sf_status sf_campaign_solve(struct sf_campaign *campaign, size_t limit, struct sf_error *err);

/* Stops this host from ever using what the folder holds, and leaves the campaign an empty one. */
enum sf_status sf_campaign_disown(struct sf_campaign *campaign, struct sf_error *err);

void sf_campaign_note(const struct sf_campaign *campaign, const char *format, ...) SF_PRINTF(2, 3);
void sf_campaign_progress(const struct sf_campaign *campaign, size_t done, size_t total);

void sf_census_add_lines(struct sf_census *census, const uint8_t map[SF_HUGE_LINES]);
