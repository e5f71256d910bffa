/* The CHAs and memory channels of one socket. Their counters are never reset or frozen: a count is
 * always the difference of two readings. */
#include "counters/plan.h"

/* One unit of one socket in one set. */
struct job {
    struct sf_plan *plan;
    const struct sf_platform *platform;
    size_t reader, set;
    const struct sf_box_layout *layout;
    struct sf_assignment assignment;
    const struct sf_event *clock; /* NULL if it is not wanted */
    struct sf_turn *turn;
};

/* The general counters, then the clock. */
static const struct sf_event *event_at(const struct job *job, unsigned n)
{
    return n < job->layout->counters.count ? job->assignment.events[n] : job->clock;
}

static struct sf_draft draft_at(const struct job *job, unsigned box, unsigned n)
{
    struct sf_draft draft = sf_plan_draft(job->plan, job->reader, job->set, event_at(job, n), n);
    draft.column.box = (int)box;
    draft.column.counter = (int)n;
    return draft;
}

/* ---- Through perf_event. ---- */

static bool perf_filters_it(const struct sf_box_layout *layout, const struct sf_event *event)
{
    enum { LLC_LOOKUP = 0x34 };
    const uint8_t *umask = layout->perf_lookup_umasks;
    if (!umask || (event->control & 0xff) != LLC_LOOKUP)
        return true;
    while (*umask && *umask != (event->control >> 8 & 0xff))
        umask++;
    return *umask != 0;
}

enum sf_status sf_plan_box_event(const struct sf_platform *platform, const struct sf_perf_pmu *pmu,
                                 const struct sf_event *event, struct sf_perf_event *out,
                                 struct sf_error *err)
{
    enum { FIXED_COUNTER = 0xff };
    const bool generic = platform->discovery->units[event->unit].generic;
    *out = (struct sf_perf_event){ pmu->type, .config = { event->dram_clock ? FIXED_COUNTER
                                                                            : event->control } };
    for (unsigned f = 0; f < SF_MAX_FILTERS; f++)
        out->config[1] |= event->filtered[f] ? event->filters[f] << 32 * f : 0;

    const char *lack = NULL;
    if (generic && event->dram_clock)
        lack = "has no fixed counter";
    else if (event->control >> 32 & (generic ? UINT32_MAX : ~pmu->bits[0] >> 32))
        lack = "would drop its extended umask";
    else if (out->config[0] & ~pmu->bits[0])
        lack = "would drop bits of its control";
    else if (out->config[1] & ~pmu->bits[1] ||
             !perf_filters_it(platform->discovery->layout->units[event->unit], event))
        lack = "would drop its filter";
    if (!lack)
        return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE, "%s cannot be counted through perf_event: %s %s%s; use %s",
                   event->name, pmu->name, lack,
                   generic ? ", as this kernel is older than the processor" : "",
                   generic ? "a newer kernel or direct access" : "direct access");
}

static enum sf_status plan_pmu(const struct job *job, const struct sf_box_pmu *box,
                               struct sf_error *err)
{
    for (unsigned n = 0; n <= job->layout->counters.count; n++) {
        struct sf_perf_event event;
        if (!event_at(job, n))
            continue;
        SF_TRY(sf_plan_box_event(job->platform, &box->pmu, event_at(job, n), &event, err));
        SF_TRY(sf_plan_perf(job->plan, draft_at(job, box->number, n), &box->pmu, event, err));
    }
    return SF_OK;
}

/* ---- Through registers. ---- */

/* Any counter in use claims the whole box, since its filters and its freeze are shared. */
static enum sf_status check_free(const struct job *job, struct sf_register base,
                                 struct sf_error *err)
{
    const struct sf_box_layout *layout = job->layout;
    const unsigned general = layout->controls.count;
    for (unsigned n = 0; n < general + (job->clock != NULL); n++) {
        const struct sf_register control = n < general
                                               ? sf_box_register(base, layout->controls, n)
                                               : sf_box_register(base, layout->clock_control, 0);
        const uint64_t running = n < general ? sf_running_bits(layout) : SF_CLOCK_ENABLE;
        uint64_t value;
        SF_TRY(sf_read_present(job->platform->machine, control, &value, err));
        if (value & running && !job->platform->options.force)
            return sf_plan_refuse_held(&control, value, err);
    }
    return SF_OK;
}

static enum sf_status set_whole(const struct job *job, struct sf_register control, uint64_t mask,
                                uint64_t value, struct sf_error *err)
{
    const struct sf_setting setting = { .mask = mask, .value = value, .watched = mask };
    return sf_turn_add_setting(job->turn, control, setting, err);
}

