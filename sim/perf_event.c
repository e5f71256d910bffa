#include "sim/perf_event.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "sim/activity.h"
#include "sim/core.h"
#include "sim/cpus.h"
#include "sim/events.h"

enum { FIXED_CONFIG = 0xff, LLC_LOOKUP = 0x34, ENERGY_PACKAGE = 2, ENERGY_DRAM = 3 };
enum { TSC, APERF, MPERF };

static const uint64_t hardware_events[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = 0x003c,          [PERF_COUNT_HW_INSTRUCTIONS] = 0x00c0,
    [PERF_COUNT_HW_CACHE_REFERENCES] = 0x4f2e,    [PERF_COUNT_HW_CACHE_MISSES] = 0x412e,
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x00c4, [PERF_COUNT_HW_BRANCH_MISSES] = 0x00c5,
    [PERF_COUNT_HW_REF_CPU_CYCLES] = 0x0300,
};

static const struct sim_pmu *find_pmu(const struct sim *sim, uint32_t type)
{
    for (size_t i = 0; i < sim->pmu_count; i++)
        if (sim->pmus[i].type == (type == PERF_TYPE_HARDWARE ? PERF_TYPE_RAW : type))
            return &sim->pmus[i];
    return NULL;
}

static bool init_core(const struct sim *sim, const struct sf_perf_event *request,
                      struct sim_perf_event *event)
{
    const uint64_t config = request->config[0];
    if (request->type == PERF_TYPE_HARDWARE) {
        if (config >= SF_COUNT(hardware_events) || !hardware_events[config])
            return false;
        event->control = hardware_events[config];
    }
    event->counters = sf_sim_event_counters(sim, SIM_CORE, event->control);
    for (unsigned i = 0; i < SIM_FIXED_COUNTERS; i++)
        if (event->control == sf_sim_fixed_event(i))
            event->counters |= SIM_BIT(SIM_MOST_GENERAL + i);
    event->control |= (request->exclude_user ? 0 : SIM_BIT(SIM_USER_BIT)) |
                      (request->exclude_kernel ? 0 : SIM_BIT(SIM_KERNEL_BIT));
    return event->counters != 0;
}

/* The driver passes a filter on only for the events that it knows to use it. */
static void init_cha(const struct sim *sim, const struct sf_perf_event *request,
                     struct sim_perf_event *event)
{
    const uint8_t code = event->control;
    event->counters = sf_sim_event_counters(sim, SIM_CHA, event->control);
    if (event->pmu->generic)
        return;
    if (code == LLC_LOOKUP || event->control & sim->design->thread_filter)
        event->filters[0] = request->config[1] & sim->design->filter_bits[0];
    if (code == 0x35 || code == 0x36)
        event->filters[1] = request->config[1] >> 32 & sim->design->filter_bits[1];
}

static bool init_event(const struct sim *sim, const struct sf_perf_event *request,
                       struct sim_perf_event *event)
{
    const uint64_t config = request->config[0];
    switch (event->pmu->kind) {
    case PMU_SOFTWARE:
        return config <= PERF_COUNT_SW_DUMMY;
    case PMU_MSR:
        return config <= MPERF;
    case PMU_POWER:
        return config == ENERGY_PACKAGE || config == ENERGY_DRAM;
    case PMU_FREE_RUNNING:
        return config == 0x10ff;
    case PMU_CORE:
        return init_core(sim, request, event);
    case PMU_CHA:
        init_cha(sim, request, event);
        return config != FIXED_CONFIG;
    default:
        event->counters = config == FIXED_CONFIG ? SIM_BIT(SIM_CLOCK_COUNTER) : 0xf;
        return config != FIXED_CONFIG || !event->pmu->generic;
    }
}

enum sf_status sf_sim_perf_event_init(const struct sim *sim, const struct sf_perf_target *target,
                                      const struct sf_perf_event *request,
                                      struct sim_perf_event *out, struct sf_error *err)
{
    const struct sim_pmu *pmu = find_pmu(sim, request->type);
    const char *refusal = "No such file or directory: this machine cannot count it";
    if (pmu) {
        *out =
            (struct sim_perf_event){ .pmu = pmu, .control = request->config[0] & pmu->config_bits };
        const bool has_modes = pmu->kind == PMU_CORE || pmu->kind == PMU_SOFTWARE;
        if ((!sim_pmu_is_per_socket(pmu) || target->pid == -1) &&
            (has_modes || !(request->exclude_user || request->exclude_kernel)) &&
            init_event(sim, request, out))
            return SF_OK;
        refusal = "Invalid argument: its PMU rejects it";
    }
    return sf_fail(err, SF_UNAVAILABLE,
                   "perf_event_open (type %" PRIu32 ", config 0x%" PRIx64 "): %s", request->type,
                   request->config[0], refusal);
}

