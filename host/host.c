#include "host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/system.h"
#include "host/clock.h"
#include "host/crew.h"
#include "host/kernel.h"
#include "host/pages.h"
#include "host/perf.h"
#include "host/prerequisites.h"
#include "host/processor.h"
#include "host/registers.h"
#include "host/topology.h"
#include "host/touch.h"

static void close_host(void *self)
{
    struct sf_host *host = self;
    sf_pci_free(host->pci);
    sf_mmio_free(host->mmio);
    sf_msrs_free(host->msrs[SF_MSR_DIRECT]);
    sf_msrs_free(host->msrs[SF_MSR_SAFE]);
    if (host->hwloc)
        hwloc_topology_destroy(host->hwloc);
    free(host->root);
    free(host);
}

static void use_msr_driver(void *self, enum sf_msr_driver driver)
{
    ((struct sf_host *)self)->driver = driver;
}

static enum sf_status list_pci(void *self, const struct sf_pci_function **functions, size_t *count,
                               struct sf_error *err)
{
    return sf_pci_list(((struct sf_host *)self)->pci, functions, count, err);
}

static enum sf_status get_pages(void *self, const struct sf_page_request *request,
                                struct sf_pages **out, struct sf_error *err)
{
    SF_TRY(sf_host_need_live(self, err));
    return sf_host_get_pages(self, request, out, err);
}

static enum sf_status process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                    struct sf_error *err)
{
    SF_TRY(sf_host_need_live(self, err));
    return sf_host_process_pages(self, pid, physical, count, err);
}

static uint64_t now_ns(void *self)
{
    (void)self;
    return sf_monotonic_ns();
}

static uint64_t now_tsc(void *self)
{
    (void)self;
    return sf_host_tsc();
}

static const struct sf_machine_ops host_ops = {
    .check = sf_host_check,
    .close = close_host,
    .use_msr_driver = use_msr_driver,
    .list_pci = list_pci,
    .read_registers = sf_host_read_registers,
    .write_registers = sf_host_write_registers,
    .list_pmu_folder = sf_host_list_pmu_folder,
    .read_pmu_file = sf_host_read_pmu_file,
    .open_perf = sf_host_open_perf,
    .enable_perf = sf_host_enable_perf,
    .read_perf = sf_host_read_perf,
    .close_perf = sf_host_close_perf,
    .get_pages = get_pages,
    .check_pages = sf_host_check_pages,
    .swap_pages = sf_host_swap_pages,
    .release_pages = sf_host_release_pages,
    .physical_addresses = sf_host_physical_addresses,
    .process_pages = process_pages,
    .pin = sf_host_pin,
    .touch = sf_host_touch,
    .time_reload = sf_host_time_reload,
    .run_kernel = sf_host_run_kernel,
    .run_crew = sf_host_run_crew,
    .now_ns = now_ns,
    .now_tsc = now_tsc,
};

/* Settles which machine is meant, and where its files are. */
static enum sf_status find_machine(struct sf_host *host, const char *sysroot, struct sf_error *err)
{
    if (sysroot && (!sysroot[0] || !sf_system_has(sysroot, "/.")))
        return sf_fail(err, SF_INVALID, "the sysroot '%s' is not a folder that we can read",
                       sysroot);
    if (!sysroot || sf_system_has(sysroot, "/sys/devices/system/cpu"))
        SF_TRY(sf_host_load_hwloc(sysroot ? sysroot : "", &host->hwloc, err));

    host->live = !sysroot && hwloc_topology_is_thissystem(host->hwloc);
    if (!sysroot)
        sysroot = host->live ? "" : getenv("HWLOC_FSROOT");
    /* An XML or CPUID dump comes with no files, and there are none under /dev/null. */
    host->root = strdup(sysroot ? sysroot : "/dev/null");
    return host->root ? SF_OK : sf_fail_memory(err);
}

static void read_settings(const char *root, int cpu, struct sf_settings *out)
{
    char path[96];
    sf_system_line(root, "/proc/sys/kernel/hostname", out->host, sizeof out->host);
    sf_system_line(root, "/proc/sys/kernel/random/boot_id", out->boot, sizeof out->boot);
    sf_system_line(root, "/proc/sys/kernel/osrelease", out->kernel, sizeof out->kernel);
    sf_system_choice(root, "/sys/kernel/mm/transparent_hugepage/enabled", out->huge_pages,
                     sizeof out->huge_pages);
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu);
    sf_system_line(root, path, out->governor, sizeof out->governor);

    char cpuinfo[512];
    sf_system_head(root, "/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    sf_proc_field(cpuinfo, "microcode", out->microcode, sizeof out->microcode);
}

static enum sf_status describe(struct sf_host *host, struct sf_description *is,
                               struct sf_error *err)
{
    sf_host_identify(host->root, host->hwloc, &is->processor);
    if (host->hwloc)
        SF_TRY(sf_host_read_topology(host, &is->topology, err));
    else if (!is->processor.identity[0])
        return sf_fail(err, SF_INVALID,
                       "%s is not a capture of a machine: it has neither proc/cpuinfo nor "
                       "sys/devices/system/cpu",
                       host->root);
    read_settings(host->root, host->hwloc ? is->topology.cpus[0].id : 0, &is->settings);

    if (getrandom(&is->seed, sizeof is->seed, 0) != sizeof is->seed)
        return sf_fail_errno(err, "cannot draw a seed");
    is->seed >>= 64 - 53; /* so that every JSON reader keeps it exact */
    return SF_OK;
}

static enum sf_status prepare_drivers(struct sf_host *host, struct sf_error *err)
{
    const struct sf_topology *topology = &host->is->topology;
    const int cpu_limit = host->live ? topology->cpus[topology->cpu_count - 1].id + 1 : 0;
    host->msrs[SF_MSR_DIRECT] = sf_msrs_new(host->root, cpu_limit, false);
    host->msrs[SF_MSR_SAFE] = sf_msrs_new(host->root, cpu_limit, true);
    host->mmio = sf_mmio_new(host->root);
    host->pci = sf_pci_new(host->root, host->live ? host->mmio : NULL, host->live);
    if (!host->msrs[SF_MSR_DIRECT] || !host->msrs[SF_MSR_SAFE] || !host->mmio || !host->pci)
        return sf_fail_memory(err);
    return SF_OK;
}

enum sf_status sf_host_open(const char *sysroot, struct sf_machine *machine, struct sf_error *err)
{
    struct sf_host *host = calloc(1, sizeof *host);
    if (!host)
        return sf_fail_memory(err);
    host->is = &machine->is;
    machine->ops = &host_ops;
    machine->self = host;

    SF_TRY(find_machine(host, sysroot, err));
    SF_TRY(describe(host, &machine->is, err));
    return prepare_drivers(host, err);
}
