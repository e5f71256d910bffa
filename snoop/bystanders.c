#include "snoop/bystanders.h"

#include <math.h>
#include <stdlib.h>

#include "base/interrupt.h"

/* About 200 MB/s of lines: a hundred times what an idle server reads from memory. */
#define LOAD_PER_SECOND 3e6
/* One L2 miss may be looked up more than once. */
#define COUNTS_PER_MISS 3.0
/* What reading the counters, and waking the threads, may add. */
#define COUNTS_PER_COLUMN 32.0
#define LISTEN_NS UINT64_C(2000000)

struct ear {
    struct sf_counters *counters;
    enum sf_role role;
    size_t reader;
    uint64_t *values[2], ns[2];
    size_t readings;
    enum sf_status status;
    struct sf_error *err;
};

static const struct sf_column *telltale(const struct sf_counters *counters)
{
    static const enum sf_role roles[] = { SF_ROLE_LOOKUPS, SF_ROLE_DRAM_READS };
    for (size_t i = 0; counters && i < SF_COUNT(roles); i++)
        for (size_t c = 0; c < counters->column_count; c++)
            if (counters->columns[c].event->role == roles[i])
                return &counters->columns[c];
    return NULL;
}

bool sf_bystanders_audible(const struct sf_counters *counters)
{
    return telltale(counters) != NULL;
}

static bool is_load(const struct ear *ear, double count, double seconds)
{
    double own = COUNTS_PER_COLUMN * (double)ear->counters->column_count;
    return count - own > LOAD_PER_SECOND * seconds;
}

static uint64_t read_then_sleep(void *context, size_t member)
{
    (void)member;
    struct ear *ear = context;
    size_t i = ear->readings++;
    ear->ns[i] = sf_machine_now_ns(ear->counters->platform->machine);
    ear->status = sf_counters_read(ear->counters, ear->reader, ear->values[i], ear->err);
    return i == 0 && ear->status == SF_OK ? ear->ns[0] + LISTEN_NS : 0;
}

static enum sf_status listen_to_idle_socket(struct ear *ear, bool *heard)
{
    const struct sf_counters *counters = ear->counters;
    const struct sf_crew crew = {
        .cpus = &counters->readers[ear->reader].cpu,
        .count = 1,
        .visit = read_then_sleep,
        .context = ear,
        .alarm = &sf_interrupt_alarm,
    };
    SF_TRY(sf_machine_run_crew(counters->platform->machine, &crew, ear->err));
    if (ear->status != SF_OK || ear->readings < 2)
        return ear->status;
    double count = 0;
    for (size_t c = 0; c < counters->column_count; c++)
        if (counters->columns[c].event->role == ear->role)
            count +=
                (double)sf_delta(ear->values[0][c], ear->values[1][c], counters->columns[c].width);
    *heard = is_load(ear, count, (double)(ear->ns[1] - ear->ns[0]) / 1e9);
    return SF_OK;
}

enum sf_status sf_bystanders_heard(struct sf_counters *counters, const struct sf_trial *trial,
                                   bool listen, bool *heard, struct sf_error *err)
{
    const struct sf_column *column = telltale(counters);
    *heard = false;
    if (!column)
        return SF_OK;
    struct ear ear = { counters, column->event->role, column->reader, .err = err };
    double count = sf_trial_count(trial, counters, ear.role);
    double seconds = trial->reader_seconds[ear.reader];
    if (!is_load(&ear, count, seconds))
        return SF_OK;

    /* NaN without the cores' counters: any of the traffic may then be ours. */
    double misses = fmax(sf_trial_count(trial, counters, SF_ROLE_L2_MISSES),
                         sf_trial_count(trial, counters, SF_ROLE_L2_FILLS));
    *heard = is_load(&ear, count - COUNTS_PER_MISS * misses, seconds);
    if (*heard || !listen)
        return SF_OK;

    ear.values[0] = calloc(2 * counters->column_count, sizeof *ear.values[0]);
    if (!ear.values[0])
        return sf_fail_memory(err);
    ear.values[1] = ear.values[0] + counters->column_count;
    enum sf_status status = listen_to_idle_socket(&ear, heard);
    free(ear.values[0]);
    return status;
}
