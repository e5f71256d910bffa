#include "host/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/interrupt.h"
#include "host/vectors.h"

enum {
    MAX_CPUS = 8192, /* the most that Linux can be built for on x86-64 */
    PERIOD = 251,    /* of the data: prime, so that a line read in place of another shows */
    MIN_WARM_UP_PASSES = 2,
    MAX_WARM_UP_PASSES = 64, /* half a millisecond on an L2, enough for AVX-512 to power up */
    PASSES_BETWEEN_POLLS = 16,
};

struct affinity {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

struct member {
    int bind_error;
    bool moved, wrong;
};

struct team {
    struct sf_kernel_run *run;
    const struct sf_vector_loops *loops;
    struct member *members;
    size_t size;   /* as OpenMP granted it */
    double *data;  /* of thread 0; the others' follow */
    size_t count;  /* of each thread's doubles */
    double filled; /* what they add up to at first */
    double reduced;
    _Atomic bool unbound;
};

/* Small whole numbers, whose sum is exact in any order. */
static void fill(double *data, size_t count)
{
    for (size_t i = 0; i < PERIOD && i < count; i++)
        data[i] = (double)(i + 1);
    for (size_t start = PERIOD; start < count; start += PERIOD)
        memcpy(data + start, data,
               (count - start < PERIOD ? count - start : PERIOD) * sizeof *data);
}

static double sum_of_fill(size_t count)
{
    size_t periods = count / PERIOD, rest = count % PERIOD;
    size_t sum = periods * (PERIOD * (PERIOD + 1) / 2) + rest * (rest + 1) / 2;
    return (double)sum;
}

static bool sum_passes(const struct team *team, const double *own, uint64_t passes)
{
    bool right = true;
    for (uint64_t pass = 0; pass < passes && !sf_interrupt_signal(); pass++)
        right &= team->loops->sum(own, team->count) == team->filled;
    return right;
}

static void write_passes(const struct team *team, double *own, uint64_t passes)
{
    for (uint64_t pass = 0; pass < passes && !sf_interrupt_signal(); pass++)
        team->loops->increment(own, team->count);
}

/* The loop that a user would write, with its barrier after each pass. */
static void reduction_passes(struct team *team, uint64_t passes)
{
    const double *data = team->data;
    double *sum = &team->reduced;
    size_t part = team->count, count = part * team->size;
    bool stop = false;
    for (uint64_t pass = 1; pass <= passes && !stop; pass++) {
#pragma omp for schedule(static, part) reduction(+ : sum[:1])
        for (size_t i = 0; i < count; i++)
            sum[0] += data[i];
        if (pass % PASSES_BETWEEN_POLLS == 0) {
#pragma omp single copyprivate(stop)
            stop = sf_interrupt_signal() != 0;
        }
    }
}

/* False if a result was already seen to be wrong. */
static bool run_passes(struct team *team, double *own, uint64_t passes)
{
    if (team->run->kernel == SF_KERNEL_SUM)
        return sum_passes(team, own, passes);
    if (team->run->kernel == SF_KERNEL_WRITE)
        write_passes(team, own, passes);
    else
        reduction_passes(team, passes);
    return true;
}

static bool final_result_is_right(const struct team *team, const double *own, uint64_t passes)
{
    if (team->run->kernel == SF_KERNEL_SUM)
        return true;
    bool writes = team->run->kernel == SF_KERNEL_WRITE;
    double got = writes ? team->loops->sum(own, team->count) : team->reduced;
    double expected = writes ? team->filled + (double)passes * (double)team->count
                             : team->filled * (double)passes * (double)team->size;
    /* Days of additions leave the range in which a double holds every whole number. */
    return expected < 0x1p53 ? got == expected : got > 0.999 * expected && got < 1.001 * expected;
}

static uint64_t warm_up_passes(uint64_t passes)
{
    uint64_t wanted = MIN_WARM_UP_PASSES + passes / 16;
    return MIN(wanted, MAX_WARM_UP_PASSES);
}

static void call_around_all(const struct sf_kernel_run *run, size_t thread, bool finished)
{
#pragma omp barrier
    if (thread == 0 && run->around_all)
        run->around_all(run->context, finished);
#pragma omp barrier
}

struct usage {
    uint64_t cpu_ns;
    long sleeps;
};

static struct usage usage_of_thread(void)
{
    const uint64_t cpu_ns = sf_thread_cpu_ns();
    struct rusage counts = { 0 };
    getrusage(RUSAGE_THREAD, &counts);
    return (struct usage){ cpu_ns, counts.ru_nvcsw };
}

/* A reduction's barrier may sleep, and that time cannot be told from time that was taken away. */
static uint64_t preempted_ns(struct usage before, struct usage after, uint64_t elapsed_ns)
{
    uint64_t ran_ns = after.cpu_ns - before.cpu_ns;
    return after.sleeps == before.sleeps && elapsed_ns > ran_ns ? elapsed_ns - ran_ns : 0;
}

static void work(struct team *team, size_t thread)
{
    struct sf_kernel_run *run = team->run;
    double *own = team->data + thread * team->count;
    uint64_t warm_up = warm_up_passes(run->passes);
    fill(own, team->count);
    bool right = run_passes(team, own, warm_up);

    call_around_all(run, thread, false);
    struct usage before = usage_of_thread();
    if (run->around_thread)
        run->around_thread(run->context, thread, false);
    uint64_t start_ns = sf_monotonic_ns();
    right &= run_passes(team, own, run->passes);
    uint64_t stop_ns = sf_monotonic_ns();
    if (run->around_thread)
        run->around_thread(run->context, thread, true);
    uint64_t lost_ns = preempted_ns(before, usage_of_thread(), stop_ns - start_ns);
    call_around_all(run, thread, true);

    run->times[thread] = (struct sf_thread_time){ start_ns, stop_ns, lost_ns };
    team->members[thread].wrong =
        !right || !final_result_is_right(team, own, warm_up + run->passes);
}

/* A changed cpuset or a CPU going offline rewrites the affinity, even if we are back by now. */
static bool is_bound_to(int cpu)
{
    struct affinity now;
    return sched_getaffinity(0, sizeof now, now.sets) == 0 &&
           CPU_COUNT_S(sizeof now, now.sets) == 1 && sched_getcpu() == cpu;
}

static void take_part(struct team *team)
{
    size_t thread = (size_t)omp_get_thread_num();
    struct member *member = &team->members[thread];
    int cpu = team->run->cpus[thread];
    struct affinity before, wanted = { 0 };
    CPU_SET_S((size_t)cpu, sizeof wanted, wanted.sets);
    if (sched_getaffinity(0, sizeof before, before.sets) != 0 ||
        sched_setaffinity(0, sizeof wanted, wanted.sets) != 0) {
        member->bind_error = errno;
        team->unbound = true;
    }
#pragma omp barrier
    if (!team->unbound) {
        work(team, thread);
        member->moved = !is_bound_to(cpu);
    }
    if (!member->bind_error)
        sched_setaffinity(0, sizeof before, before.sets);
}

static void run_team(struct team *team)
{
    int dynamic = omp_get_dynamic();
    omp_set_dynamic(0);
#pragma omp parallel num_threads(team->run->threads)
    {
        size_t size = (size_t)omp_get_num_threads();
        if (omp_get_thread_num() == 0)
            team->size = size;
        if (size == team->run->threads)
            take_part(team);
    }
    omp_set_dynamic(dynamic);
}

static enum sf_status judge(const struct team *team, struct sf_error *err)
{
    const struct sf_kernel_run *run = team->run;
    if (team->size != run->threads)
        return sf_fail(err, SF_UNAVAILABLE,
                       "OpenMP gave %zu of the %zu threads asked for; unset OMP_THREAD_LIMIT, and "
                       "start outside any parallel region",
                       team->size, run->threads);
    SF_TRY(sf_interrupt_check(err));
    for (size_t i = 0; i < run->threads; i++) {
        const struct member *member = &team->members[i];
        errno = member->bind_error;
        if (errno == EINVAL)
            return sf_fail(err, SF_UNAVAILABLE, "CPU %d is offline or outside this cpuset",
                           run->cpus[i]);
        if (errno)
            return sf_fail_errno(err, "cannot bind a thread to CPU %d", run->cpus[i]);
        if (member->moved)
            return sf_fail(err, SF_DISTURBED, "thread %zu was moved off CPU %d", i, run->cpus[i]);
        if (member->wrong)
            return sf_fail(err, SF_MISMATCH, "the kernel's result on CPU %d is wrong",
                           run->cpus[i]);
    }
    return SF_OK;
}

static enum sf_status check_run(const struct sf_kernel_run *run, struct sf_error *err)
{
    uint64_t bytes = run->pages->count * run->pages->page_bytes;
    if (!run->threads || run->threads > MAX_CPUS || !run->bytes_per_thread)
        return sf_fail(err, SF_INVALID, "a kernel needs 1 to %d threads, and memory for each",
                       MAX_CPUS);
    if (run->offset % SF_LINE_BYTES || run->bytes_per_thread % SF_LINE_BYTES)
        return sf_fail(err, SF_INVALID, "a kernel works on whole lines of %d bytes", SF_LINE_BYTES);
    if (run->offset > bytes || run->bytes_per_thread > (bytes - run->offset) / run->threads)
        return sf_fail(err, SF_INVALID,
                       "%zu parts of %" PRIu64 " bytes after offset %" PRIu64
                       " do not fit in %" PRIu64 " bytes",
                       run->threads, run->bytes_per_thread, run->offset, bytes);
    return SF_OK;
}

enum sf_status sf_host_run_kernel(void *self, struct sf_kernel_run *run, struct sf_error *err)
{
    (void)self;
    SF_TRY(check_run(run, err));
    struct team team = {
        .run = run,
        .loops = sf_vector_loops(0),
        .members = calloc(run->threads, sizeof *team.members),
        .data = (double *)run->pages->data + run->offset / sizeof(double),
        .count = run->bytes_per_thread / sizeof(double),
        .filled = sum_of_fill(run->bytes_per_thread / sizeof(double)),
    };
    if (!team.members)
        return sf_fail_memory(err);
    run->instructions = run->kernel == SF_KERNEL_REDUCTION ? "scalar" : team.loops->instructions;

    run_team(&team);
    enum sf_status status = judge(&team, err);
    free(team.members);
    return status;
}
