/* The one interface to hardware. The host and the simulated Xeon each fill in sf_machine_ops;
 * everything above calls the sf_machine_*() functions and never asks which it has. */
#pragma once

#include "base/alarm.h"
#include "base/register.h"
#include "base/strings.h"
#include "machine/description.h"
#include "machine/memory.h"
#include "machine/perf.h"

/* Each can be checked on its own, without writing anything. */
enum sf_prerequisite {
    SF_NEED_BARE_METAL,
    SF_NEED_MSR_DRIVER,    /* /dev/cpu/N/msr exists */
    SF_NEED_MSR_PRIVILEGE, /* and we may open it */
    SF_NEED_MSR_WRITES,    /* msr.allow_writes is not off */
    SF_NEED_NO_LOCKDOWN,   /* which forbids MSR, configuration and /dev/mem writes */
    SF_NEED_MSR_SAFE,      /* its devices exist and we may open them */
    SF_NEED_PCI_CONFIG,    /* configuration space beyond the first 64 bytes */
    SF_NEED_DEV_MEM,       /* for MMIO; configuration space does without */
    SF_NEED_PERF_CPU_WIDE, /* perf_event for a whole CPU or socket */
    SF_NEED_FRAME_NUMBERS, /* physical addresses in pagemap */
    SF_NEED_HUGE_PAGES,    /* a free 2 MiB hugetlb page */
};

enum sf_msr_driver { SF_MSR_DIRECT, SF_MSR_SAFE };

/* One thread bound to each CPU. Each calls `visit` at once, and again at whatever time on the
 * machine's clock the last call returned, until that is 0. A ringing alarm ends every sleep. Visits
 * may or may not overlap, so one must never wait for a later one. */
struct sf_crew {
    const int *cpus;
    size_t count;
    uint64_t (*visit)(void *context, size_t member);
    void *context;
    const struct sf_alarm *alarm;
    bool open_ended; /* something outside ends the run, so the clock must not outrun real time */
};

/* Register, perf, pin and clock calls may come from several threads at once. */
struct sf_machine_ops {
    enum sf_status (*check)(void *self, enum sf_prerequisite need, struct sf_error *err);
    void (*close)(void *self);

    /* SF_MSR_DIRECT until this is called. */
    void (*use_msr_driver)(void *self, enum sf_msr_driver driver);
    /* The list belongs to the machine, sorted by address. */
    enum sf_status (*list_pci)(void *self, const struct sf_pci_function **functions, size_t *count,
                               struct sf_error *err);
    /* In order, stopping at the first failure, whose message names the register. */
    enum sf_status (*read_registers)(void *self, const struct sf_register *registers, size_t count,
                                     uint64_t *values, struct sf_error *err);
    /* Likewise. After a failure any of them may have been written. A register that was read or
     * written before needs no allocation, so a crash handler can put it back. */
    enum sf_status (*write_registers)(void *self, const struct sf_register *registers, size_t count,
                                      const uint64_t *values, struct sf_error *err);

    /* Paths are relative to /sys/bus/event_source/devices: "", "cpu/format", "cpu/type".
     * A missing folder is empty; a missing file is SF_UNAVAILABLE. */
    enum sf_status (*list_pmu_folder)(void *self, const char *path, struct sf_strings *out,
                                      struct sf_error *err);
    enum sf_status (*read_pmu_file)(void *self, const char *path, char *line, size_t size,
                                    struct sf_error *err);
    /* A group starts disabled, with its 64-bit counts at 0. */
    enum sf_status (*open_perf)(void *self, const struct sf_perf_target *target,
                                const struct sf_perf_event *events, size_t count,
                                struct sf_perf_group **out, struct sf_error *err);
    enum sf_status (*enable_perf)(void *self, struct sf_perf_group *group, bool on,
                                  struct sf_error *err);
    enum sf_status (*read_perf)(void *self, struct sf_perf_group *group, uint64_t *values,
                                struct sf_perf_times *times, struct sf_error *err);
    void (*close_perf)(void *self, struct sf_perf_group *group);

    /* A shortage gives the number needed, the number free and the command that reserves them. */
    enum sf_status (*get_pages)(void *self, const struct sf_page_request *request,
                                struct sf_pages **out, struct sf_error *err);
    /* SF_DISTURBED if one of these slots is no longer at its physical address. */
    enum sf_status (*check_pages)(void *self, const struct sf_pages *pages, size_t first,
                                  size_t count, struct sf_error *err);
    /* Exchanges the pages in two slots. */
    enum sf_status (*swap_pages)(void *self, struct sf_pages *pages, size_t a, size_t b,
                                 struct sf_error *err);
    /* Gives back every slot from `keep` on. With 0 it also frees `pages`. */
    void (*release_pages)(void *self, struct sf_pages *pages, size_t keep);
    /* Of this process's own resident memory: one for each of `count` 4 KiB pages. */
    enum sf_status (*physical_addresses)(void *self, const void *start, size_t count, uint64_t *out,
                                         struct sf_error *err);
    /* The 2 MiB physical pages, ascending, that a running process holds whole. The caller frees. */
    enum sf_status (*process_pages)(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                    struct sf_error *err);

