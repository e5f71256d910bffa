#include "tools/sfstat/schedule.h"

enum { CATCH_UP_NS = 100 * 1000 * 1000 };

struct step schedule_start(const struct schedule *schedule, uint64_t now_ns)
{
    return (struct step){ .due_ns = now_ns,
                          .opens = true,
                          .tick_ns = now_ns + schedule->interval_ns,
                          .round_ns = now_ns };
}

static uint64_t following(uint64_t deadline_ns, uint64_t every_ns, uint64_t now_ns,
                          uint64_t *skipped)
{
    deadline_ns += every_ns;
    uint64_t late = now_ns > deadline_ns + CATCH_UP_NS ? (now_ns - deadline_ns) / every_ns + 1 : 0;
    *skipped += late;
    return deadline_ns + late * every_ns;
}

static bool rests_after(const struct schedule *schedule, const struct step *step)
{
    return step->ticks && schedule->period_ns && step->turns % schedule->sets == 0;
}

struct step schedule_next(const struct schedule *schedule, const struct step *after,
                          uint64_t now_ns)
{
    struct step step = *after;
    if (rests_after(schedule, after)) {
        step.due_ns = following(after->round_ns, schedule->period_ns, now_ns, &step.skipped);
        step.round_ns = step.due_ns;
        step.tick_ns = step.due_ns + schedule->interval_ns;
        step.reads = step.ticks = false;
        step.opens = true;
        return step;
    }

    if (after->ticks)
        step.tick_ns = following(after->tick_ns, schedule->interval_ns, now_ns, &step.skipped);
    step.reads = true;
    step.ticks = step.tick_ns - after->due_ns <= schedule->poll_ns;
    step.due_ns = step.ticks ? step.tick_ns : after->due_ns + schedule->poll_ns;
    step.turns += step.ticks;
    step.last = step.ticks && step.turns == schedule->turns;
    step.opens = step.ticks && schedule->sets > 1 && !step.last && !rests_after(schedule, &step);
    return step;
}
