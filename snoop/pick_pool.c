#include "snoop/pick_pool.h"

#include <math.h>
#include <sys/param.h>

#include "mapping/slices.h"
#include "snoop/pick.h"

/* A page that one window turns down may suit the next, so spares need not grow with the pool. */
enum { WINDOWS_WITH_OWN_SPARES = 8 };
/* More would take minutes, and then run out of mappings. */
enum { MAX_SMALL_PAGES_MIB = 192 };

static enum sf_status get_pages(struct sf_machine *machine, const struct sf_workload *workload,
                                const struct sf_pool_request *request, struct sf_pages **out,
                                size_t *windows, struct sf_error *err)
{
    size_t page_bytes = sf_page_bytes(request->page_size);
    size_t window = sf_pick_window_pages(workload, page_bytes);
    *windows = (request->bytes - 1) / (window * page_bytes) + 1;
    size_t spares = (request->factor - 1) * MIN(*windows, WINDOWS_WITH_OWN_SPARES) * window;
    struct sf_page_request pages = {
        .size = request->page_size,
        .count = *windows * window + spares,
        .at_least = (request->or_less ? 1 : *windows) * window + MIN(spares, window),
        .inheritable = request->inheritable,
    };
    SF_TRY(sf_workload_get_pages(workload, machine, pages, request->or_transparent, out, err));
    size_t had = (*out)->count;
    if (request->or_less)
        *windows = MIN(*windows, (had - MIN(spares, had / 2)) / window);
    return SF_OK;
}

/* Counters that are refused, or that someone else holds, are left alone: time can judge too. */
static enum sf_status open_experiment(struct sf_platform *platform,
                                      const struct sf_workload *workload, const char *preset,
                                      struct sf_experiment **out, struct sf_error *err)
{
    struct sf_catalog *catalog;
    struct sf_event_set events = { 0 };
    SF_TRY(sf_catalog_open(platform, NULL, &catalog, err));
    enum sf_status status = SF_OK;
    if (sf_platform_need(platform, SF_UNIT_CHA, NULL) == SF_OK)
        status = sf_events_parse(catalog, preset, &events, err);
    if (status == SF_OK)
        status = sf_experiment_open(platform, workload, &events, out, err);
    if (status == SF_BUSY || status == SF_DENIED || status == SF_UNAVAILABLE)
        status = sf_experiment_open(platform, workload, NULL, out, err);
    sf_event_set_free(&events);
    sf_catalog_close(catalog);
    return status;
}

static enum sf_status pick(struct sf_platform *platform, const struct sf_workload *workload,
                           const char *dir, struct sf_pages *pool, size_t windows,
                           struct sf_buffer_report *report, struct sf_error *err)
{
    struct sf_slices *slices = NULL;
    enum sf_status status = sf_slices_open_for(platform, dir, &slices, err);
    if (dir && status != SF_OK && status != SF_UNAVAILABLE)
        return status;

    struct sf_experiment *experiment = NULL;
    status = open_experiment(platform, workload, pool->size == SF_PAGE_4K ? "default" : "evictions",
                             &experiment, err);
    if (status == SF_OK)
        status = sf_pick_windows(experiment, pool, windows, slices, report, err);
    sf_slices_close(slices);
    SF_TRY(sf_experiment_close(experiment, err)); /* a register left changed matters most */
    return status;
}

enum sf_status sf_pick_pool(struct sf_platform *platform, const struct sf_workload *workload,
                            const struct sf_pool_request *request, struct sf_pages **out,
                            struct sf_buffer_report *report, struct sf_error *err)
{
    if (request->page_size == SF_PAGE_4K && request->factor > 1 &&
        request->bytes > (uint64_t)MAX_SMALL_PAGES_MIB << 20)
        return sf_fail(err, SF_INVALID,
                       "at most %d MiB of 4 KiB pages can be picked; use huge pages",
                       MAX_SMALL_PAGES_MIB);
    struct sf_pages *pool;
    size_t windows;
    SF_TRY(get_pages(platform->machine, workload, request, &pool, &windows, err));

    size_t keep = windows * sf_pick_window_pages(workload, pool->page_bytes);
    *report = (struct sf_buffer_report){ NAN, NAN, NAN, NAN, 0, keep * pool->page_bytes };
    enum sf_status status = SF_OK;
    if (request->factor > 1)
        status = pick(platform, workload, request->dir, pool, windows, report, err);
    sf_machine_release_pages(platform->machine, pool, status == SF_OK ? keep : 0);
    if (status == SF_OK)
        *out = pool;
    return status;
}
