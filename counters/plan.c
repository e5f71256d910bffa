#include "counters/plan.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/array.h"

struct sf_draft sf_plan_draft(const struct sf_plan *plan, size_t reader, size_t set,
                              const struct sf_event *event, size_t rank)
{
    const struct sf_reader *from = &plan->counters->readers[reader];
    return (struct sf_draft){
        .column = { event, set, reader, from->socket, .box = from->socket_wide ? 0 : from->cpu },
        .rank = rank,
    };
}

enum sf_status sf_plan_register(struct sf_plan *plan, struct sf_draft draft,
                                struct sf_register counter, struct sf_error *err)
{
    const struct sf_generation_layout *layout = plan->counters->platform->discovery->layout;
    draft.counter = counter;
    draft.column.width = layout->units[draft.column.event->unit]->width;
    return SF_APPEND(plan->drafts, plan->draft_count, draft) ? SF_OK : sf_fail_memory(err);
}

static enum sf_status add_perf(struct sf_plan *plan, struct sf_draft draft, int cpu,
                               struct sf_perf_event event, struct sf_error *err)
{
    draft.by_perf = true;
    draft.event = event;
    draft.perf_cpu = cpu;
    draft.column.counter = -1;
    draft.column.control = event.config[0];
    draft.column.width = 64;
    return SF_APPEND(plan->drafts, plan->draft_count, draft) ? SF_OK : sf_fail_memory(err);
}

enum sf_status sf_plan_perf(struct sf_plan *plan, struct sf_draft draft,
                            const struct sf_perf_pmu *pmu, struct sf_perf_event event,
                            struct sf_error *err)
{
    const struct sf_topology *topology = &plan->counters->platform->machine->is.topology;
    if (!pmu || pmu->cpus.count == 0)
        return add_perf(plan, draft, plan->counters->readers[draft.column.reader].cpu, event, err);

    /* A PMU that we know nothing of may have an instance for each die or core. */
    const size_t before = plan->draft_count;
    for (size_t i = 0; i < pmu->cpus.count; i++) {
        const struct sf_cpu *cpu = sf_topology_cpu(topology, pmu->cpus.ids[i]);
        if (!cpu || cpu->socket != draft.column.socket)
            continue;
        if (draft.column.event->unit != SF_UNIT_PERF)
            return add_perf(plan, draft, cpu->id, event, err);
        draft.column.box = cpu->id;
        SF_TRY(add_perf(plan, draft, cpu->id, event, err));
    }
    if (plan->draft_count == before)
        return sf_fail(err, SF_UNAVAILABLE, "the PMU %s does not serve socket %d", pmu->name,
                       draft.column.socket);
    return SF_OK;
}

enum sf_status sf_plan_refuse_held(const struct sf_register *control, uint64_t value,
                                   struct sf_error *err)
{
    char name[64];
    return sf_fail(err, SF_BUSY,
                   "another program (perf, PCM, LIKWID?) holds a counter: %s is 0x%" PRIx64
                   "; stop it, or take the counter with --force",
                   sf_register_name(control, name), value);
}

/* ---- Energy. ---- */

enum sf_status sf_plan_energy_event(const struct sf_platform *platform,
                                    const struct sf_event *event, struct sf_perf_named *out,
                                    struct sf_error *err)
{
    const char *name = event->role == SF_ROLE_DRAM_ENERGY ? "energy-ram" : "energy-pkg";
    return sf_perf_pmu_event(&platform->discovery->units[SF_UNIT_RAPL].pmus[0].pmu, name, out, err);
}

static enum sf_status plan_energy(struct sf_plan *plan, struct sf_draft draft, struct sf_error *err)
{
    const struct sf_platform *platform = plan->counters->platform;
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct sf_unit_access *rapl = &platform->discovery->units[SF_UNIT_RAPL];
    const bool dram = draft.column.event->role == SF_ROLE_DRAM_ENERGY;
    draft.rank = draft.column.counter = dram;

    if (rapl->route == SF_ROUTE_PERF) {
        struct sf_perf_named named;
        SF_TRY(sf_plan_energy_event(platform, draft.column.event, &named, err));
        draft.column.scale = named.scale;
        const struct sf_perf_event event = { rapl->pmus[0].pmu.type,
                                             .config = { named.config[0] } };
        return sf_plan_perf(plan, draft, &rapl->pmus[0].pmu, event, err);
    }

    const int cpu = plan->counters->readers[draft.column.reader].cpu;
    uint64_t units;
    SF_TRY(sf_read_present(platform->machine, sf_msr(cpu, SF_MSR_ENERGY_UNIT), &units, err));
    const unsigned shift =
        dram && layout->dram_energy_shift ? layout->dram_energy_shift : units >> 8 & 0x1f;
    draft.column.scale = 1 / (double)SF_BIT(shift);
    const uint32_t number = sf_row_offset(layout->units[SF_UNIT_RAPL]->counters, dram);
    return sf_plan_register(plan, draft, sf_msr(cpu, number), err);
}

/* ---- Any other PMU. ---- */

bool sf_plan_socket_wide(const struct sf_platform *platform, const struct sf_event *event)
{
    struct sf_perf_pmu pmu;
    if (event->unit != SF_UNIT_PERF)
        return event->unit != SF_UNIT_CORE && event->unit != SF_UNIT_FIXED;
    if (!event->pmu[0] || sf_perf_pmu_read(platform->machine, event->pmu, &pmu, NULL) != SF_OK)
        return false;
    const bool masked = pmu.cpus.count > 0;
    sf_perf_pmu_free(&pmu);
    return masked;
}

