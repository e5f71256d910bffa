/* The threads go through the schedule in step, without a lock and without waking one another: each
 * sleeps to the deadline and reads its own counters, and whichever finishes last hands the reading
 * on and publishes the next step. */
#include "tools/sfstat/sampler.h"

#include <stdlib.h>
#include <sys/param.h>

#define STOPPING (UINT64_C(1) << 63)
#define NO_READER SIZE_MAX

enum { SHORTEST_NAP_NS = 20 * 1000, LONGEST_NAP_NS = 20 * 1000 * 1000 };

struct member {
    size_t first_reader;
    uint64_t steps;   /* that it has done */
    uint64_t wake_ns; /* for the next, unless that turns out to be later */
    size_t set;
    bool counting; /* false before the first step and during a rest */
};

struct team {
    struct sampler *sampler;
    struct sf_machine *machine;
    struct member *members;
    int *cpus;
    size_t size;
    size_t *next_reader; /* links the readers of one member */

    struct step step;           /* the latest to be published */
    _Atomic uint64_t published; /* steps */
    _Atomic uint64_t begun;     /* steps that every member has to do; with STOPPING, no more */
    _Atomic size_t arrived;     /* members that have done the latest */
    /* The parting one has its own place: a member may leave while another hands on the rest. */
    struct reading closing, opening, parting;

    _Atomic bool failed, disturbed;
    struct sf_error error;
};

static void fail(struct team *team, const struct sf_error *error)
{
    if (!atomic_exchange(&team->failed, true))
        team->error = *error;
    sf_alarm_ring(team->sampler->stop);
}

static enum sf_status read_members(struct team *team, const struct member *member,
                                   struct reading *reading, struct sf_error *err)
{
    for (size_t r = member->first_reader; r != NO_READER; r = team->next_reader[r]) {
        const uint64_t ns = sf_machine_now_ns(team->machine);
        const uint64_t tsc = sf_machine_now_tsc(team->machine);
        SF_TRY(sf_counters_read(team->sampler->counters, r, reading->values, err));
        reading->ns[r] = ns + (sf_machine_now_ns(team->machine) - ns) / 2;
        reading->tsc[r] = tsc + (sf_machine_now_tsc(team->machine) - tsc) / 2;
    }
    return SF_OK;
}

static enum sf_status read_and_check(struct team *team, const struct member *member,
                                     struct reading *reading, struct sf_error *err)
{
    SF_TRY(read_members(team, member, reading, err));
    for (size_t r = member->first_reader; r != NO_READER; r = team->next_reader[r]) {
        enum sf_status status = sf_counters_check(team->sampler->counters, r, err);
        reading->disturbed[r] = status == SF_DISTURBED;
        if (status != SF_OK && status != SF_DISTURBED)
            return status;
        if (status == SF_DISTURBED && !atomic_exchange(&team->disturbed, true))
            team->sampler->disturbance = *err;
    }
    return SF_OK;
}

static enum sf_status open_turn(struct team *team, struct member *member, size_t set,
                                struct sf_error *err)
{
    for (size_t r = member->first_reader; r != NO_READER; r = team->next_reader[r])
        if (set != member->set)
            SF_TRY(sf_counters_switch(team->sampler->counters, r, set, err));
    member->set = set;
    return read_members(team, member, &team->opening, err);
}

static enum sf_status deliver(const struct sampler *sampler, struct reading *reading,
                              struct sf_error *err)
{
    for (size_t r = 0; r < sampler->counters->reader_count; r++)
        if (reading->ns[r] < reading->ns[reading->earliest])
            reading->earliest = r;
    return sampler->take(sampler->context, reading, err);
}

static enum sf_status hand_on(struct team *team, struct step step, struct sf_error *err)
{
    struct sampler *sampler = team->sampler;
    if (step.reads) {
        team->closing.kind = step.ticks ? READING_TICK : READING_POLL;
        team->closing.set = (step.turns - step.ticks) % sampler->schedule.sets;
        team->closing.last = step.last;
        SF_TRY(deliver(sampler, &team->closing, err));
    }
    if (step.opens) {
        team->opening.set = step.turns % sampler->schedule.sets;
        SF_TRY(deliver(sampler, &team->opening, err));
    }
    if (team->published == 1) /* the clock starts when the threads are up and have read */
        step = schedule_start(&sampler->schedule, team->opening.ns[team->opening.earliest]);

    sampler->skipped = step.skipped;
    team->step = schedule_next(&sampler->schedule, &step, sf_machine_now_ns(team->machine));
    team->arrived = 0;
    team->published++;
    return SF_OK;
}

static enum sf_status do_step(struct team *team, struct member *member, const struct step *step,
                              struct sf_error *err)
{
    const struct schedule *schedule = &team->sampler->schedule;
    if (step->reads)
        SF_TRY(read_and_check(team, member, &team->closing, err));
    if (step->opens)
        SF_TRY(open_turn(team, member, step->turns % schedule->sets, err));

    const struct step next = schedule_next(schedule, step, 0);
    member->counting = next.reads && !step->last;
    member->wake_ns = next.due_ns;
    member->steps++;
    return ++team->arrived == team->size ? hand_on(team, *step, err) : SF_OK;
}

