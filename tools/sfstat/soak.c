#include "tools/sfstat/soak.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum mode { ASLEEP, SPINNING, CLOSING };

/* Semaphores, because the sampler must never wait for a lock that an idle thread holds. */
struct soak {
    struct sf_machine *machine;
    _Atomic enum mode mode;
    sem_t ready;
    struct sf_error error; /* of the thread that is starting */
    size_t count;
    struct spinner {
        struct soak *soak;
        int cpu;
        sem_t changed;
        pthread_t thread;
    } spinners[];
};

static void *spin(void *argument)
{
    struct spinner *spinner = argument;
    struct soak *soak = spinner->soak;
    if (sf_machine_pin(soak->machine, spinner->cpu, &soak->error) == SF_OK &&
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) != 0)
        sf_error_set_errno(&soak->error, "cannot lower a thread to idle priority");
    sem_post(&soak->ready);

    for (enum mode mode; (mode = soak->mode) != CLOSING;)
        if (mode == ASLEEP)
            sem_wait(&spinner->changed);
    return NULL;
}

enum sf_status soak_open(struct sf_machine *machine, const int *cpus, size_t count,
                         struct soak **out, struct sf_error *err)
{
    struct soak *soak = *out = calloc(1, sizeof *soak + count * sizeof *soak->spinners);
    if (!soak)
        return sf_fail_memory(err);
    soak->machine = machine;
    sem_init(&soak->ready, 0, 0);
    for (size_t i = 0; i < count; i++) {
        struct spinner *spinner = &soak->spinners[i];
        *spinner = (struct spinner){ .soak = soak, .cpu = cpus[i] };
        sem_init(&spinner->changed, 0, 0);
        errno = pthread_create(&spinner->thread, NULL, spin, spinner);
        if (errno != 0)
            return sf_fail_errno(err, "cannot start a thread for CPU %d", cpus[i]);
        soak->count++;
        TEMP_FAILURE_RETRY(sem_wait(&soak->ready));
        if (soak->error.status != SF_OK)
            return sf_fail(err, soak->error.status, "%s", soak->error.message);
    }
    return SF_OK;
}

static void set_mode(struct soak *soak, enum mode mode)
{
    if (atomic_exchange(&soak->mode, mode) == ASLEEP && mode != ASLEEP)
        for (size_t i = 0; i < soak->count; i++)
            sem_post(&soak->spinners[i].changed);
}

void soak_spin(struct soak *soak, bool on)
{
    if (soak)
        set_mode(soak, on ? SPINNING : ASLEEP);
}

void soak_close(struct soak *soak)
{
    if (!soak)
        return;
    set_mode(soak, CLOSING);
    for (size_t i = 0; i < soak->count; i++)
        pthread_join(soak->spinners[i].thread, NULL);
    free(soak);
}
