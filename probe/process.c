#include "probe/process.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "probe/recorder.h"

/* One load from %fs. The default model calls __tls_get_addr(), which costs a third of a clock read.
 */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static struct {
    struct sf_clock clock;
    struct sf_instant began;      /* the clock's origin, or the fork */
    struct sf_profiler *profiler; /* NULL until the first use, or if memory ran out */
    struct sf_counting *counting;
    pthread_key_t thread_exit;
    _Atomic bool started;
    bool forked;
} process;

static THREAD_LOCAL struct thread {
    struct sf_recorder *quick; /* `recorder` again, if there is only the clock to read */
    struct sf_recorder *recorder;
    struct sf_thread_counting *counting;
} thread;

/* ---- Threads come and go, and the process forks and exits. ---- */

__attribute__((constructor(101))) static void note_the_origin(void)
{
    /* A program's own constructor may have used a probe before this one runs. */
    if (!process.clock.origin.ns)
        process.clock.origin = sf_instant_now();
}

static void close_thread(void *unused)
{
    (void)unused;
    sf_recorder_close(thread.recorder, sf_clock_now(&process.clock));
    sf_thread_counting_close(thread.counting);
    thread = (struct thread){ 0 };
}

static void before_fork(void)
{
    pthread_mutex_lock(&process.profiler->lock);
    if (process.counting)
        pthread_mutex_lock(&process.counting->sockets_lock);
}

static void after_fork(void)
{
    if (process.counting)
        pthread_mutex_unlock(&process.counting->sockets_lock);
    pthread_mutex_unlock(&process.profiler->lock);
}

static void after_fork_in_child(void)
{
    after_fork();
    process.began = sf_instant_now();
    sf_ticks now = sf_clock_at(&process.clock, process.began);
    sf_profiler_restart(process.profiler, now);
    if (thread.recorder)
        sf_recorder_restart(thread.recorder, now);
    /* Those counters follow the parent's thread, and closing them here could stop them there. */
    thread.counting = NULL;
    process.forked = true;
}

/* After the program's own exit handlers and destructors, whose probes then count. It also runs
 * when a plug-in that has libsfkit.a in it is unloaded, and close_thread() with it. */
__attribute__((destructor(101))) static void at_exit(void)
{
    if (!process.started)
        return;
    pthread_key_delete(process.thread_exit);
    sf_probe_report_at_exit(process.forked);
}

static void start_process(void)
{
    const char *clock = secure_getenv("SFKIT_PROBE_CLOCK");
    const char *events = secure_getenv("SFKIT_PROBE_EVENTS");
    note_the_origin();
    process.clock.tsc = !(clock && strcasecmp(clock, "monotonic") == 0) && sf_tsc_is_invariant();

    process.began = process.clock.origin;
    struct sf_timeline line = {
        .start = sf_clock_at(&process.clock, process.began),
        .step = llround(1 / (SF_STEPS_PER_S * sf_clock_seconds_per_tick(&process.clock))),
    };
    if (pthread_key_create(&process.thread_exit, close_thread) != 0 ||
        !(process.profiler = sf_profiler_new(line)))
        return;
    if (events && *events) {
        sf_ticks before = sf_clock_now(&process.clock);
        process.counting = sf_counting_open(events, secure_getenv("SFKIT_PROBE_MACHINE"));
        process.profiler->probes[SF_OUTSIDE]->counts.counting =
            sf_clock_now(&process.clock) - before;
    }
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    process.started = true;
}

static bool process_is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_process);
    return process.profiler;
}

static bool counts_events(void)
{
    return process.counting && process.counting->event_count;
}

static bool open_thread(void)
{
    if (!process_is_ready())
        return false;
    bool is_main = gettid() == getpid();
    sf_ticks since = is_main ? process.profiler->line.start : sf_clock_now(&process.clock);
    if (!(thread.recorder = sf_recorder_open(process.profiler, since)))
        return false;
    pthread_setspecific(process.thread_exit, &thread);
    return true;
}

/* ---- Begin and end in general. The program's errno comes through them unchanged. ---- */

/* 0 if there is no memory for this thread's probes. */
static uint32_t identify(uint32_t *site, const char *name)
{
    uint32_t id = site ? __atomic_load_n(site, __ATOMIC_ACQUIRE) : 0;
    if (id && thread.recorder)
        return id;
    int saved_errno = errno;
    if (!thread.recorder && !open_thread())
        id = 0;
    else if (!id)
        id = sf_profiler_intern(process.profiler, name ? name : "(null)");
    if (id && site)
        __atomic_store_n(site, id, __ATOMIC_RELEASE);
    errno = saved_errno;
    return id;
}

/* A recursive call's events are already among those of the call around it. */
static void count_events(uint32_t id, size_t depth, bool beginning)
{
    if (!depth || thread.recorder->slots[id].open != 1)
        return;
    int saved_errno = errno;
    struct sf_probe_counts *counts = &process.profiler->probes[id]->counts;
    sf_ticks before = sf_clock_now(&process.clock);
    if (!thread.counting)
        thread.counting = sf_thread_counting_open(process.counting);
    if (thread.counting && beginning)
        sf_thread_counting_begin(thread.counting, depth);
    else if (thread.counting)
        sf_thread_counting_end(thread.counting, depth, counts);
    counts->counting += sf_clock_now(&process.clock) - before;
    errno = saved_errno;
}

