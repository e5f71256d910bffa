/* One thread's open calls, and its sums for the present step. Only that thread writes them, so
 * they need no lock; the first call to end in a later step hands them to the probe's history.
 * That alone takes a lock: a history for each thread would need none, but 1 GiB for 1,000 probes
 * on 120 threads.
 * A reader sees them through relaxed atomics, which are plain loads and stores. */
#pragma once

#include "probe/profiler.h"

#define SF_PEEK(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define SF_POKE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
#define SF_BUMP(object, amount) SF_POKE(object, SF_PEEK(object) + (amount))
#define SF_RARELY(condition) __builtin_expect(!!(condition), 0)

enum { SF_MAX_DEPTH = 16384 };

/* One cache line. */
struct sf_slot {
    _Alignas(64) sf_ticks step_end; /* changes only under the probe's lock */
    _Atomic int64_t calls, open;
    _Atomic sf_ticks sum, recursive, self, best, worst;
};

struct sf_frame {
    uint32_t id;
    _Atomic sf_ticks start;
    _Atomic sf_ticks within; /* spent in the calls that it made */
};

/* Mapped whole, and resident only where used. */
struct sf_recorder {
    struct sf_frame *_Atomic top;
    struct sf_profiler *profiler;
    struct sf_recorder *next, **link;
    uint64_t skipped; /* open calls beyond the deepest frame */
    /* The bottom frame stands for SF_OUTSIDE, whose history is complete up to that frame's start.
     */
    struct sf_frame frames[1 + SF_MAX_DEPTH];
    struct sf_slot slots[SF_MAX_PROBES];
};

/* Zeros that take memory only where they are written; for munmap(). NULL if there is no room. */
void *sf_map_sparse(size_t bytes);

/* The thread's time counts from `since`. NULL if out of memory. */
struct sf_recorder *sf_recorder_open(struct sf_profiler *profiler, sf_ticks since);
/* Hands everything over. */
void sf_recorder_close(struct sf_recorder *recorder, sf_ticks now);
/* Follows sf_profiler_restart(). The open calls begin again. */
void sf_recorder_restart(struct sf_recorder *recorder, sf_ticks now);

/* These two take any sequence of calls. */
void sf_recorder_begin(struct sf_recorder *recorder, uint32_t id, sf_ticks now);
void sf_recorder_end(struct sf_recorder *recorder, uint32_t id, sf_ticks now);
/* The depth of the frame that such an end would close, or 0 for none. */
size_t sf_recorder_match(const struct sf_recorder *recorder, uint32_t id);

/* Copies the probe's history as if every thread had handed over. Returns how many calls are open.
 */
uint64_t sf_recorders_gather(struct sf_profiler *profiler, uint32_t id, sf_ticks now,
                             struct sf_history *out);

/* The usual cases of begin and end, for inlining. */

static inline size_t sf_recorder_depth(const struct sf_recorder *recorder)
{
    return (size_t)(SF_PEEK(recorder->top) - recorder->frames);
}

static inline bool sf_recorder_is_full(const struct sf_recorder *recorder)
{
    return SF_PEEK(recorder->top) == &recorder->frames[SF_MAX_DEPTH];
}

/* A begin in two halves, so that the page faults of a first call come before the clock is read. */
static inline struct sf_frame *sf_recorder_reserve(struct sf_recorder *recorder, uint32_t id)
{
    struct sf_frame *frame = SF_PEEK(recorder->top) + 1;
    frame->id = id;
    SF_BUMP(recorder->slots[id].open, 1);
    SF_POKE(frame->within, 0);
    return frame;
}

static inline void sf_recorder_push(struct sf_recorder *recorder, struct sf_frame *frame,
                                    sf_ticks now)
{
    SF_POKE(frame->start, now);
    atomic_store_explicit(&recorder->top, frame, memory_order_release);
}

/* `frame` is the top one, and `now` lies before its slot's step_end. */
static inline void sf_recorder_pop(struct sf_recorder *recorder, struct sf_frame *frame,
                                   struct sf_slot *slot, sf_ticks now)
{
    sf_ticks took = now - SF_PEEK(frame->start);
    int64_t still_open = SF_PEEK(slot->open) - 1;
    SF_POKE(slot->open, still_open);
    if (SF_RARELY(still_open))
        SF_BUMP(slot->recursive, took);
    if (SF_RARELY(took < SF_PEEK(slot->best)))
        SF_POKE(slot->best, took);
    if (SF_RARELY(took > SF_PEEK(slot->worst)))
        SF_POKE(slot->worst, took);
    SF_BUMP(slot->sum, took);
    SF_BUMP(slot->self, took - SF_PEEK(frame->within));
    atomic_store_explicit(&slot->calls, SF_PEEK(slot->calls) + 1, memory_order_release);
    SF_BUMP(frame[-1].within, took);
    atomic_store_explicit(&recorder->top, frame - 1, memory_order_release);
}
