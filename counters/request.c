#include "counters/request.h"

#include <string.h>

#include "counters/event_spec.h"
#include "counters/plan.h"
#include "counters/spelling.h"

static enum sf_status check_form(const struct sf_event *event, struct sf_error *err)
{
    const bool fixed_role =
        event->role >= SF_ROLE_INSTRUCTIONS && event->role <= SF_ROLE_REF_CYCLES;
    const bool energy_role =
        event->role == SF_ROLE_PACKAGE_ENERGY || event->role == SF_ROLE_DRAM_ENERGY;
    if ((event->unit == SF_UNIT_FIXED && !fixed_role) ||
        (event->unit == SF_UNIT_RAPL && !energy_role) ||
        (event->unit != SF_UNIT_IMC && event->dram_clock))
        return sf_fail(err, SF_INVALID, "no %s counter can count %s", sf_unit_name(event->unit),
                       event->name);
    if (event->unit <= SF_UNIT_FIXED && !event->user && !event->kernel)
        return sf_fail(err, SF_INVALID, "%s would count in neither user nor kernel mode",
                       event->name);
    return SF_OK;
}

enum sf_status sf_event_countable(const struct sf_platform *platform, const struct sf_event *event,
                                  struct sf_error *err)
{
    const struct sf_unit_access *access = &platform->discovery->units[event->unit];
    struct sf_perf_event encoded;
    struct sf_perf_named named;
    SF_TRY(sf_platform_need(platform, event->unit, err));
    if (access->route == SF_ROUTE_PERF && event->unit == SF_UNIT_RAPL)
        return sf_plan_energy_event(platform, event, &named, err);
    if (access->route == SF_ROUTE_PERF &&
        (event->unit == SF_UNIT_CHA || event->unit == SF_UNIT_IMC))
        return sf_plan_box_event(platform, &access->pmus[0].pmu, event, &encoded, err);
    return SF_OK;
}

static enum sf_status check_fixed_clash(const struct sf_event_set *set,
                                        const struct sf_event *event, struct sf_error *err)
{
    for (const struct sf_event *other = set->events; other < event; other++)
        if (other->unit == SF_UNIT_FIXED && other->role == event->role &&
            (other->user != event->user || other->kernel != event->kernel))
            return sf_fail(err, SF_INVALID,
                           "%s and %s cannot be counted together: they need one fixed counter in "
                           "different modes; put one in another set",
                           other->name, event->name);
    return SF_OK;
}

static enum sf_status check_set(const struct sf_platform *platform, const struct sf_event_set *set,
                                struct sf_error *err)
{
    static const enum sf_unit programmable[] = { SF_UNIT_CORE, SF_UNIT_CHA, SF_UNIT_IMC };
    const struct sf_generation_layout *layout = platform->discovery->layout;
    struct sf_assignment assignment;
    for (size_t i = 0; i < set->count; i++) {
        SF_TRY(check_form(&set->events[i], err));
        SF_TRY(sf_event_countable(platform, &set->events[i], err));
        if (set->events[i].unit == SF_UNIT_FIXED)
            SF_TRY(check_fixed_clash(set, &set->events[i], err));
    }
    for (size_t u = 0; layout && u < SF_COUNT(programmable); u++)
        SF_TRY(
            sf_assign(layout->units[programmable[u]], programmable[u], set, 0, &assignment, err));
    return SF_OK;
}

/* The unit whose counters the kernel would use for it; SF_UNIT_PERF if none of ours. */
static enum sf_unit rival_of(const struct sf_event *event, const struct sf_generation_layout *xeon)
{
    if (event->unit != SF_UNIT_PERF)
        return SF_UNIT_PERF;
    for (enum sf_unit unit = SF_UNIT_CHA; unit <= SF_UNIT_IMC; unit++) {
        const char *box = sf_name_after(event->pmu, xeon->units[unit]->pmu);
        if (box && !box[strspn(box, "_0123456789")])
            return unit;
    }
    return sf_event_has_modes(event) && !sf_event_is_software(event) ? SF_UNIT_CORE : SF_UNIT_PERF;
}

/* Nothing arbitrates between the kernel's driver and our own writes. */
static enum sf_status check_rivals(const struct sf_platform *platform,
                                   const struct sf_counters_request *request, struct sf_error *err)
{
    const struct sf_discovery *found = platform->discovery;
    const struct sf_event *ours[SF_UNIT_COUNT] = { 0 }, *kernels[SF_UNIT_COUNT] = { 0 };
    for (size_t set = 0; found->layout && set < request->set_count; set++) {
        for (size_t i = 0; i < request->sets[set].count; i++) {
            const struct sf_event *event = &request->sets[set].events[i];
            ours[event->unit == SF_UNIT_FIXED ? SF_UNIT_CORE : event->unit] = event;
            kernels[rival_of(event, found->layout)] = event;
        }
    }
    for (enum sf_unit unit = request->task ? SF_UNIT_CHA : SF_UNIT_CORE; unit <= SF_UNIT_IMC;
         unit++)
        if (ours[unit] && kernels[unit] && found->units[unit].route == SF_ROUTE_REGISTERS)
            return sf_fail(err, SF_INVALID,
                           "only the kernel can count %s, and it would overwrite the counter of "
                           "%s; use --access perf",
                           kernels[unit]->name, ours[unit]->name);
    return SF_OK;
}

static enum sf_status check_distinct(const char *kind, const int *ids, size_t i,
                                     struct sf_error *err)
{
    for (size_t earlier = 0; earlier < i; earlier++)
        if (ids[earlier] == ids[i])
            return sf_fail(err, SF_INVALID, "%s %d is asked for twice", kind, ids[i]);
    return SF_OK;
}

enum sf_status sf_request_check(const struct sf_platform *platform,
                                const struct sf_counters_request *request, struct sf_error *err)
{
    if (request->set_count == 0)
        return sf_fail(err, SF_INVALID, "a session needs a set of events");
    for (size_t set = 0; set < request->set_count; set++)
        SF_TRY(check_set(platform, &request->sets[set], err));
    SF_TRY(check_rivals(platform, request, err));
    for (size_t i = 0; i < request->cpu_count; i++) {
        SF_TRY(sf_topology_check_cpu(&platform->machine->is.topology, request->cpus[i], err));
        SF_TRY(check_distinct("CPU", request->cpus, i, err));
    }
    for (size_t i = 0; i < request->socket_count; i++) {
        if (!sf_platform_socket(platform, request->sockets[i]))
            return sf_fail(err, SF_UNAVAILABLE, "this machine has no socket %d online",
                           request->sockets[i]);
        SF_TRY(check_distinct("socket", request->sockets, i, err));
    }
    return SF_OK;
}
