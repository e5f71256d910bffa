/* Runs inside the virtual machine, for what no tool does alone. See test_real_kernel.py. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "machine/machine.h"
#include "pci/config.h"
#include "pci/ecam.h"

enum { LAST_CPU = 3 };

static struct sf_machine *host;
static struct sf_error err;

/* QEMU ignores the counters' MSRs, but TSC_AUX holds a value. */
static struct sf_register tsc_aux(int cpu)
{
    return sf_msr(cpu, 0xc0000103);
}

static enum sf_status read_msrs(void)
{
    for (int cpu = 0; cpu <= LAST_CPU; cpu++) {
        const struct sf_register reg = tsc_aux(cpu);
        uint64_t value;
        SF_TRY(sf_machine_read_registers(host, &reg, 1, &value, &err));
        printf("0x%" PRIx64 "\n", value);
    }
    return SF_OK;
}

static enum sf_status write_msr(void)
{
    const struct sf_register reg = tsc_aux(LAST_CPU);
    uint64_t before;
    SF_TRY(sf_machine_read_registers(host, &reg, 1, &before, &err));
    SF_TRY(sf_machine_write_registers(host, &reg, 1, &(uint64_t){ 0x5afe }, &err));
    SF_TRY(read_msrs());
    return sf_machine_write_registers(host, &reg, 1, &before, &err);
}

/* The low byte of offset 0x3c, the interrupt line, is scratch space to the device. */
static enum sf_status write_config(void)
{
    const struct sf_register reg = sf_config((struct sf_pci_address){ 0, 0, 0x1f, 3 }, 0x3c);
    uint64_t value;
    SF_TRY(sf_machine_read_registers(host, &reg, 1, &value, &err));
    SF_TRY(sf_machine_write_registers(host, &reg, 1, &(uint64_t){ (value & ~0xffu) | 0x5a }, &err));
    return SF_OK;
}

static enum sf_status read_window(struct sf_pci_address function, unsigned offset, uint64_t *value)
{
    uint64_t physical;
    if (!sf_ecam_find("", function, &physical))
        return sf_fail(&err, SF_UNAVAILABLE, "no table covers bus %#x", function.bus);
    const struct sf_register reg = sf_mmio(physical + offset, 4);
    return sf_machine_read_registers(host, &reg, 1, value, &err);
}

static enum sf_status compare_function(struct sf_pci *plain, struct sf_pci_address at)
{
    for (unsigned offset = 0; offset < 256; offset += 4) {
        const struct sf_register reg = sf_config(at, offset);
        uint64_t mapped, chosen;
        uint32_t by_libpci;
        SF_TRY(read_window(at, offset, &mapped));
        SF_TRY(sf_pci_read(plain, at, offset, &by_libpci, &err));
        SF_TRY(sf_machine_read_registers(host, &reg, 1, &chosen, &err));
        printf("%02x:%02x.%x %u %" PRIx64 " %" PRIx32 " %" PRIx64 "\n", at.bus, at.device,
               at.function, offset, mapped, by_libpci, chosen);
    }
    return SF_OK;
}

static enum sf_status compare_config(void)
{
    const struct sf_pci_function *functions;
    size_t count;
    SF_TRY(sf_machine_list_pci(host, &functions, &count, &err));
    struct sf_pci *plain = sf_pci_new("", NULL, false);
    enum sf_status status = plain ? SF_OK : sf_fail_memory(&err);
    for (size_t i = 0; status == SF_OK && i < count; i++)
        status = compare_function(plain, functions[i].address);
    sf_pci_free(plain);
    return status;
}

static void report(enum sf_status status)
{
    puts(status == SF_OK ? "succeeded" : err.message);
}

static enum sf_status set_online(const char *state)
{
    FILE *online = fopen("/sys/devices/system/cpu/cpu3/online", "we");
    if (online)
        fputs(state, online);
    return online && fclose(online) == 0 ? SF_OK : sf_fail_errno(&err, "cannot switch the CPU");
}

/* The kernel does not restart a group when its CPU comes back. */
static enum sf_status lose_cpu(void)
{
    const struct sf_register reg = tsc_aux(LAST_CPU);
    const struct sf_perf_event clock = { PERF_TYPE_SOFTWARE,
                                         .config = { PERF_COUNT_SW_CPU_CLOCK } };
    struct sf_perf_group *group;
    uint64_t value;
    SF_TRY(sf_machine_read_registers(host, &reg, 1, &value, &err));
    SF_TRY(sf_machine_open_perf(host, &(struct sf_perf_target){ .pid = -1, .cpu = LAST_CPU },
                                &clock, 1, &group, &err));
    SF_TRY(sf_machine_enable_perf(host, group, true, &err));

    SF_TRY(set_online("0"));
    report(sf_machine_read_registers(host, &reg, 1, &value, &err));
    report(sf_machine_pin(host, LAST_CPU, &err));
    report(sf_machine_read_perf(host, group, 1, &value, NULL, &err));
    SF_TRY(set_online("1"));
    usleep(30000);
    report(sf_machine_read_perf(host, group, 1, &value, NULL, &err));
    sf_machine_close_perf(host, group);
    return SF_OK;
}

/* An instruction that this processor lacks would end us with SIGILL. */
static enum sf_status drive_memory(void)
{
    struct sf_pages *pages;
    const struct sf_page_request request = { SF_PAGE_2M, 1, .node = 1, .need_physical = true };
    SF_TRY(sf_machine_get_pages(host, &request, &pages, &err));
    printf("0x%" PRIx64 "\n", pages->physical[0]);
    for (enum sf_touch_mode mode = SF_TOUCH_INTERLEAVED; mode <= SF_TOUCH_LOAD; mode++)
        sf_machine_touch(host, pages, mode, (struct sf_touch[]){ { 0, 8 }, { 4096, 4 } }, 2);

    enum sf_status status = SF_OK;
    for (enum sf_kernel kernel = SF_KERNEL_SUM; kernel <= SF_KERNEL_WRITE && !status; kernel++) {
        struct sf_kernel_run run = { .kernel = kernel,
                                     .pages = pages,
                                     .bytes_per_thread = 4096,
                                     .passes = 2,
                                     .cpus = (int[]){ 2, 3 },
                                     .threads = 2,
                                     .times = (struct sf_thread_time[2]){ { 0 } } };
        status = sf_machine_run_kernel(host, &run, &err);
        puts(status == SF_OK ? run.instructions : "failed");
    }
    sf_machine_release_pages(host, pages, 0);
    return status;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        enum sf_status (*run)(void);
    } steps[] = {
        { "read-msrs", read_msrs },       { "write-msr", write_msr },
        { "write-config", write_config }, { "compare-config", compare_config },
        { "lose-cpu", lose_cpu },         { "drive-memory", drive_memory },
    };
    enum sf_status status = sf_fail(&err, SF_INVALID, "name one step");
    for (size_t i = 0; argc == 2 && i < SF_COUNT(steps); i++)
        if (strcmp(argv[1], steps[i].name) == 0 &&
            (status = sf_machine_open(&(struct sf_machine_options){ 0 }, &host, &err)) == SF_OK)
            status = steps[i].run();
    sf_machine_close(host);
    if (status != SF_OK)
        fprintf(stderr, "%s\n", err.message);
    return status != SF_OK;
}
