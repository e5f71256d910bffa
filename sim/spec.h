/* "skx24,seed=7,noise=busy" as data. docs/simulator.md explains each key. */
#pragma once

#include <limits.h>

#include "base/parse.h"
#include "sim/parts.h"

#define SIM_NEVER UINT64_MAX

enum { SIM_MSR_DIRECT, SIM_MSR_SAFE, SIM_MSR_NONE };
enum { SIM_KERNEL_NEW, SIM_KERNEL_OLD };
enum { SIM_INDEX_LOW, SIM_INDEX_HIGH, SIM_INDEX_XOR };
enum { SIM_HOLD_CHA = 1, SIM_HOLD_IMC = 2, SIM_HOLD_CORE = 4 };
enum { SIM_HIDE_IMC = 1, SIM_HIDE_CHANNEL = 2, SIM_HIDE_PCI = 4 };

/* Times are nanoseconds from opening. What does not happen is SIM_NEVER. */
struct sim_faults {
    uint64_t refused_write, reprogram_ns, offline_ns, offline_cpu, move_page_ns;
};

/* Every number is a uint64_t so that one table can fill them all in. */
struct sim_spec {
    const struct sim_part *part;
    uint64_t slices, sockets, clusters, cores, threads, memory;
    uint64_t seed, noise, gain_percent, read_delay_ns;
    struct sim_cache_shape filter;
    uint64_t filter_index, unlisted_event;
    uint64_t root, lockdown, msr, denied_msr, dev_mem, perf, kernel, watchdog;
    uint64_t msr_slices, table_slices, hidden, held, frozen;
    struct sim_faults faults;
    struct sf_cpu_list cpuset; /* empty for all */
    char hash[PATH_MAX];       /* empty for the part's own */
};

/* The caller frees out->cpuset.ids, also after a failure. */
enum sf_status sf_sim_parse_spec(const char *text, struct sim_spec *out, struct sf_error *err);
