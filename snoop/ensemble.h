/* Many trials of one workload, each on other pages of a pool that is faulted in once. */
#pragma once

#include "base/random.h"
#include "snoop/conflicts.h"
#include "snoop/experiment.h"

enum { SF_MAX_TRIALS = 100000 };

struct sf_plan {
    uint64_t trials; /* 0: ten, or with `offset_step` one for each offset */
    enum sf_page_size page_size;
    bool or_transparent;  /* see sf_workload_get_pages() */
    uint64_t pool_factor; /* pages in the pool for each that a trial uses; 0 for the default */
    uint64_t pool_bytes;  /* or the pool's size outright, which must then be had */
    uint64_t offset_step; /* if non-zero, trials sweep the array's start over multiples of this */
    bool pick;
};

struct sf_ensemble {
    struct sf_machine *machine;
    struct sf_plan plan; /* with `trials` filled in */
    struct sf_pages *pool;
    size_t pages_wanted;      /* in the pool */
    struct sf_error shortage; /* why they are not of the planned size, if they are not */
    uint64_t bytes;           /* of the array */
    size_t pages_a_trial;     /* the pool's leading slots */
    uint64_t offset_count;    /* at which the array fits into them; 1 without a sweep */
    struct sf_random random;
};

/* Takes the pool, settling for a smaller one if it must. Writes no register. */
enum sf_status sf_ensemble_open(struct sf_ensemble *ensemble, struct sf_machine *machine,
                                const struct sf_workload *workload, const struct sf_plan *plan,
                                struct sf_error *err);
void sf_ensemble_close(struct sf_ensemble *ensemble); /* takes a zeroed one */

/* One measurement. Picking makes two with the same index: as drawn, and then as picked. */
struct sf_result {
    uint64_t index;
    bool picked;
    double picking_seconds; /* NaN unless picked */
    struct sf_array array;  /* its pages are NULL where the kernel hides them */
    struct sf_trial trial;
    const char *failure; /* what moved, if the trial has SF_FLAG_MOVED */
};

typedef enum sf_status sf_result_handler(void *context, const struct sf_result *result,
                                         struct sf_error *err);

/* A trial that fails is handed on like the others, and the rest still run. `slices` may be NULL. */
enum sf_status sf_ensemble_run(struct sf_ensemble *ensemble, struct sf_experiment *experiment,
                               const struct sf_slices *slices, sf_result_handler *handle,
                               void *context, struct sf_error *err);
