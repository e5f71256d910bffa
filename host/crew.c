#include "host/crew.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "host/topology.h"

struct muster {
    void *host;
    const struct sf_crew *crew;
    _Atomic size_t awaited;
    _Atomic bool failed;
    struct sf_alarm complete; /* rings when all are bound, or one has failed */
    struct sf_error error;    /* of the first to fail */
};

struct member {
    struct muster *muster;
    size_t index;
    pthread_t thread;
};

static void fail(struct muster *muster, const struct sf_error *error)
{
    if (!atomic_exchange(&muster->failed, true))
        muster->error = *error;
    sf_alarm_ring(&muster->complete);
}

static bool report_for_duty(struct muster *muster, int cpu)
{
    struct sf_error error;
    if (sf_host_pin(muster->host, cpu, &error) != SF_OK)
        fail(muster, &error);
    else if (--muster->awaited == 0)
        sf_alarm_ring(&muster->complete);

    while (!sf_alarm_rung(&muster->complete))
        sf_alarm_sleep_until(&muster->complete, sf_monotonic_ns() + SF_NS_PER_S);
    return !muster->failed;
}

static void *serve(void *argument)
{
    static const struct sf_alarm silent;
    const struct member *member = argument;
    const struct sf_crew *crew = member->muster->crew;

    prctl(PR_SET_TIMERSLACK, 1UL); /* or every visit may be 50 µs late */
    if (report_for_duty(member->muster, crew->cpus[member->index]))
        for (uint64_t due; (due = crew->visit(crew->context, member->index)) != 0;)
            sf_alarm_sleep_until(crew->alarm ? crew->alarm : &silent, due);
    return NULL;
}

enum sf_status sf_host_run_crew(void *self, const struct sf_crew *crew, struct sf_error *err)
{
    struct muster muster = { .host = self, .crew = crew, .awaited = crew->count };
    struct member *members = calloc(crew->count + 1, sizeof *members);
    if (!members)
        return sf_fail_memory(err);

    size_t started = 0;
    for (; started < crew->count; started++) {
        struct member *member = &members[started];
        *member = (struct member){ .muster = &muster, .index = started };
        errno = pthread_create(&member->thread, NULL, serve, member);
        if (errno != 0) {
            struct sf_error error;
            sf_error_set_errno(&error, "cannot start a thread for CPU %d", crew->cpus[started]);
            fail(&muster, &error);
            break;
        }
    }
    for (size_t i = 0; i < started; i++)
        pthread_join(members[i].thread, NULL);
    free(members);
    return muster.failed ? sf_fail(err, muster.error.status, "%s", muster.error.message) : SF_OK;
}
