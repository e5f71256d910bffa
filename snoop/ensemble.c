#include "snoop/ensemble.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/interrupt.h"
#include "base/parse.h"
#include "snoop/pick.h"

enum { DEFAULT_TRIALS = 10, PICKING_FACTOR = 4, DRAWING_FACTOR = 16 };
/* Other users of a shared machine want huge pages too. */
#define DEFAULT_POOL_BYTES (UINT64_C(4) << 30)

static size_t pool_pages(const struct sf_ensemble *ensemble)
{
    const struct sf_plan *plan = &ensemble->plan;
    size_t needed = ensemble->pages_a_trial;
    if (plan->pool_bytes)
        return plan->pool_bytes / sf_page_bytes(plan->page_size);
    if (plan->pool_factor || plan->pick)
        return needed * (plan->pool_factor ? plan->pool_factor : PICKING_FACTOR);
    uint64_t draws = howmany(plan->trials, ensemble->offset_count);
    size_t wanted = MIN(needed * MIN(draws, DRAWING_FACTOR),
                        DEFAULT_POOL_BYTES / sf_page_bytes(plan->page_size));
    return MAX(wanted, needed);
}

static enum sf_status get_pool(struct sf_ensemble *ensemble, const struct sf_workload *workload,
                               struct sf_error *err)
{
    SF_PROBE("fault in the pool");
    const struct sf_plan *plan = &ensemble->plan;
    size_t needed = ensemble->pages_a_trial, wanted = ensemble->pages_wanted;
    if (wanted < needed + plan->pick)
        return sf_fail(err, SF_INVALID, "a pool of %zu pages is too small: a trial takes %zu%s",
                       wanted, needed, plan->pick ? ", and picking needs spares" : "");
    char size[24], limit[24];
    uint64_t bytes = wanted * sf_page_bytes(plan->page_size);
    uint64_t memory = sf_workload_memory(workload, &ensemble->machine->is.topology);
    if ((plan->pool_bytes || plan->pool_factor) && memory && bytes > memory)
        return sf_fail(err, SF_INVALID, "a pool of %s is more than the %s of memory here",
                       sf_format_size(size, bytes), sf_format_size(limit, memory));

    /* More small pages than a process may have mappings could not all be drawn. */
    struct sf_page_request request = { .size = plan->page_size, .count = wanted };
    if (!plan->pool_bytes || plan->page_size == SF_PAGE_4K)
        request.at_least = plan->pick ? MIN(2 * needed, wanted) : needed;
    enum sf_status status =
        sf_workload_get_pages(workload, ensemble->machine, request, plan->or_transparent,
                              &ensemble->pool, &ensemble->shortage);
    return status == SF_OK ? SF_OK : sf_fail(err, status, "%s", ensemble->shortage.message);
}

enum sf_status sf_ensemble_open(struct sf_ensemble *ensemble, struct sf_machine *machine,
                                const struct sf_workload *workload, const struct sf_plan *plan,
                                struct sf_error *err)
{
    struct sf_array array = { .page_bytes = sf_page_bytes(plan->page_size),
                              .bytes = sf_workload_bytes(workload) };
    size_t needed = sf_array_page_count(&array);
    uint64_t slack = needed * array.page_bytes - array.bytes;
    *ensemble = (struct sf_ensemble){
        .machine = machine,
        .plan = *plan,
        .bytes = array.bytes,
        .pages_a_trial = needed,
        .offset_count = plan->offset_step ? slack / plan->offset_step + 1 : 1,
        .random = { machine->is.seed },
    };
    if (plan->trials == 0)
        ensemble->plan.trials = plan->offset_step ? ensemble->offset_count : DEFAULT_TRIALS;
    if (ensemble->plan.trials > SF_MAX_TRIALS)
        return sf_fail(err, SF_INVALID, "%" PRIu64 " trials are more than the limit of %d",
                       ensemble->plan.trials, SF_MAX_TRIALS);
    ensemble->pages_wanted = pool_pages(ensemble);
    return get_pool(ensemble, workload, err);
}

void sf_ensemble_close(struct sf_ensemble *ensemble)
{
    sf_machine_release_pages(ensemble->machine, ensemble->pool, 0);
    ensemble->pool = NULL;
}

