/* Everything that a simulated machine remembers. Traffic only ever adds to totals; a counter works
 * out its value from them when it is read, so that idle time and unread counters cost nothing. */
#pragma once

#include <pthread.h>

#include "base/random.h"
#include "sim/hash.h"
#include "sim/sim.h"
#include "sim/spec.h"

#define SIM_BOOT_NS (1000 * SF_NS_PER_S) /* the clock at opening */
#define SIM_COUNTER_MASK (SIM_BIT(48) - 1)

enum { SIM_TSC_MHZ = 2100, SIM_CORE_MHZ = 2400, SIM_UNCORE_MHZ = 2000, SIM_DRAM_MHZ = 1333 };
enum { SIM_ACCESS_NS = 127, SIM_REGISTER_NS = 1000 };
enum { SIM_BOX_COUNTERS = 4, SIM_MOST_GENERAL = 8, SIM_FIXED_COUNTERS = 3, SIM_MOST_CHANNELS = 12 };

enum sim_unit { SIM_CORE, SIM_CHA, SIM_IMC };

/* One CPU, slice or memory channel. */
struct sim_source {
    enum sim_unit unit;
    unsigned socket, index; /* a CPU's index is its number in the whole machine */
};

struct sim_counter {
    uint64_t control, value;
    uint64_t seen; /* its event's total when `value` was last brought up to date */
};

struct sim_box {
    struct sim_source source;
    uint64_t control, filters[2];
    struct sim_counter counters[SIM_BOX_COUNTERS + 1]; /* the last is a channel's clock */
};

struct sim_slice {
    struct sim_box box;
    uint64_t misses, hits, writes;
    uint64_t evictions[2], victims[2]; /* clean, modified */
    uint64_t background, settled_ns;
};

struct sim_socket {
    struct sim_slice *slices; /* one for each tile, active or not */
    struct sim_box channels[SIM_MOST_CHANNELS];
    bool frozen;
    uint64_t reads, writes, background, settled_ns; /* of memory */
    uint64_t worked_ns;                             /* by all its CPUs together */
    uint32_t energy_offsets[2];
    unsigned hot_slice, entry_slices[3];
    uint64_t register_reads;
};

struct sim_work {
    uint64_t ns, instructions, loads, stores, l1_fills, l2_misses, l2_fills, l3_misses;
};

struct sim_cpu {
    struct sim_counter counters[SIM_MOST_GENERAL + SIM_FIXED_COUNTERS]; /* general, then fixed */
    uint64_t fixed_control, global_control;
    uint64_t prefetchers; /* a core's are kept with its first thread */
    struct sim_work work;
    uint64_t idle_ns, settled_ns; /* while it works, settled_ns lies in the future */
};

/* A NUMA node's memory, in 2 MiB frames. */
struct sim_node {
    uint64_t taken; /* how many */
    uint64_t drawn; /* every frame before this one, in the order of drawing, is taken */
};

struct sim {
    pthread_mutex_t lock;
    pthread_key_t pinned; /* each thread's struct sim_cpu */
    struct sim_spec spec;
    const struct sim_design *design;
    const struct sf_topology *topology;
    struct sim_hash node_hash, socket_hash; /* the second only under sub-NUMA clustering */
    struct sf_random random;

    uint64_t now_ns;
    bool clock_held; /* while threads that would run side by side take turns */
    enum sf_msr_driver driver;
    struct sf_sim_tally tally;

    struct sim_socket *sockets;
    struct sim_cpu *cpus;
    unsigned general_counters;
    int unpinned_cpu;

    struct sf_pci_function *functions;
    struct sim_function *roles; /* of each function */
    size_t function_count;

    struct sim_pmu *pmus;
    size_t pmu_count;
    struct sf_perf_group *groups;

    struct sim_node *nodes;
    uint64_t node_bytes;
    uint64_t *taken_frames; /* a bit for each */
    pid_t last_process;
    uint64_t processes;

    uint64_t streams[32];   /* the last line missed in each of a few 4 KiB pages */
    uint64_t until_loss;    /* accesses before the next uncounted one */
    uint64_t gain_fraction; /* of a lookup, in hundredths */
};

static inline struct sim *sim_lock(void *self)
{
    struct sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    return sim;
}

static inline void sim_unlock(struct sim *const *sim)
{
    pthread_mutex_unlock(&(*sim)->lock);
}

/* Declares `sim`, locked until the end of the block. The lock is recursive. */
#define SIM_ENTER(self)                                                                            \
    struct sim *const sim __attribute__((cleanup(sim_unlock), unused)) = sim_lock(self)

/* a × b / c, without overflow on the way. */
static inline uint64_t sim_scale(uint64_t a, uint64_t b, uint64_t c)
{
    return (uint64_t)((__uint128_t)a * b / c);
}

static inline uint64_t sim_ticks(uint64_t ns, unsigned mhz)
{
    return sim_scale(ns, mhz, 1000);
}

static inline uint64_t sim_age_ns(const struct sim *sim)
{
    return sim->now_ns - SIM_BOOT_NS;
}

/* A random number that depends on nothing but the seed and `what`. */
static inline uint64_t sim_draw(const struct sim *sim, uint64_t what)
{
    struct sf_random random = { sim->spec.seed };
    random.state = sf_random_next(&random) ^ what;
    return sf_random_next(&random);
}