static enum sf_status plan_other(struct sf_plan *plan, size_t set, size_t index,
                                 struct sf_error *err)
{
    const struct sf_counters *counters = plan->counters;
    const struct sf_event *event = &counters->session->sets[set].events[index];
    const bool socket_wide = sf_plan_socket_wide(counters->platform, event);
    struct sf_perf_pmu pmu = { 0 };
    if (socket_wide && event->unit == SF_UNIT_PERF)
        SF_TRY(sf_perf_pmu_read(counters->platform->machine, event->pmu, &pmu, err));

    enum sf_status status = SF_OK;
    for (size_t r = 0; status == SF_OK && r < counters->reader_count; r++) {
        if (counters->readers[r].socket_wide != socket_wide)
            continue;
        struct sf_draft draft = sf_plan_draft(plan, r, set, event, index);
        draft.column.scale = event->scale;
        status = event->unit == SF_UNIT_RAPL ? plan_energy(plan, draft, err)
                                             : sf_plan_perf(plan, draft, &pmu, event->perf, err);
    }
    sf_perf_pmu_free(&pmu);
    return status;
}

/* ---- The whole. ---- */

static enum sf_status draft_all(struct sf_plan *plan, struct sf_error *err)
{
    const struct sf_counters *counters = plan->counters;
    const struct sf_session *session = counters->session;
    for (size_t r = 0; r < counters->reader_count; r++) {
        if (!counters->readers[r].socket_wide)
            SF_TRY(sf_plan_cpu(plan, r, err));
        for (size_t set = 0; counters->readers[r].socket_wide && set < session->set_count; set++) {
            SF_TRY(sf_plan_boxes(plan, r, set, SF_UNIT_CHA, err));
            SF_TRY(sf_plan_boxes(plan, r, set, SF_UNIT_IMC, err));
        }
    }
    for (size_t set = 0; set < session->set_count; set++)
        for (size_t i = 0; i < session->sets[set].count; i++)
            if (session->sets[set].events[i].unit >= SF_UNIT_RAPL)
                SF_TRY(plan_other(plan, set, i, err));
    return SF_OK;
}

static int compare_drafts(const void *left, const void *right)
{
    const struct sf_draft *a = left, *b = right;
    const int64_t differences[] = {
        (int64_t)a->column.set - (int64_t)b->column.set,
        (int64_t)a->column.event->unit - (int64_t)b->column.event->unit,
        a->column.socket - b->column.socket,
        a->column.box - b->column.box,
        (int64_t)a->rank - (int64_t)b->rank,
    };
    for (size_t i = 0; i < SF_COUNT(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return a->column.event < b->column.event ? -1 : a->column.event > b->column.event;
}

/* Hardware events stay among themselves, so that rdpmc can read them. The rest of what needs no
 * counter shares a group, and so one system call. */
static uint32_t family_of(const struct sf_plan *plan, const struct sf_draft *draft)
{
    const uint32_t type = draft->event.type;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        return PERF_TYPE_RAW;
    if (strcmp(draft->column.event->pmu, "msr") == 0 ||
        (plan->has_aperf && type == plan->aperf.type))
        return PERF_TYPE_SOFTWARE;
    return type;
}

static enum sf_status settle(const struct sf_plan *plan, size_t index, struct sf_error *err)
{
    const struct sf_draft *draft = &plan->drafts[index];
    const struct sf_column *column = &draft->column;
    struct sf_turn *turn = sf_session_turn(plan->counters->session, column->reader, column->set);
    plan->counters->columns[index] = *column;
    if (!draft->by_perf)
        return sf_turn_add_counter(turn, draft->counter, column->width, index, err);

    struct sf_perf_target target = { .pid = -1, .cpu = draft->perf_cpu };
    if (plan->task && !plan->counters->readers[column->reader].socket_wide) {
        target = *plan->task;
        target.on_exec &= column->set == 0;
    }
    return sf_turn_add_event(turn, &target, family_of(plan, draft), &draft->event,
                             column->event->name, index, err);
}

static enum sf_status number_columns(const struct sf_plan *plan, struct sf_error *err)
{
    struct sf_counters *counters = plan->counters;
    if (plan->draft_count == 0)
        return SF_OK;
    counters->columns = calloc(plan->draft_count, sizeof *counters->columns);
    if (!counters->columns)
        return sf_fail_memory(err);
    counters->column_count = plan->draft_count;
    qsort(plan->drafts, plan->draft_count, sizeof *plan->drafts, compare_drafts);
    for (size_t i = 0; i < plan->draft_count; i++)
        SF_TRY(settle(plan, i, err));
    return SF_OK;
}

static void find_aperf(struct sf_plan *plan)
{
    struct sf_perf_pmu pmu;
    struct sf_perf_named named;
    if (sf_perf_pmu_read(plan->counters->platform->machine, "msr", &pmu, NULL) != SF_OK)
        return;
    plan->has_aperf = sf_perf_pmu_event(&pmu, "aperf", &named, NULL) == SF_OK;
    if (plan->has_aperf)
        plan->aperf = (struct sf_perf_event){ pmu.type, .config = { named.config[0] } };
    sf_perf_pmu_free(&pmu);
}

enum sf_status sf_plan_session(struct sf_counters *counters, const struct sf_perf_target *task,
                               struct sf_error *err)
{
    struct sf_plan plan = { .counters = counters, .task = task };
    find_aperf(&plan);
    enum sf_status status = draft_all(&plan, err);
    if (status == SF_OK)
        status = number_columns(&plan, err);
    free(plan.drafts);
    return status;
}
