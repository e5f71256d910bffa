/* The general and fixed counters of one CPU, or of a task.
 *
 * The kernel takes every counter that it does not use for free, so one CPU's counters are either
 * all programmed by us or all opened through perf_event. The usual obstacle is the NMI watchdog on
 * the cycle counter. A perf "cycles" event beside it needs a general counter, of which there may be
 * none to spare; APERF counts the same cycles and needs no counter at all. It is read through perf
 * where the kernel offers it, and otherwise as the register that it is. */
#include <linux/perf_event.h>

#include "counters/named.h"
#include "counters/plan.h"

enum { FIXED_COUNT = 3, CYCLES = 1, FIELD_BITS = 4, FIELD = 0xf, FIRST_FIXED_ENABLE = 32 };

struct job {
    struct sf_plan *plan;
    const struct sf_platform *platform;
    const struct sf_session *session;
    size_t reader;
    int cpu;
    const struct sf_box_layout *core, *fixed;

    bool wants_general;
    uint64_t wanted_fields; /* of the fixed control, in any set */
    bool aperf_serves;      /* every cycles event */

    bool has_registers, by_perf, cycles_by_aperf;
    uint32_t taken; /* general counters to stay off */
};

static unsigned fixed_index(const struct sf_event *event)
{
    return event->role - SF_ROLE_INSTRUCTIONS;
}

static uint64_t field_of(unsigned index)
{
    return (uint64_t)FIELD << FIELD_BITS * index;
}

static void survey_events(struct job *job)
{
    job->aperf_serves = true;
    for (size_t set = 0; set < job->session->set_count; set++)
        for (size_t i = 0; i < job->session->sets[set].count; i++) {
            const struct sf_event *event = &job->session->sets[set].events[i];
            job->wants_general |= event->unit == SF_UNIT_CORE;
            if (event->unit != SF_UNIT_FIXED)
                continue;
            job->wanted_fields |= field_of(fixed_index(event));
            if (fixed_index(event) == CYCLES && !(event->user && event->kernel))
                job->aperf_serves = false;
        }
}

/* ---- Who holds what. ---- */

struct holders {
    uint32_t kernels, others, tsx; /* general counters */
    uint64_t kernels_fields, others_fields;
    struct sf_error general_refusal, fixed_refusal; /* for the others' */
};

/* Some microcode uses a counter and its control for TSX, unless transactions are made to abort. The
 * kernel arranges that while it counts there. Other microcode has no such register. */
static uint32_t tsx_counters(const struct job *job)
{
    const uint32_t counters = job->platform->discovery->layout->tsx_counters;
    const struct sf_register force_abort = sf_msr(job->cpu, SF_MSR_TSX_FORCE_ABORT);
    uint64_t aborts;
    if (!counters)
        return 0;
    const enum sf_status status =
        sf_machine_read_registers(job->platform->machine, &force_abort, 1, &aborts, NULL);
    return status == SF_DENIED || (status == SF_OK && !(aborts & 1)) ? counters : 0;
}

static enum sf_status find_holders(const struct job *job, struct holders *out, struct sf_error *err)
{
    const struct sf_generation_layout *layout = job->platform->discovery->layout;
    struct sf_register controls[SF_MAX_BOX_COUNTERS + 1];
    uint64_t values[SF_MAX_BOX_COUNTERS + 1];
    const unsigned count = job->core->controls.count;
    for (unsigned n = 0; n < count; n++)
        controls[n] = sf_msr(job->cpu, sf_row_offset(job->core->controls, n));
    controls[count] = sf_msr(job->cpu, SF_MSR_FIXED_CONTROL);
    SF_TRY(sf_machine_read_registers(job->platform->machine, controls, count + 1, values, err));

    out->tsx = tsx_counters(job);
    for (unsigned n = 0; n < count; n++) {
        if (out->tsx & SF_BIT(n))
            continue;
        if (sf_kernel_bits(layout, &controls[n], values[n])) {
            out->kernels |= SF_BIT(n);
        } else if (values[n] & job->core->enable) {
            out->others |= SF_BIT(n);
            sf_plan_refuse_held(&controls[n], values[n], &out->general_refusal);
        }
    }
    out->kernels_fields = sf_kernel_bits(layout, &controls[count], values[count]);
    out->others_fields = values[count] & ~out->kernels_fields;
    sf_plan_refuse_held(&controls[count], values[count], &out->fixed_refusal);
    return SF_OK;
}