/* While another member is late, or the output is blocked. */
static uint64_t nap(const struct team *team, uint64_t late_ns)
{
    const uint64_t longest = team->sampler->schedule.interval_ns / 2;
    uint64_t ns = late_ns / 2 < longest ? late_ns / 2 : longest;
    return ns < SHORTEST_NAP_NS ? SHORTEST_NAP_NS : MIN(ns, LONGEST_NAP_NS);
}

/* 0 if the member's next step can begin; otherwise when to look again. */
static uint64_t wait_until(const struct team *team, const struct member *member)
{
    const uint64_t now = sf_machine_now_ns(team->machine);
    if (team->published > member->steps)
        return now >= team->step.due_ns ? 0 : team->step.due_ns;
    return now < member->wake_ns ? member->wake_ns : now + nap(team, now - member->wake_ns);
}

static uint64_t visit(void *context, size_t index)
{
    struct team *team = context;
    struct member *member = &team->members[index];
    struct sf_error err;
    while (!team->failed) {
        uint64_t begun = team->begun, later;
        if (member->steps < (begun & ~STOPPING)) {
            const struct step step = team->step;
            if (do_step(team, member, &step, &err) != SF_OK)
                fail(team, &err);
            if (step.last)
                break;
        } else if (begun & STOPPING) {
            if (member->counting && read_and_check(team, member, &team->parting, &err) != SF_OK)
                fail(team, &err);
            break;
        } else if (sf_alarm_rung(team->sampler->stop)) {
            team->begun |= STOPPING;
        } else if ((later = wait_until(team, member)) != 0) {
            return later;
        } else {
            atomic_compare_exchange_strong(&team->begun, &begun, begun + 1);
        }
    }
    return 0;
}

static enum sf_status enlist(struct team *team, size_t reader, struct sf_error *err)
{
    int cpu = team->sampler->counters->readers[reader].cpu;
    if (cpu < 0) { /* a task can be read from anywhere */
        const struct sf_cpu *any;
        SF_TRY(sf_topology_find_cpu(&team->machine->is.topology, -1, -1, &any, err));
        cpu = team->size > 0 ? team->cpus[0] : any->id;
    }
    size_t i = 0;
    while (i < team->size && team->cpus[i] != cpu)
        i++;
    if (i == team->size) {
        team->cpus[team->size++] = cpu;
        team->members[i].first_reader = NO_READER;
    }
    team->next_reader[reader] = team->members[i].first_reader;
    team->members[i].first_reader = reader;
    return SF_OK;
}

static bool allocate_reading(struct reading *reading, const struct sf_counters *counters)
{
    reading->values = calloc(counters->column_count, sizeof *reading->values);
    reading->ns = calloc(counters->reader_count, sizeof *reading->ns);
    reading->tsc = calloc(counters->reader_count, sizeof *reading->tsc);
    reading->disturbed = calloc(counters->reader_count, sizeof *reading->disturbed);
    return reading->values && reading->ns && reading->tsc && reading->disturbed;
}

static void free_reading(struct reading *reading)
{
    free(reading->values);
    free(reading->ns);
    free(reading->tsc);
    free(reading->disturbed);
}

static enum sf_status gather(struct team *team, struct sf_error *err)
{
    const struct sf_counters *counters = team->sampler->counters;
    team->members = calloc(counters->reader_count, sizeof *team->members);
    team->cpus = calloc(counters->reader_count, sizeof *team->cpus);
    team->next_reader = calloc(counters->reader_count, sizeof *team->next_reader);
    if (!team->members || !team->cpus || !team->next_reader ||
        !allocate_reading(&team->closing, counters) ||
        !allocate_reading(&team->opening, counters) || !allocate_reading(&team->parting, counters))
        return sf_fail_memory(err);
    for (size_t r = counters->reader_count; r-- > 0;)
        SF_TRY(enlist(team, r, err));
    return SF_OK;
}

static enum sf_status work(struct team *team, struct sf_error *err)
{
    struct sampler *sampler = team->sampler;
    SF_TRY(gather(team, err));
    const struct sf_crew crew = { .cpus = team->cpus,
                                  .count = team->size,
                                  .visit = visit,
                                  .context = team,
                                  .alarm = sampler->stop,
                                  .open_ended = sampler->open_ended };
    SF_TRY(sf_machine_run_crew(team->machine, &crew, err));
    if (team->failed)
        return sf_fail(err, team->error.status, "%s", team->error.message);
    if (!team->members[0].counting)
        return SF_OK;
    team->parting.set = team->members[0].set;
    return deliver(sampler, &team->parting, err);
}

enum sf_status sampler_run(struct sampler *sampler, struct sf_error *err)
{
    sampler->schedule.poll_ns = sampler->counters->poll_ns / 2; /* leaves room to be late */
    struct team team = {
        .sampler = sampler,
        .machine = sampler->counters->platform->machine,
        .step = schedule_start(&sampler->schedule, 0),
        .published = 1,
        .opening = { .kind = READING_OPENS },
        .parting = { .kind = READING_TICK, .last = true },
    };
    enum sf_status status = work(&team, err);
    free_reading(&team.closing);
    free_reading(&team.opening);
    free_reading(&team.parting);
    free(team.members);
    free(team.cpus);
    free(team.next_reader);
    return status;
}