static struct sim_box *box_of(struct sim *sim, const struct sim_pmu *pmu, int cpu)
{
    struct sim_socket *socket = &sim->sockets[sim_socket_of(sim, cpu)];
    return pmu->kind == PMU_CHA ? &socket->slices[pmu->box].box : &socket->channels[pmu->box];
}

static uint64_t box_total(struct sim *sim, const struct sim_perf_event *event, int cpu)
{
    if (event->pmu->box < 0)
        return 0;
    const struct sim_box *box = box_of(sim, event->pmu, cpu);
    if (event->programmed || event->counter == SIM_CLOCK_COUNTER)
        return sf_sim_box_total(sim, box, event->counter);
    return sf_sim_event_total(sim, box->source, event->counter, event->control, event->filters);
}

static uint64_t core_total(struct sim *sim, const struct sim_perf_event *event, int cpu)
{
    const uint64_t control =
        event->programmed ? sf_sim_core_control(sim, cpu, event->counter) : event->control;
    return sf_sim_event_total(sim, sim_cpu_source(sim, cpu), event->counter, control,
                              event->filters);
}

static uint64_t msr_total(struct sim *sim, uint64_t event, int cpu)
{
    if (event == TSC)
        return sim_ticks(sim->now_ns, SIM_TSC_MHZ);
    return sf_sim_total(sim, sim_cpu_source(sim, cpu), event == APERF ? CYCLES : REFERENCE_CYCLES,
                        SIM_USER | SIM_KERNEL);
}

uint64_t sf_sim_perf_event_total(struct sim *sim, const struct sim_perf_event *event, int cpu)
{
    switch (event->pmu->kind) {
    case PMU_SOFTWARE:
        return event->control <= PERF_COUNT_SW_TASK_CLOCK ? sim->now_ns : 0;
    case PMU_MSR:
        return msr_total(sim, event->control, cpu);
    case PMU_POWER:
        return sf_sim_energy(sim, sim_socket_of(sim, cpu), event->control == ENERGY_DRAM, 32);
    case PMU_FREE_RUNNING:
        return sim_ticks(sim->now_ns, SIM_DRAM_MHZ);
    case PMU_CORE:
        return core_total(sim, event, cpu);
    default:
        return box_total(sim, event, cpu);
    }
}

static void program_core(struct sim *sim, const struct sim_perf_event *event, int cpu, bool on)
{
    const struct sim_cpu *state = &sim->cpus[cpu];
    unsigned enable_bit = event->counter;
    if (event->counter < SIM_MOST_GENERAL) {
        sim_core_write(sim, cpu, SIM_MSR_EVENT_SELECT + event->counter,
                       on ? event->control | SIM_BIT(SIM_ENABLE_BIT) : 0);
    } else {
        const unsigned fixed = event->counter - SIM_MOST_GENERAL;
        const uint64_t field =
            (event->control >> SIM_KERNEL_BIT & 1) | (event->control >> SIM_USER_BIT & 1) << 1;
        sim_core_write(sim, cpu, SIM_MSR_FIXED_CONTROL,
                       (state->fixed_control & ~(UINT64_C(0xf) << 4 * fixed)) |
                           (on ? field << 4 * fixed : 0));
        enable_bit = 32 + fixed;
    }
    if (on)
        sim_core_write(sim, cpu, SIM_MSR_GLOBAL_CONTROL,
                       state->global_control | SIM_BIT(enable_bit));
}

/* The driver unfreezes the box, but never the socket. */
static void program_box(struct sim *sim, const struct sim_perf_event *event, int cpu, bool on)
{
    struct sim_box *box = box_of(sim, event->pmu, cpu);
    for (unsigned i = 0; i < SF_COUNT(event->filters); i++)
        if (event->filters[i])
            sim_box_write(sim, (struct sim_box_register){ box, SIM_FILTER, i },
                          on ? event->filters[i] : 0);
    if (on && box->control & sim->design->freeze)
        sim_box_write(sim, (struct sim_box_register){ box, SIM_BOX_CONTROL, 0 }, 0);
    sim_box_write(sim, (struct sim_box_register){ box, SIM_EVENT_CONTROL, event->counter },
                  on ? event->control | SIM_BIT(SIM_ENABLE_BIT) : 0);
}

void sf_sim_perf_event_program(struct sim *sim, struct sim_perf_event *event, int cpu, bool on)
{
    if (!event->counters || event->pmu->box < 0 || event->programmed == on)
        return;
    event->programmed = on;
    if (event->pmu->kind == PMU_CORE)
        program_core(sim, event, cpu, on);
    else
        program_box(sim, event, cpu, on);
}