/* A partial Fisher-Yates shuffle. It starts with a spare, so that no trial repeats the last. */
static enum sf_status draw(struct sf_ensemble *ensemble, struct sf_error *err)
{
    size_t needed = ensemble->pages_a_trial, count = ensemble->pool->count;
    SF_PROBE("draw pages");
    for (size_t slot = 0; slot < needed && count > needed; slot++) {
        size_t first = slot == 0 ? needed : slot;
        size_t other = first + sf_random_below(&ensemble->random, count - first);
        SF_TRY(sf_machine_swap_pages(ensemble->machine, ensemble->pool, slot, other, err));
    }
    return SF_OK;
}

/* A page that moved is no longer where the pool says, and would fail every trial that drew it. */
static enum sf_status retire_moved_pages(struct sf_ensemble *ensemble, struct sf_error *err)
{
    struct sf_machine *machine = ensemble->machine;
    struct sf_pages *pool = ensemble->pool;
    size_t needed = ensemble->pages_a_trial, in_use = ensemble->plan.pick ? pool->count : needed;
    if (sf_machine_check_pages(machine, pool, 0, in_use, NULL) != SF_DISTURBED)
        return SF_OK;
    for (size_t slot = pool->count; slot-- > 0 && pool->count > needed;) {
        if (sf_machine_check_pages(machine, pool, slot, 1, NULL) != SF_DISTURBED)
            continue;
        SF_TRY(sf_machine_swap_pages(machine, pool, slot, pool->count - 1, err));
        sf_machine_release_pages(machine, pool, pool->count - 1);
    }
    return SF_OK;
}

/* Too few trials for every offset spread evenly from the first offset to the last. */
static uint64_t offset_of(const struct sf_ensemble *ensemble, uint64_t index)
{
    uint64_t trials = ensemble->plan.trials, offsets = ensemble->offset_count;
    bool sparse = trials > 1 && trials < offsets;
    uint64_t steps = sparse ? index * (offsets - 1) / (trials - 1) : index % offsets;
    return steps * ensemble->plan.offset_step;
}

struct job {
    struct sf_ensemble *ensemble;
    struct sf_experiment *experiment;
    const struct sf_slices *slices;
    sf_result_handler *handle;
    void *context;
};

static enum sf_status measure(const struct job *job, struct sf_result *result, struct sf_error *err)
{
    SF_PROBE("run and record a trial");
    const struct sf_pages *pool = job->ensemble->pool;
    const struct sf_placement placement = { .pages = pool,
                                            .offset = offset_of(job->ensemble, result->index),
                                            .listen = true };
    result->array = (struct sf_array){ pool->physical, pool->page_bytes, placement.offset,
                                       job->ensemble->bytes };
    struct sf_error cause;
    enum sf_status status = sf_experiment_run(job->experiment, &placement, &result->trial, &cause);
    if (status != SF_OK && status != SF_DISTURBED)
        return sf_fail(err, status, "%s", cause.message);
    struct sf_result told = *result;
    told.failure = status == SF_DISTURBED ? cause.message : NULL;
    return job->handle(job->context, &told, err);
}

static enum sf_status run_trial(const struct job *job, uint64_t index, struct sf_error *err)
{
    struct sf_ensemble *ensemble = job->ensemble;
    SF_TRY(sf_interrupt_check(err));
    if (index % ensemble->offset_count == 0)
        SF_TRY(draw(ensemble, err));
    SF_TRY(retire_moved_pages(ensemble, err));
    struct sf_result result = { .index = index, .picking_seconds = NAN };
    SF_TRY(measure(job, &result, err));
    if (!ensemble->plan.pick)
        return SF_OK;

    uint64_t start_ns = sf_machine_now_ns(ensemble->machine);
    SF_TRY(sf_pick(job->experiment, ensemble->pool, job->slices, NULL, err));
    result.picked = true;
    result.picking_seconds = (double)(sf_machine_now_ns(ensemble->machine) - start_ns) / 1e9;
    return measure(job, &result, err);
}

enum sf_status sf_ensemble_run(struct sf_ensemble *ensemble, struct sf_experiment *experiment,
                               const struct sf_slices *slices, sf_result_handler *handle,
                               void *context, struct sf_error *err)
{
    const struct job job = { ensemble, experiment, slices, handle, context };
    for (uint64_t index = 0; index < ensemble->plan.trials; index++)
        SF_TRY(run_trial(&job, index, err));
    return SF_OK;
}