static void allow_quick_path(void)
{
    bool plain = !counts_events() && !thread.recorder->skipped;
    thread.quick = plain ? thread.recorder : NULL;
}

__attribute__((noinline)) static uint32_t begin_in_general(uint32_t *site, const char *name)
{
    uint32_t id = identify(site, name);
    if (!id)
        return 0;
    if (sf_recorder_is_full(thread.recorder)) {
        sf_recorder_begin(thread.recorder, id, 0); /* which notes it as too deep */
    } else {
        struct sf_frame *frame = sf_recorder_reserve(thread.recorder, id);
        if (counts_events())
            count_events(id, sf_recorder_depth(thread.recorder) + 1, true);
        sf_recorder_push(thread.recorder, frame, sf_clock_now(&process.clock));
    }
    allow_quick_path();
    return id;
}

__attribute__((noinline)) static void end_in_general(uint32_t *site, const char *name)
{
    /* The clock is read first, to leave the look-up of the name out of the call's time. */
    sf_ticks now = thread.recorder ? sf_clock_now(&process.clock) : 0;
    uint32_t id = identify(site, name);
    if (!id)
        return;
    if (counts_events())
        count_events(id, sf_recorder_match(thread.recorder, id), false);
    sf_recorder_end(thread.recorder, id, now);
    allow_quick_path();
}

/* ---- The quick path: a known name, no events and no lock. ---- */

uint32_t sf_probe_begin(uint32_t *site, const char *name)
{
    struct sf_recorder *recorder = thread.quick;
    if (SF_RARELY(!site || !recorder))
        return begin_in_general(site, name);
    uint32_t id = __atomic_load_n(site, __ATOMIC_ACQUIRE);
    if (SF_RARELY(!id || sf_recorder_is_full(recorder)))
        return begin_in_general(site, name);
    struct sf_frame *frame = sf_recorder_reserve(recorder, id);
    sf_recorder_push(recorder, frame, sf_clock_now(&process.clock));
    return id;
}

/* The bottom frame matches an id of 0, which is not yet known; so that is ruled out first. */
static inline bool ended_quickly(uint32_t id)
{
    struct sf_recorder *recorder = thread.quick;
    if (SF_RARELY(!id || !recorder))
        return false;
    struct sf_frame *frame = SF_PEEK(recorder->top);
    if (SF_RARELY(frame->id != id))
        return false;
    struct sf_slot *slot = &recorder->slots[id];
    sf_ticks now = sf_clock_now(&process.clock);
    if (SF_RARELY(now >= slot->step_end))
        sf_recorder_end(recorder, id, now);
    else
        sf_recorder_pop(recorder, frame, slot, now);
    return true;
}

void sf_probe_end(uint32_t *site, const char *name)
{
    if (SF_RARELY(!site || !ended_quickly(__atomic_load_n(site, __ATOMIC_ACQUIRE))))
        end_in_general(site, name);
}

void sf_probe_leave(const uint32_t *begun)
{
    if (SF_RARELY(!ended_quickly(*begun)) && *begun)
        end_in_general(&(uint32_t){ *begun }, NULL);
}

/* ---- For the reports. ---- */

enum sf_status sf_process_snapshot(struct sf_probe_snapshot *out, struct sf_error *err)
{
    if (!process_is_ready())
        return sf_fail_memory(err);
    double seconds_per_tick = sf_clock_seconds_per_tick(&process.clock);
    struct sf_instant taken = sf_instant_now();
    *out = (struct sf_probe_snapshot){
        .profiler = process.profiler,
        .counting = process.counting,
        .now = sf_clock_at(&process.clock, taken),
        .began = process.began,
        .taken = taken,
        .seconds_per_tick = seconds_per_tick,
        .clock = process.clock.tsc ? "tsc" : "monotonic",
    };
    return SF_OK;
}

/* On a profiler of its own, so that none of the figures of the program changes. */
double sf_process_pair_ticks(void)
{
    enum { ROUNDS = 8, PAIRS = 128 };
    struct sf_profiler *profiler = sf_profiler_new(process.profiler->line);
    struct sf_recorder *recorder =
        profiler ? sf_recorder_open(profiler, profiler->line.start) : NULL;
    double least = NAN;
    for (int round = 0; recorder && round < ROUNDS; round++) {
        sf_ticks before = sf_clock_now(&process.clock);
        for (int pair = 0; pair < PAIRS; pair++) {
            sf_recorder_begin(recorder, SF_OVERFLOW, sf_clock_now(&process.clock));
            sf_recorder_end(recorder, SF_OVERFLOW, sf_clock_now(&process.clock));
        }
        least = fmin(least, (double)(sf_clock_now(&process.clock) - before) / PAIRS);
    }
    if (recorder)
        sf_recorder_close(recorder, sf_clock_now(&process.clock));
    sf_profiler_free(profiler);
    return least;
}