static enum sf_status plan_counter(const struct job *job, unsigned box, struct sf_register base,
                                   unsigned n, struct sf_error *err)
{
    const struct sf_box_layout *layout = job->layout;
    const bool clock = n == layout->counters.count;
    const struct sf_register_row controls = clock ? layout->clock_control : layout->controls;
    const struct sf_register_row counters = clock ? layout->clock_counter : layout->counters;
    const unsigned index = clock ? 0 : n;

    struct sf_draft draft = draft_at(job, box, n);
    draft.column.control = clock ? SF_CLOCK_ENABLE : draft.column.event->control | layout->enable;
    SF_TRY(set_whole(job, sf_box_register(base, controls, index), sf_control_bits(layout),
                     draft.column.control, err));
    return sf_plan_register(job->plan, draft, sf_box_register(base, counters, index), err);
}

static enum sf_status plan_box(const struct job *job, unsigned box, struct sf_register base,
                               struct sf_error *err)
{
    const struct sf_box_layout *layout = job->layout;
    const struct sf_setting thaw = { .mask = layout->freeze | layout->freeze_enable,
                                     .value = layout->freeze_enable,
                                     .watched = layout->freeze,
                                     .blind = true };
    SF_TRY(check_free(job, base, err));
    SF_TRY(
        sf_turn_add_setting(job->turn, sf_box_register(base, layout->box_control, 0), thaw, err));
    for (unsigned f = 0; f < layout->filters.count; f++)
        SF_TRY(set_whole(job, sf_box_register(base, layout->filters, f), UINT32_MAX,
                         job->assignment.filters[f], err));
    for (unsigned n = 0; n <= layout->counters.count; n++)
        if (event_at(job, n))
            SF_TRY(plan_counter(job, box, base, n, err));
    return SF_OK;
}

/* A tool that died with the socket frozen would leave every box silent. */
static enum sf_status plan_switches(const struct job *job, const struct sf_reader *reader,
                                    struct sf_error *err)
{
    const struct sf_global_layout *global = &job->platform->discovery->layout->global;
    const struct sf_socket_boxes *boxes = sf_socket_boxes(job->platform, reader->socket);
    const struct sf_setting thaw = { .mask = global->freeze | global->unfreeze,
                                     .value = global->unfreeze,
                                     .watched = global->freeze,
                                     .blind = global->unfreeze != 0 };
    for (size_t i = 0; i < boxes->switch_count; i++) {
        struct sf_register control = boxes->switches[i];
        control.cpu = control.space == SF_SPACE_MSR ? reader->cpu : 0;
        SF_TRY(sf_turn_add_setting(job->turn, control, thaw, err));
    }
    return SF_OK;
}

static enum sf_status plan_unit(const struct job *job, enum sf_unit unit, struct sf_error *err)
{
    const struct sf_reader *reader = &job->plan->counters->readers[job->reader];
    const struct sf_socket *socket = sf_platform_socket(job->platform, reader->socket);
    const struct sf_unit_access *access = &job->platform->discovery->units[unit];
    const struct sf_channel *channels = sf_socket_boxes(job->platform, socket->id)->channels;
    const unsigned boxes = unit == SF_UNIT_CHA ? socket->slices : socket->channels;
    if (boxes == 0)
        return sf_fail(err, SF_UNAVAILABLE, "no %s was found in socket %d",
                       unit == SF_UNIT_CHA ? "slice" : "memory channel", socket->id);

    if (access->route == SF_ROUTE_REGISTERS && job->turn->control_count == 0)
        SF_TRY(plan_switches(job, reader, err));
    for (unsigned b = 0; b < boxes; b++)
        if (access->route == SF_ROUTE_PERF)
            SF_TRY(plan_pmu(job, &access->pmus[b], err));
        else if (unit == SF_UNIT_CHA)
            SF_TRY(plan_box(job, b, sf_msr(reader->cpu, sf_box_base(job->layout, b)), err));
        else
            SF_TRY(plan_box(job, channels[b].number, channels[b].base, err));
    return SF_OK;
}

enum sf_status sf_plan_boxes(struct sf_plan *plan, size_t reader, size_t set, enum sf_unit unit,
                             struct sf_error *err)
{
    const struct sf_platform *platform = plan->counters->platform;
    const struct sf_event_set *events = &plan->counters->session->sets[set];
    if (platform->discovery->units[unit].route == SF_ROUTE_NONE)
        return SF_OK; /* so the set has none of its events */

    struct job job = { plan,
                       platform,
                       reader,
                       set,
                       platform->discovery->layout->units[unit],
                       .turn = sf_session_turn(plan->counters->session, reader, set) };
    SF_TRY(sf_assign(job.layout, unit, events, 0, &job.assignment, err));
    for (size_t i = 0; !job.clock && i < events->count; i++)
        if (events->events[i].unit == unit && events->events[i].dram_clock)
            job.clock = &events->events[i];
    return job.assignment.count > 0 || job.clock ? plan_unit(&job, unit, err) : SF_OK;
}