static bool every_set_fits(const struct job *job, uint32_t taken)
{
    struct sf_assignment assignment;
    for (size_t set = 0; set < job->session->set_count; set++)
        if (sf_assign(job->core, SF_UNIT_CORE, &job->session->sets[set], taken, &assignment, NULL))
            return false;
    return true;
}

static enum sf_status check_sharing(const struct job *job, struct sf_error *err)
{
    struct sf_error why = { .message = "there is no 'cpu' PMU" };
    if (job->platform->discovery->units[SF_UNIT_CORE].pmu_count > 0 &&
        sf_machine_check(job->platform->machine, SF_NEED_PERF_CPU_WIDE, &why) == SF_OK)
        return SF_OK;
    return sf_fail(err, SF_BUSY,
                   "only perf_event can share a counter of CPU %d with the NMI watchdog, or with "
                   "TSX unless MSR 0x%x shows that it is free, but %s",
                   job->cpu, SF_MSR_TSX_FORCE_ABORT, why.message);
}

static enum sf_status work_around_holders(struct job *job, struct sf_error *err)
{
    struct holders held = { 0 };
    SF_TRY(find_holders(job, &held, err));

    const uint64_t contested = job->wanted_fields & held.kernels_fields;
    job->cycles_by_aperf = contested == field_of(CYCLES) && job->aperf_serves;
    job->by_perf = (contested && !job->cycles_by_aperf) || (job->wants_general && held.kernels) ||
                   !every_set_fits(job, held.tsx);
    if (job->by_perf)
        SF_TRY(check_sharing(job, err));

    /* Through perf_event we cannot say which counters to leave alone. */
    const bool room = !job->by_perf && every_set_fits(job, held.others | held.tsx);
    job->taken = job->by_perf ? 0 : held.tsx | (room ? held.others : 0);
    if (job->platform->options.force)
        return SF_OK;
    if (held.others && !room)
        return sf_fail(err, SF_BUSY, "%s", held.general_refusal.message);
    if (held.others_fields & job->wanted_fields)
        return sf_fail(err, SF_BUSY, "%s", held.fixed_refusal.message);
    return SF_OK;
}

/* ---- One set. ---- */

/* What its events need in the two registers that they share. */
struct shared_controls {
    struct sf_setting fields;
    uint64_t enables;
};

static struct sf_perf_event perf_event(uint32_t type, uint64_t config, const struct sf_event *event)
{
    return (struct sf_perf_event){ type, .config = { config }, .exclude_user = !event->user,
                                   .exclude_kernel = !event->kernel };
}

static enum sf_status plan_general(const struct job *job, struct sf_draft draft,
                                   struct shared_controls *shared, struct sf_error *err)
{
    const struct sf_event *event = draft.column.event;
    const unsigned n = draft.rank;
    if (job->by_perf)
        return sf_plan_perf(job->plan, draft, NULL,
                            perf_event(PERF_TYPE_RAW, event->control, event), err);

    draft.column.counter = (int)n;
    draft.column.control = event->control | job->core->enable | (event->user ? SF_BIT(16) : 0) |
                           (event->kernel ? SF_BIT(17) : 0);
    const uint64_t all = sf_control_bits(job->core);
    const struct sf_setting setting = { all, draft.column.control, .watched = all };
    shared->enables |= SF_BIT(n);
    SF_TRY(sf_turn_add_setting(sf_session_turn(job->session, job->reader, draft.column.set),
                               sf_msr(job->cpu, sf_row_offset(job->core->controls, n)), setting,
                               err));
    return sf_plan_register(job->plan, draft,
                            sf_msr(job->cpu, sf_row_offset(job->core->counters, n)), err);
}

static enum sf_status plan_aperf(const struct job *job, struct sf_draft draft, struct sf_error *err)
{
    if (job->plan->has_aperf &&
        (job->by_perf ||
         sf_machine_check(job->platform->machine, SF_NEED_PERF_CPU_WIDE, NULL) == SF_OK))
        return sf_plan_perf(job->plan, draft, NULL, job->plan->aperf, err);
    draft.column.counter = -1;
    return sf_plan_register(job->plan, draft, sf_msr(job->cpu, SF_MSR_APERF), err);
}

