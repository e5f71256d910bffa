#include "sim/perf.h"

#include <stdlib.h>

#include "sim/clock.h"
#include "sim/core.h"
#include "sim/cpus.h"
#include "sim/perf_event.h"
#include "sim/registers.h"

enum { MOST_EVENTS = 250, ALL_COUNTERS = SIM_MOST_GENERAL + SIM_FIXED_COUNTERS };

struct sf_perf_group {
    struct sf_perf_group *next; /* in the order of opening */
    const struct sim_pmu *pmu;  /* of all its events, software ones aside */
    pid_t pid;
    pthread_t thread; /* that opened it */
    int cpu;
    bool on;
    unsigned turns; /* it runs for one part in this many of the time, or never if 0 */
    uint64_t settled_ns;
    struct sf_perf_times times;
    size_t count;
    struct sim_perf_event events[];
};

/* What the groups that run together in one PMU use. */
struct usage {
    unsigned counters;
    uint64_t filters[2];
};

static bool share_filters(const struct sim_perf_event *event, struct usage *usage)
{
    for (size_t i = 0; i < SF_COUNT(usage->filters); i++) {
        if (usage->filters[i] && event->filters[i] && usage->filters[i] != event->filters[i])
            return false;
        usage->filters[i] |= event->filters[i];
    }
    return true;
}

/* As the kernel does: the most constrained events first, each on a fixed counter if one is free,
 * else on the lowest general one. It knows nothing of counters that others set through registers.
 */
static bool assign(struct sf_perf_group *group, struct usage *usage)
{
    struct usage tried = *usage;
    for (int choices = 1; choices <= ALL_COUNTERS; choices++)
        for (struct sim_perf_event *event = group->events; event < group->events + group->count;
             event++) {
            if (__builtin_popcount(event->counters) != choices)
                continue;
            const unsigned open = event->counters & ~tried.counters;
            const unsigned fixed = open >> SIM_MOST_GENERAL << SIM_MOST_GENERAL;
            if (!open || !share_filters(event, &tried))
                return false;
            event->counter = __builtin_ctz(fixed ? fixed : open);
            tried.counters |= 1U << event->counter;
        }
    *usage = tried;
    return true;
}

/* With `count` before anything changes, and without it afterwards. */
static void update(struct sim *sim, struct sf_perf_group *group, bool count)
{
    if (!group->on)
        return;
    const uint64_t elapsed = sim->now_ns - group->settled_ns;
    const bool stalled = (group->pmu->kind == PMU_CHA || group->pmu->kind == PMU_IMC) &&
                         sim->sockets[sim_socket_of(sim, group->cpu)].frozen;
    group->settled_ns = sim->now_ns;
    if (count) {
        group->times.enabled_ns += elapsed;
        group->times.running_ns += group->turns ? elapsed / group->turns : 0;
    }
    for (size_t i = 0; group->turns && i < group->count; i++) {
        struct sim_perf_event *event = &group->events[i];
        const uint64_t total = sf_sim_perf_event_total(sim, event, group->cpu);
        /* If someone reprogrammed its counter the total may have fallen: the count is garbage. */
        const uint64_t more =
            (total - event->seen) &
            (total < event->seen && event->programmed ? SIM_COUNTER_MASK : UINT64_MAX);
        if (count && !stalled)
            event->count += more / group->turns;
        event->seen = total;
    }
}

/* Do they compete for the same counters? A task's groups compete only with each other. */
static bool rivals(const struct sim *sim, const struct sf_perf_group *a,
                   const struct sf_perf_group *b)
{
    if (a->pmu != b->pmu || a->pid != b->pid)
        return false;
    if (a->pid != -1)
        return a->pid != 0 || pthread_equal(a->thread, b->thread);
    return sim_pmu_is_per_socket(a->pmu) ? sim_socket_of(sim, a->cpu) == sim_socket_of(sim, b->cpu)
                                         : a->cpu == b->cpu;
}

static void program(struct sim *sim, struct sf_perf_group *group, bool on)
{
    for (size_t i = 0; group->pid == -1 && i < group->count; i++)
        sf_sim_perf_event_program(sim, &group->events[i], group->cpu, on);
}

/* Packs the enabled rivals into turns. One that fits only without the watchdog never runs. */
static unsigned plan_turns(struct sim *sim, const struct sf_perf_group *changed)
{
    const bool watched = changed->pmu->kind == PMU_CORE && sim->spec.watchdog;
    const struct usage empty = { .counters = watched ? 1U << SIM_WATCHDOG_COUNTER : 0 };
    struct usage usage = empty;
    unsigned turns = 1;
    for (struct sf_perf_group *group = sim->groups; group; group = group->next) {
        if (!group->on || !rivals(sim, group, changed))
            continue;
        struct usage alone = empty;
        group->turns = 1;
        if (assign(group, &usage))
            continue;
        if (assign(group, &alone)) {
            usage = alone;
            turns++;
        } else {
            group->turns = 0;
        }
    }
    return turns;
}

static void switch_group(struct sim *sim, struct sf_perf_group *changed, bool on)
{
    if (changed->on == on)
        return;
    for (struct sf_perf_group *group = sim->groups; group; group = group->next)
        if (rivals(sim, group, changed))
            update(sim, group, true);
    for (struct sf_perf_group *group = sim->groups; group; group = group->next)
        if (rivals(sim, group, changed))
            program(sim, group, false);
    changed->on = on;

    const unsigned turns = plan_turns(sim, changed);
    for (struct sf_perf_group *group = sim->groups; group; group = group->next)
        if (group->on && rivals(sim, group, changed)) {
            group->turns *= turns;
            program(sim, group, group->turns == 1);
        }
    for (struct sf_perf_group *group = sim->groups; group; group = group->next)
        if (rivals(sim, group, changed))
            update(sim, group, false);
}