    /* Binds the calling thread; -1 gives it back the CPUs that the process started with. */
    enum sf_status (*pin)(void *self, int cpu, struct sf_error *err);
    /* From the CPU that the calling thread is on. */
    void (*touch)(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                  const struct sf_touch *lines, size_t count);
    /* The ticks that the page then takes to read again. NULL where loads cannot be timed. */
    uint64_t (*time_reload)(void *self, const struct sf_pages *pages, struct sf_reload reload);
    /* SF_DISTURBED if a thread left its CPU; SF_MISMATCH if the result is wrong. */
    enum sf_status (*run_kernel)(void *self, struct sf_kernel_run *run, struct sf_error *err);
    /* Returns when every member has finished. If one cannot be bound, none visits. */
    enum sf_status (*run_crew)(void *self, const struct sf_crew *crew, struct sf_error *err);

    uint64_t (*now_ns)(void *self);
    uint64_t (*now_tsc)(void *self);
};

struct sf_machine {
    const struct sf_machine_ops *ops;
    void *self;
    struct sf_description is;
    /* For the whole run. A lone load or a lone flush counts as a whole access, and each value
     * that perf_event returns as a register read. */
    _Atomic uint64_t accesses, register_reads;
};

struct sf_machine_options {
    const char *spec;         /* NULL is "host" */
    const char *sysroot;      /* describe the host from this captured tree, and touch nothing */
    const char *guard_folder; /* instead of /run/sfkit */
};

/* Opening reads descriptions only, and works on any Linux machine without privilege. */
enum sf_status sf_machine_open(const struct sf_machine_options *options, struct sf_machine **out,
                               struct sf_error *err);
void sf_machine_close(struct sf_machine *machine);

/* accesses × 127 ns + register_reads × 1 µs: what the run would take on a Skylake-SP. */
double sf_machine_modelled_seconds(const struct sf_machine *machine);

/* Each of these is the operation of the same name. */
enum sf_status sf_machine_check(struct sf_machine *m, enum sf_prerequisite need,
                                struct sf_error *err);
void sf_machine_use_msr_driver(struct sf_machine *m, enum sf_msr_driver driver);
enum sf_status sf_machine_list_pci(struct sf_machine *m, const struct sf_pci_function **functions,
                                   size_t *count, struct sf_error *err);
enum sf_status sf_machine_read_registers(struct sf_machine *m, const struct sf_register *registers,
                                         size_t count, uint64_t *values, struct sf_error *err);
enum sf_status sf_machine_write_registers(struct sf_machine *m, const struct sf_register *registers,
                                          size_t count, const uint64_t *values,
                                          struct sf_error *err);
/* Sorted, with numbers in numerical order. */
enum sf_status sf_machine_list_pmu_folder(struct sf_machine *m, const char *path,
                                          struct sf_strings *out, struct sf_error *err);
enum sf_status sf_machine_read_pmu_file(struct sf_machine *m, const char *path, char *line,
                                        size_t size, struct sf_error *err);
enum sf_status sf_machine_open_perf(struct sf_machine *m, const struct sf_perf_target *target,
                                    const struct sf_perf_event *events, size_t count,
                                    struct sf_perf_group **out, struct sf_error *err);
enum sf_status sf_machine_enable_perf(struct sf_machine *m, struct sf_perf_group *group, bool on,
                                      struct sf_error *err);
/* `count` is the size of the group. */
enum sf_status sf_machine_read_perf(struct sf_machine *m, struct sf_perf_group *group, size_t count,
                                    uint64_t *values, struct sf_perf_times *times,
                                    struct sf_error *err);
void sf_machine_close_perf(struct sf_machine *m, struct sf_perf_group *group); /* takes NULL */
enum sf_status sf_machine_get_pages(struct sf_machine *m, const struct sf_page_request *request,
                                    struct sf_pages **out, struct sf_error *err);
enum sf_status sf_machine_check_pages(struct sf_machine *m, const struct sf_pages *pages,
                                      size_t first, size_t count, struct sf_error *err);
enum sf_status sf_machine_swap_pages(struct sf_machine *m, struct sf_pages *pages, size_t a,
                                     size_t b, struct sf_error *err);
void sf_machine_release_pages(struct sf_machine *m, struct sf_pages *pages,
                              size_t keep); /* takes NULL */
enum sf_status sf_machine_physical_addresses(struct sf_machine *m, const void *start, size_t count,
                                             uint64_t *out, struct sf_error *err);
enum sf_status sf_machine_process_pages(struct sf_machine *m, pid_t pid, uint64_t **physical,
                                        size_t *count, struct sf_error *err);
enum sf_status sf_machine_pin(struct sf_machine *m, int cpu, struct sf_error *err);
void sf_machine_touch(struct sf_machine *m, const struct sf_pages *pages, enum sf_touch_mode mode,
                      const struct sf_touch *lines, size_t count);
uint64_t sf_machine_time_reload(struct sf_machine *m, const struct sf_pages *pages,
                                struct sf_reload reload); /* 0 if it cannot tell */
enum sf_status sf_machine_run_kernel(struct sf_machine *m, struct sf_kernel_run *run,
                                     struct sf_error *err);
enum sf_status sf_machine_run_crew(struct sf_machine *m, const struct sf_crew *crew,
                                   struct sf_error *err);
uint64_t sf_machine_now_ns(struct sf_machine *m);
uint64_t sf_machine_now_tsc(struct sf_machine *m);
