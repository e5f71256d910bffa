#include "counters/access.h"

#include <stdio.h>
#include <string.h>

#include "counters/discovery.h"

/* Keeps the first status and every distinct message, so that one run names all that is missing. */
static void add_cause(struct sf_error *all, const struct sf_error *cause)
{
    if (all->status == SF_OK)
        sf_error_set(all, cause->status == SF_DENIED ? SF_DENIED : SF_UNAVAILABLE, "%s",
                     cause->message);
    else if (!strstr(all->message, cause->message))
        sf_error_set(all, all->status, "%s; also, %s", all->message, cause->message);
}

static enum sf_status check_all(struct sf_machine *machine, const enum sf_prerequisite *needs,
                                size_t count, struct sf_error *err)
{
    struct sf_error all = { 0 }, cause;
    for (size_t i = 0; i < count; i++)
        if (sf_machine_check(machine, needs[i], &cause) != SF_OK)
            add_cause(&all, &cause);
    return all.status == SF_OK ? SF_OK : sf_fail(err, all.status, "%s", all.message);
}

enum sf_status sf_access_check_processor(const struct sf_processor *cpu, struct sf_error *err)
{
    if (sf_generation_identify(cpu))
        return SF_OK;

    char numbers[96] = "", stepping[16] = "unknown";
    if (cpu->stepping >= 0)
        snprintf(stepping, sizeof stepping, "%d", cpu->stepping);
    if (cpu->family >= 0)
        snprintf(numbers, sizeof numbers, ", family %d, model %d, stepping %s", cpu->family,
                 cpu->model, stepping);
    return sf_fail(err, SF_UNAVAILABLE,
                   "this %sprocessor is not supported: %s (%s%s); sfkit knows the Intel Xeons from "
                   "%s to %s",
                   cpu->hybrid ? "hybrid " : "", cpu->name[0] ? cpu->name : cpu->identity,
                   cpu->vendor[0] ? cpu->vendor : "unknown vendor", numbers,
                   sf_generation_layouts[0].name,
                   sf_generation_layouts[sf_generation_layout_count - 1].name);
}

enum sf_status sf_access_check_dies(const struct sf_topology *topology, struct sf_error *err)
{
    if (topology->dies_per_socket <= 1)
        return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE,
                   "multi-die packages such as Cascade Lake-AP are not supported: each of the "
                   "%zu dies has an uncore of its own, and only one would be counted",
                   topology->dies_per_socket);
}

static enum sf_status check_known(const struct sf_platform *platform, struct sf_error *err)
{
    return sf_access_check_processor(&platform->machine->is.processor, err);
}

enum sf_status sf_access_check_uncore(const struct sf_platform *platform, struct sf_error *err)
{
    struct sf_error all = { 0 }, cause;
    if (check_known(platform, &cause) != SF_OK)
        add_cause(&all, &cause);
    if (sf_machine_check(platform->machine, SF_NEED_BARE_METAL, &cause) != SF_OK)
        add_cause(&all, &cause);
    if (sf_access_check_dies(&platform->machine->is.topology, &cause) != SF_OK)
        add_cause(&all, &cause);
    return all.status == SF_OK ? SF_OK : sf_fail(err, all.status, "%s", all.message);
}

static enum sf_status check_path(const struct sf_platform *platform, enum sf_access path,
                                 struct sf_error *err)
{
    static const enum sf_prerequisite direct[] = { SF_NEED_MSR_DRIVER, SF_NEED_MSR_PRIVILEGE,
                                                   SF_NEED_MSR_WRITES, SF_NEED_NO_LOCKDOWN };
    static const enum sf_prerequisite safe[] = { SF_NEED_MSR_SAFE };
    SF_TRY(sf_access_check_uncore(platform, err));
    return path == SF_ACCESS_DIRECT ? check_all(platform->machine, direct, SF_COUNT(direct), err)
                                    : check_all(platform->machine, safe, SF_COUNT(safe), err);
}

enum sf_status sf_access_choose(struct sf_platform *platform, struct sf_error *obstacle,
                                struct sf_error *err)
{
    enum sf_access path = platform->options.access;
    *obstacle = (struct sf_error){ 0 };
    if (path == SF_ACCESS_AUTO)
        path = check_path(platform, SF_ACCESS_DIRECT, obstacle) == SF_OK ? SF_ACCESS_DIRECT
               : check_path(platform, SF_ACCESS_MSR_SAFE, NULL) == SF_OK ? SF_ACCESS_MSR_SAFE
                                                                         : SF_ACCESS_PERF;
    else if (path != SF_ACCESS_PERF && check_path(platform, path, obstacle) != SF_OK)
        return sf_fail(err, obstacle->status, "%s access is not possible: %s", sf_access_name(path),
                       obstacle->message);
    platform->access = path;
    sf_machine_use_msr_driver(platform->machine,
                              path == SF_ACCESS_MSR_SAFE ? SF_MSR_SAFE : SF_MSR_DIRECT);
    return SF_OK;
}

