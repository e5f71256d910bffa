#include "host/prerequisites.h"

#include <linux/perf_event.h>

#include "base/system.h"
#include "host/pages.h"
#include "host/perf.h"
#include "host/self.h"
#include "msr/explain.h"

static enum sf_status check_bare_metal(const struct sf_host *host, struct sf_error *err)
{
    if (!host->is->processor.hypervisor)
        return SF_OK;
    return sf_fail(err, SF_UNAVAILABLE,
                   "this is a virtual machine, and a hypervisor hides the uncore from its guests; "
                   "bare metal is needed (in a cloud, a '.metal' instance)");
}

static enum sf_status check_pci_config(struct sf_host *host, struct sf_error *err)
{
    enum { FIRST_PRIVILEGED_OFFSET = 64 };
    const struct sf_pci_function *functions;
    size_t count;
    SF_TRY(sf_pci_list(host->pci, &functions, &count, err));
    if (count == 0)
        return sf_fail(err, SF_UNAVAILABLE,
                       "/sys/bus/pci/devices lists nothing; the uncore needs the host's own sysfs");

    const struct sf_register reg = sf_config(functions[0].address, FIRST_PRIVILEGED_OFFSET);
    struct sf_error why;
    uint32_t value;
    char name[64];
    if (sf_pci_read(host->pci, reg.pci, reg.address, &value, &why) == SF_OK)
        return SF_OK;
    return sf_fail(err, why.status, "cannot read %s: %s", sf_register_name(&reg, name),
                   why.message);
}

static enum sf_status check_perf(struct sf_host *host, int cpu, struct sf_error *err)
{
    const struct sf_perf_target target = { .pid = -1, .cpu = cpu };
    const struct sf_perf_event clock = { PERF_TYPE_SOFTWARE,
                                         .config = { PERF_COUNT_SW_CPU_CLOCK } };
    struct sf_perf_group *group;
    SF_TRY(sf_host_open_perf(host, &target, &clock, 1, &group, err));
    sf_host_close_perf(host, group);
    return SF_OK;
}

static enum sf_status check_live(struct sf_host *host, enum sf_prerequisite need,
                                 struct sf_error *err)
{
    const struct sf_cpu *cpu;
    SF_TRY(sf_topology_find_cpu(&host->is->topology, -1, -1, &cpu, err));
    switch (need) {
    case SF_NEED_MSR_DRIVER:
        return sf_msrs_check_driver(host->msrs[SF_MSR_DIRECT], cpu->id, err);
    case SF_NEED_MSR_PRIVILEGE:
        return sf_msrs_check_open(host->msrs[SF_MSR_DIRECT], cpu->id, err);
    case SF_NEED_MSR_SAFE:
        return sf_msrs_check_open(host->msrs[SF_MSR_SAFE], cpu->id, err);
    case SF_NEED_PCI_CONFIG:
        return check_pci_config(host, err);
    case SF_NEED_DEV_MEM:
        return sf_mmio_check(host->mmio, err);
    case SF_NEED_PERF_CPU_WIDE:
        return check_perf(host, cpu->id, err);
    case SF_NEED_FRAME_NUMBERS:
        return sf_host_check_frame_numbers(err);
    case SF_NEED_HUGE_PAGES:
        return sf_host_check_huge_pages(err);
    default:
        return SF_OK;
    }
}

enum sf_status sf_host_check(void *self, enum sf_prerequisite need, struct sf_error *err)
{
    struct sf_host *host = self;
    if (need == SF_NEED_BARE_METAL)
        return check_bare_metal(host, err);
    if (need == SF_NEED_MSR_WRITES)
        SF_TRY(sf_msr_check_allow_writes(host->root, err));
    if (need == SF_NEED_NO_LOCKDOWN)
        SF_TRY(sf_system_check_lockdown(host->root, err));
    return host->live ? check_live(host, need, err)
                      : sf_fail(err, SF_INCONCLUSIVE, SF_HOST_CAPTURED);
}