/* NULL is the end of the list. */
static struct sf_perf_group **link_to(struct sim *sim, const struct sf_perf_group *group)
{
    struct sf_perf_group **link = &sim->groups;
    while (*link && *link != group)
        link = &(*link)->next;
    return link;
}

static enum sf_status check_target(struct sim *sim, const struct sf_perf_target *target,
                                   struct sf_error *err)
{
    if (target->pid < -1 || (target->pid == -1) == (target->cpu == -1))
        return sf_fail(err, SF_INVALID, "perf_event_open needs either a process or a CPU");
    if (target->pid != -1)
        return SF_OK;
    SF_TRY(sf_sim_check(sim, SF_NEED_PERF_CPU_WIDE, err));
    if (!sf_sim_online(sim, target->cpu))
        return sf_fail(err, SF_UNAVAILABLE, "perf_event_open: CPU %d is offline or does not exist",
                       target->cpu);
    return SF_OK;
}

static enum sf_status fill_group(const struct sim *sim, const struct sf_perf_target *target,
                                 const struct sf_perf_event *events, struct sf_perf_group *group,
                                 struct sf_error *err)
{
    bool one_pmu = true;
    for (size_t i = 0; i < group->count; i++) {
        SF_TRY(sf_sim_perf_event_init(sim, target, &events[i], &group->events[i], err));
        const struct sim_pmu *pmu = group->events[i].pmu;
        const bool sociable = pmu->kind == PMU_SOFTWARE || pmu->kind == PMU_MSR;
        if (i == 0 || group->pmu->kind == PMU_SOFTWARE || group->pmu->kind == PMU_MSR)
            group->pmu = pmu;
        one_pmu &= sociable || pmu == group->pmu;
    }
    if (!one_pmu || !assign(group, &(struct usage){ 0 }))
        return sf_fail(
            err, SF_UNAVAILABLE,
            "perf_event_open: Invalid argument: %s cannot count these %zu events together",
            group->pmu->name, group->count);
    return SF_OK;
}

enum sf_status sf_sim_open_perf(void *self, const struct sf_perf_target *target,
                                const struct sf_perf_event *events, size_t count,
                                struct sf_perf_group **out, struct sf_error *err)
{
    SIM_ENTER(self);
    if (count == 0 || count > MOST_EVENTS)
        return sf_fail(err, SF_INVALID, "a group takes 1 to %d events, not %zu", MOST_EVENTS,
                       count);
    SF_TRY(check_target(sim, target, err));
    struct sf_perf_group *group = calloc(1, sizeof *group + count * sizeof *group->events);
    if (!group)
        return sf_fail_memory(err);
    group->pid = target->pid;
    group->thread = pthread_self();
    /* Another process is not really here, so CPU 0 stands in for it. */
    group->cpu = target->pid == -1 ? target->cpu : target->pid ? 0 : sf_sim_current_cpu(sim);
    group->count = count;
    const enum sf_status status = fill_group(sim, target, events, group, err);
    if (status != SF_OK) {
        free(group);
        return status;
    }

    *out = *link_to(sim, NULL) = group;
    switch_group(sim, group, target->on_exec);
    return SF_OK;
}

enum sf_status sf_sim_enable_perf(void *self, struct sf_perf_group *group, bool on,
                                  struct sf_error *err)
{
    (void)err;
    SIM_ENTER(self);
    switch_group(sim, group, on);
    sf_sim_charge_write(sim);
    return SF_OK;
}

static bool read_from_afar(const struct sim *sim, const struct sf_perf_group *group)
{
    const int cpu = sf_sim_pinned_cpu(sim);
    if (group->pid != -1 || cpu == group->cpu)
        return false;
    return cpu < 0 || !sim_pmu_is_per_socket(group->pmu) ||
           sim_socket_of(sim, cpu) != sim_socket_of(sim, group->cpu);
}

enum sf_status sf_sim_read_perf(void *self, struct sf_perf_group *group, uint64_t *values,
                                struct sf_perf_times *times, struct sf_error *err)
{
    SIM_ENTER(self);
    /* The kernel moves a socket's events to another of its CPUs. */
    if (group->pid == -1 && !sim_pmu_is_per_socket(group->pmu) && !sf_sim_online(sim, group->cpu))
        return sf_fail(err, SF_UNAVAILABLE, "CPU %d went offline", group->cpu);
    update(sim, group, true);
    for (size_t i = 0; i < group->count; i++)
        values[i] = group->events[i].count;
    if (times)
        *times = group->times;
    sim->tally.wrong_cpu_reads += read_from_afar(sim, group);
    sf_sim_charge_reads(sim, sim_socket_of(sim, group->cpu), group->count);
    return SF_OK;
}

void sf_sim_close_perf(void *self, struct sf_perf_group *group)
{
    SIM_ENTER(self);
    switch_group(sim, group, false);
    *link_to(sim, group) = group->next;
    free(group);
}

void sf_sim_move_thread(struct sim *sim, int cpu)
{
    pthread_setspecific(sim->pinned, cpu < 0 ? NULL : &sim->cpus[cpu]);
    for (struct sf_perf_group *group = sim->groups; group; group = group->next)
        if (group->pid == 0 && pthread_equal(group->thread, pthread_self())) {
            update(sim, group, true);
            group->cpu = sf_sim_current_cpu(sim);
            update(sim, group, false);
        }
}