static enum sf_status check_channels(const struct sf_platform *platform, struct sf_error *err)
{
    static const enum sf_prerequisite needs[] = { SF_NEED_PCI_CONFIG, SF_NEED_NO_LOCKDOWN,
                                                  SF_NEED_DEV_MEM };
    const struct sf_discovery *found = platform->discovery;
    const bool mmio = found->layout->units[SF_UNIT_IMC]->space == SF_SPACE_MMIO;
    SF_TRY(check_all(platform->machine, needs, SF_COUNT(needs) - !mmio, err));
    if (found->channel_fault.status != SF_OK)
        return sf_fail(err, SF_UNAVAILABLE, "%s", found->channel_fault.message);
    for (size_t s = 0; s < platform->socket_count; s++)
        if (found->sockets[s].channel_count > 0)
            return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE,
                   "no memory controller was found; the firmware may be set to hide them");
}

/* A site's allowlist often has some units and not others. */
static enum sf_status check_allowlist(const struct sf_platform *platform, enum sf_unit unit,
                                      struct sf_error *err)
{
    const struct sf_box_layout *layout = platform->discovery->layout->units[unit];
    const struct sf_cpu *cpu;
    uint64_t value;
    SF_TRY(sf_topology_find_cpu(&platform->machine->is.topology, -1, -1, &cpu, err));
    const struct sf_register reg = sf_msr(cpu->id, sf_box_base(layout, 0) + layout->counters.first);
    return sf_machine_read_registers(platform->machine, &reg, 1, &value, err);
}

static enum sf_status check_registers(const struct sf_platform *platform, enum sf_unit unit,
                                      struct sf_error *err)
{
    if (unit == SF_UNIT_IMC)
        return check_channels(platform, err);
    if (platform->access == SF_ACCESS_MSR_SAFE)
        SF_TRY(check_allowlist(platform, unit, err));
    if (unit != SF_UNIT_CHA)
        return SF_OK;
    for (size_t s = 0; s < platform->socket_count; s++)
        if (platform->sockets[s].slices > 0)
            return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE,
                   "no register tells how many slices there are; give the number with --slices");
}

/* With fewer PMUs than slices, some lines would seem to belong to none. */
static enum sf_status check_slice_pmus(const struct sf_platform *platform, struct sf_error *err)
{
    const struct sf_unit_access *cha = &platform->discovery->units[SF_UNIT_CHA];
    for (size_t s = 0; s < platform->socket_count; s++) {
        const unsigned slices = platform->sockets[s].slices;
        if (slices == 0 || slices > cha->pmu_count || cha->pmus[slices - 1].number != slices - 1)
            return sf_fail(err, SF_UNAVAILABLE,
                           "the kernel's %zu CHA PMUs are not the %u slices of socket %d",
                           cha->pmu_count, slices, platform->sockets[s].id);
    }
    return SF_OK;
}

static enum sf_status check_perf(const struct sf_platform *platform, enum sf_unit unit,
                                 struct sf_error *err)
{
    const char *pmu = platform->discovery->layout->units[unit]->pmu;
    const bool absent = platform->discovery->units[unit].pmu_count == 0;
    if (unit == SF_UNIT_CORE || unit == SF_UNIT_FIXED) /* a task needs no further rights */
        return absent ? sf_fail(err, SF_UNAVAILABLE, "perf_event has no '%s' PMU", pmu) : SF_OK;
    if (absent)
        return sf_fail(err, SF_UNAVAILABLE,
                       "perf_event has no '%s' PMU: its driver is not loaded, or the kernel is "
                       "older than the processor",
                       pmu);
    if (unit == SF_UNIT_CHA)
        SF_TRY(check_slice_pmus(platform, err));
    return sf_machine_check(platform->machine, SF_NEED_PERF_CPU_WIDE, err);
}

static enum sf_route route(struct sf_platform *platform, enum sf_unit unit,
                           const struct sf_error *obstacle, struct sf_error *refusal)
{
    const enum sf_access forced = platform->options.access;
    const bool of_a_cpu = unit == SF_UNIT_CORE || unit == SF_UNIT_FIXED;
    struct sf_error cause;
    if ((of_a_cpu ? check_known : sf_access_check_uncore)(platform, refusal) != SF_OK)
        return SF_ROUTE_NONE;

    if (platform->access == SF_ACCESS_PERF)
        cause = *obstacle;
    else if (check_registers(platform, unit, &cause) == SF_OK)
        return SF_ROUTE_REGISTERS;
    if (cause.status != SF_OK)
        add_cause(refusal, &cause);

    /* msr-safe serves MSRs alone, so even when it is forced the channels may come through perf. */
    if (forced == SF_ACCESS_DIRECT || (forced == SF_ACCESS_MSR_SAFE && unit != SF_UNIT_IMC))
        return SF_ROUTE_NONE;
    if (check_perf(platform, unit, &cause) != SF_OK) {
        add_cause(refusal, &cause);
        return SF_ROUTE_NONE;
    }
    if (platform->access != SF_ACCESS_PERF)
        sf_platform_warn(platform, "the %s counters go through perf_event: %s", sf_unit_name(unit),
                         refusal->message);
    return SF_ROUTE_PERF;
}

void sf_access_route_units(struct sf_platform *platform, const struct sf_error *obstacle)
{
    struct sf_unit_access *units = platform->discovery->units;
    for (enum sf_unit unit = 0; unit < SF_UNIT_PERF; unit++)
        units[unit].route = route(platform, unit, obstacle, &units[unit].refusal);
    units[SF_UNIT_PERF].route = SF_ROUTE_PERF;
}