static enum sf_status plan_fixed(const struct job *job, struct sf_draft draft, bool crowded,
                                 struct shared_controls *shared, struct sf_error *err)
{
    static const uint64_t generic[FIXED_COUNT] = { PERF_COUNT_HW_INSTRUCTIONS,
                                                   PERF_COUNT_HW_CPU_CYCLES,
                                                   PERF_COUNT_HW_REF_CPU_CYCLES };
    const struct sf_event *event = draft.column.event;
    const unsigned n = draft.rank;
    /* A CPU that goes through perf only because of a holder can still read registers. */
    const bool has_aperf = job->plan->has_aperf || job->has_registers;
    if (n == CYCLES &&
        (job->by_perf ? crowded && job->aperf_serves && has_aperf : job->cycles_by_aperf))
        return plan_aperf(job, draft, err);
    if (job->by_perf)
        return sf_plan_perf(job->plan, draft, NULL,
                            perf_event(PERF_TYPE_HARDWARE, generic[n], event), err);

    draft.column.counter = (int)n;
    draft.column.control = (event->kernel ? 1 : 0) | (event->user ? 2 : 0);
    shared->fields.watched = shared->fields.mask |= field_of(n);
    shared->fields.value |= draft.column.control << FIELD_BITS * n;
    shared->enables |= SF_BIT(FIRST_FIXED_ENABLE + n);
    return sf_plan_register(job->plan, draft,
                            sf_msr(job->cpu, sf_row_offset(job->fixed->counters, n)), err);
}

static enum sf_status plan_set(const struct job *job, size_t set, struct sf_error *err)
{
    const struct sf_event_set *events = &job->session->sets[set];
    struct shared_controls shared = { 0 };
    struct sf_assignment general;
    SF_TRY(sf_assign(job->core, SF_UNIT_CORE, events, job->taken, &general, err));
    for (unsigned n = 0; n < job->core->counters.count; n++)
        if (general.events[n])
            SF_TRY(plan_general(job,
                                sf_plan_draft(job->plan, job->reader, set, general.events[n], n),
                                &shared, err));
    for (const struct sf_event *event = events->events; event < events->events + events->count;
         event++)
        if (event->unit == SF_UNIT_FIXED)
            SF_TRY(plan_fixed(job,
                              sf_plan_draft(job->plan, job->reader, set, event, fixed_index(event)),
                              general.count == job->core->counters.count, &shared, err));

    struct sf_turn *turn = sf_session_turn(job->session, job->reader, set);
    const struct sf_setting enables = { shared.enables, shared.enables, .watched = shared.enables };
    if (shared.fields.mask)
        SF_TRY(
            sf_turn_add_setting(turn, sf_msr(job->cpu, SF_MSR_FIXED_CONTROL), shared.fields, err));
    if (shared.enables)
        SF_TRY(sf_turn_add_setting(turn, sf_msr(job->cpu, SF_MSR_CORE_ENABLE), enables, err));
    return SF_OK;
}

enum sf_status sf_plan_cpu(struct sf_plan *plan, size_t reader, struct sf_error *err)
{
    const struct sf_discovery *found = plan->counters->platform->discovery;
    struct job job = { plan, plan->counters->platform, plan->counters->session, reader,
                       .cpu = plan->counters->readers[reader].cpu };
    survey_events(&job);
    if (!job.wants_general && !job.wanted_fields)
        return SF_OK;

    job.core = found->layout->units[SF_UNIT_CORE];
    job.fixed = found->layout->units[SF_UNIT_FIXED];
    job.has_registers = !plan->task && found->units[SF_UNIT_CORE].route == SF_ROUTE_REGISTERS &&
                        found->units[SF_UNIT_FIXED].route == SF_ROUTE_REGISTERS;
    job.by_perf = !job.has_registers;
    if (job.has_registers)
        SF_TRY(work_around_holders(&job, err));
    for (size_t set = 0; set < job.session->set_count; set++)
        SF_TRY(plan_set(&job, set, err));
    return SF_OK;
}
