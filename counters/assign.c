#include "counters/assign.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "base/strings.h"

/* One search for an augmenting path, as in bipartite matching. */
struct search {
    struct sf_assignment *assignment;
    uint32_t usable, visited;
};

static bool place(struct search *search, const struct sf_event *event)
{
    const struct sf_event **events = search->assignment->events;
    const uint32_t choices = event->counters & search->usable;
    for (unsigned n = 0; n < SF_MAX_BOX_COUNTERS; n++)
        if (choices & SF_BIT(n) && !events[n]) {
            events[n] = event;
            return true;
        }
    for (unsigned n = 0; n < SF_MAX_BOX_COUNTERS; n++) {
        if (!(choices & ~search->visited & SF_BIT(n)))
            continue;
        search->visited |= SF_BIT(n);
        if (place(search, events[n])) {
            events[n] = event;
            return true;
        }
    }
    return false;
}

/* A failed search has visited exactly the counters that too many events depend on. */
static enum sf_status name_clash(const struct search *search, const struct sf_event *event,
                                 struct sf_error *err)
{
    char rivals[SF_MAX_BOX_COUNTERS * (sizeof event->name + 2)] = "", list[32];
    int counters[SF_MAX_BOX_COUNTERS];
    size_t count = 0;
    for (int n = 0; n < SF_MAX_BOX_COUNTERS; n++)
        if (search->visited & SF_BIT(n)) {
            sf_append_item(rivals, sizeof rivals, "%s", search->assignment->events[n]->name);
            counters[count++] = n;
        }
    if (count == 0)
        return sf_fail(err, SF_INVALID, "no %s counter can count %s", sf_unit_name(event->unit),
                       event->name);
    return sf_fail(err, SF_INVALID,
                   "%s and %s cannot be counted together: these %zu events can use only %s "
                   "counter%s %s; put one in another set",
                   rivals, event->name, count + 1, sf_unit_name(event->unit), count > 1 ? "s" : "",
                   sf_format_cpu_list(list, sizeof list, counters, count));
}

static enum sf_status share_filter(const struct sf_box_layout *layout, unsigned f,
                                   const struct sf_event *event, struct sf_assignment *assignment,
                                   struct sf_error *err)
{
    if (f >= layout->filters.count || event->filters[f] & ~layout->filter_bits[f])
        return sf_fail(err, SF_INVALID,
                       "%s: 0x%" PRIx64 " does not fit filter %u of this part's %s", event->name,
                       event->filters[f], f, sf_unit_name(event->unit));
    for (unsigned n = 0; n < SF_MAX_BOX_COUNTERS; n++) {
        const struct sf_event *other = assignment->events[n];
        if (other && other->filtered[f] && other->filters[f] != event->filters[f])
            return sf_fail(err, SF_INVALID,
                           "%s and %s cannot be counted together: they need 0x%" PRIx64
                           " and 0x%" PRIx64 " in filter %u, which a box's counters share; put one "
                           "in another set",
                           other->name, event->name, other->filters[f], event->filters[f], f);
    }
    assignment->filters[f] = event->filters[f];
    assignment->filtered[f] = true;
    return SF_OK;
}

enum sf_status sf_assign(const struct sf_box_layout *layout, enum sf_unit unit,
                         const struct sf_event_set *set, uint32_t taken, struct sf_assignment *out,
                         struct sf_error *err)
{
    *out = (struct sf_assignment){ 0 };
    memcpy(out->filters, layout->open_filters, sizeof out->filters);
    for (size_t i = 0; i < set->count; i++) {
        const struct sf_event *event = &set->events[i];
        if (event->unit != unit || event->dram_clock)
            continue;
        if (event->control & ~layout->event_bits)
            return sf_fail(err, SF_INVALID, "%s: this part's %s controls have no bits 0x%" PRIx64,
                           event->name, sf_unit_name(unit), event->control & ~layout->event_bits);
        for (unsigned f = 0; f < SF_MAX_FILTERS; f++)
            if (event->filtered[f])
                SF_TRY(share_filter(layout, f, event, out, err));

        struct search search = { out, .usable = (SF_BIT(layout->counters.count) - 1) & ~taken };
        if (!place(&search, event))
            return name_clash(&search, event, err);
        out->count++;
    }
    return SF_OK;
}
