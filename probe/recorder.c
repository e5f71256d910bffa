#include "probe/recorder.h"

#include <sys/mman.h>
#include <sys/param.h>

static void add_slot(struct sf_history *history, const struct sf_timeline *line,
                     const struct sf_slot *slot)
{
    /* Read first and written last, so that the rest covers at least these calls. */
    struct sf_calls tally = { .calls = slot->calls };
    if (!tally.calls)
        return;
    tally.recursive = slot->recursive;
    tally.self = slot->self;
    tally.sum = slot->sum;
    tally.best = slot->best;
    tally.worst = slot->worst;
    sf_history_add(history, line, slot->step_end - 1, &tally);
}

/* The time outside every probe since the bottom frame's start. Whatever calls have ended since lie
 * within one step, because the first end in each step moves that start. */
static void add_outside(struct sf_history *history, const struct sf_recorder *recorder,
                        sf_ticks now)
{
    const struct sf_timeline *line = &recorder->profiler->line;
    const struct sf_frame *bottom = recorder->frames;
    sf_ticks from = bottom->start;
    sf_ticks to = recorder->top == bottom ? now : MIN(bottom[1].start, now);
    if (to > from)
        sf_history_spread(history, line, from + bottom->within, to);
}

static void hand_over_outside(struct sf_recorder *recorder, sf_ticks now)
{
    struct sf_probe *outside = recorder->profiler->probes[SF_OUTSIDE];
    struct sf_frame *bottom = recorder->frames;
    pthread_mutex_lock(&outside->lock);
    add_outside(&outside->history, recorder, now);
    bottom->start = now;
    /* The open call will add all of its time when it ends, and this part is already dealt with. */
    bottom->within = recorder->top == bottom ? 0 : bottom[1].start - now;
    recorder->slots[SF_OUTSIDE].step_end = sf_next_step(&recorder->profiler->line, now);
    pthread_mutex_unlock(&outside->lock);
}

static void hand_over(struct sf_recorder *recorder, uint32_t id, sf_ticks now)
{
    const struct sf_timeline *line = &recorder->profiler->line;
    struct sf_probe *probe = recorder->profiler->probes[id];
    struct sf_slot *slot = &recorder->slots[id];
    pthread_mutex_lock(&probe->lock);
    add_slot(&probe->history, line, slot);
    *slot = (struct sf_slot){ .step_end = sf_next_step(line, now),
                              .open = slot->open,
                              .best = INT64_MAX };
    pthread_mutex_unlock(&probe->lock);
}

/* Drops the calls above `depth`, whose own time falls to the frame there. */
static void abandon(struct sf_recorder *recorder, size_t depth)
{
    for (struct sf_frame *frame = recorder->top; frame > &recorder->frames[depth]; frame--) {
        recorder->profiler->probes[frame->id]->counts.missing_ends++;
        recorder->slots[frame->id].open--;
        frame[-1].within += frame->within;
        recorder->top = frame - 1;
    }
}

void sf_recorder_begin(struct sf_recorder *recorder, uint32_t id, sf_ticks now)
{
    if (SF_RARELY(sf_recorder_is_full(recorder))) {
        recorder->skipped++;
        recorder->profiler->probes[id]->counts.too_deep++;
    } else {
        sf_recorder_push(recorder, sf_recorder_reserve(recorder, id), now);
    }
}

size_t sf_recorder_match(const struct sf_recorder *recorder, uint32_t id)
{
    if (recorder->skipped || !SF_PEEK(recorder->slots[id].open))
        return 0;
    size_t depth = sf_recorder_depth(recorder);
    while (recorder->frames[depth].id != id)
        depth--;
    return depth;
}

void sf_recorder_end(struct sf_recorder *recorder, uint32_t id, sf_ticks now)
{
    size_t depth = sf_recorder_match(recorder, id);
    if (!depth) {
        if (recorder->skipped)
            recorder->skipped--;
        else
            recorder->profiler->probes[id]->counts.unmatched_ends++;
        return;
    }
    abandon(recorder, depth);
    if (now >= recorder->slots[SF_OUTSIDE].step_end)
        hand_over_outside(recorder, now);
    if (now >= recorder->slots[id].step_end)
        hand_over(recorder, id, now);
    sf_recorder_pop(recorder, &recorder->frames[depth], &recorder->slots[id], now);
}

static void enlist(struct sf_recorder *recorder, sf_ticks since)
{
    struct sf_profiler *profiler = recorder->profiler;
    recorder->frames[0].start = since;
    pthread_mutex_lock(&profiler->lock);
    recorder->link = &profiler->recorders;
    recorder->next = profiler->recorders;
    if (recorder->next)
        recorder->next->link = &recorder->next;
    profiler->recorders = recorder;
    profiler->threads++;
    pthread_mutex_unlock(&profiler->lock);
}

void *sf_map_sparse(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

struct sf_recorder *sf_recorder_open(struct sf_profiler *profiler, sf_ticks since)
{
    struct sf_recorder *recorder = sf_map_sparse(sizeof *recorder);
    if (!recorder)
        return NULL;
    recorder->profiler = profiler;
    recorder->top = recorder->frames;
    enlist(recorder, since);
    return recorder;
}

void sf_recorder_close(struct sf_recorder *recorder, sf_ticks now)
{
    struct sf_profiler *profiler = recorder->profiler;
    pthread_mutex_lock(&profiler->lock);
    hand_over_outside(recorder, now);
    abandon(recorder, 0);
    for (uint32_t id = SF_OVERFLOW; id < profiler->probe_count; id++)
        if (recorder->slots[id].calls)
            hand_over(recorder, id, now);
    *recorder->link = recorder->next;
    if (recorder->next)
        recorder->next->link = recorder->link;
    pthread_mutex_unlock(&profiler->lock);
    munmap(recorder, sizeof *recorder);
}

void sf_recorder_restart(struct sf_recorder *recorder, sf_ticks now)
{
    for (uint32_t id = 0; id < recorder->profiler->probe_count; id++)
        recorder->slots[id] = (struct sf_slot){ .open = recorder->slots[id].open };
    for (struct sf_frame *frame = recorder->frames; frame <= recorder->top; frame++)
        *frame = (struct sf_frame){ .id = frame->id, .start = now };
    enlist(recorder, now);
}

uint64_t sf_recorders_gather(struct sf_profiler *profiler, uint32_t id, sf_ticks now,
                             struct sf_history *out)
{
    struct sf_probe *probe = profiler->probes[id];
    uint64_t open = 0;
    pthread_mutex_lock(&profiler->lock);
    pthread_mutex_lock(&probe->lock);
    *out = probe->history;
    for (struct sf_recorder *recorder = profiler->recorders; recorder; recorder = recorder->next) {
        if (id == SF_OUTSIDE)
            add_outside(out, recorder, now);
        else
            add_slot(out, &profiler->line, &recorder->slots[id]);
        open += (uint64_t)recorder->slots[id].open;
    }
    pthread_mutex_unlock(&probe->lock);
    pthread_mutex_unlock(&profiler->lock);
    return open;
}
