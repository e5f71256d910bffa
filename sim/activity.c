#include "sim/activity.h"

#include <math.h>
#include <sys/param.h>

#include "sim/cpus.h"

#define MS UINT64_C(1000000)

/* Lookups a nanosecond in one socket. */
static const double steady_rates[] = {
    [SF_SIM_QUIET] = 1e-4, [SF_SIM_BUSY] = 1e-2, [SF_SIM_HOSTILE] = 1e-2
};
static const double hot_slice_rate = 1e-2, burst_rate = 1, share_from_memory = 0.3;

enum { HOUSEKEEPING_SHARE = 50, MISS_CYCLES = 160 };
enum { PACKAGE_WATTS = 100, WORKING_CPU_WATTS = 4, DRAM_WATTS = 10, NANOJOULES_A_LINE = 15 };

/* Hörmann's transformed rejection (PTRS), which takes constant time for a mean of 10 or more. */
static uint64_t large_poisson(struct sf_random *random, double mean)
{
    const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
    for (;;) {
        const double u = sf_random_fraction(random) - 0.5, v = sf_random_fraction(random);
        const double edge = 0.5 - fabs(u), k = floor((2 * a / edge + b) * u + mean + 0.43);
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return (uint64_t)k;
        if (k < 0 || (edge < 0.013 && v > edge))
            continue;
        int sign;
        if (log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)) <=
            k * log(mean) - mean - lgamma_r(k + 1, &sign))
            return (uint64_t)k;
    }
}

static uint64_t poisson(struct sf_random *random, double mean)
{
    if (mean >= 10)
        return large_poisson(random, mean);
    const double limit = exp(-mean);
    uint64_t count = 0;
    double product = sf_random_fraction(random);
    for (; product > limit; count++)
        product *= sf_random_fraction(random);
    return count;
}

/* How much of the time up to `ns` lay in bursts. Each 50 ms has one of 1 to 4 ms, and each two add
 * up to 5 ms, so that the past needs no summing. */
static uint64_t burst_time(const struct sim *sim, unsigned socket, uint64_t ns)
{
    const uint64_t window = 50 * MS, index = ns / window, key = index << 8 | socket;
    const uint64_t first = MS + sim_draw(sim, ~(key & ~SIM_BIT(8))) % (3 * MS);
    const uint64_t length = index % 2 ? 5 * MS - first : first;
    const uint64_t start = sim_draw(sim, key) % (window - length);
    const uint64_t into = ns % window > start ? ns % window - start : 0;
    return index / 2 * 5 * MS + index % 2 * first + MIN(into, length);
}

static double expected_lookups(const struct sim *sim, unsigned socket, uint64_t since_ns)
{
    double mean = steady_rates[sim->spec.noise] * (double)(sim->now_ns - since_ns);
    if (sim->spec.noise == SF_SIM_HOSTILE)
        mean += burst_rate *
                (double)(burst_time(sim, socket, sim->now_ns) - burst_time(sim, socket, since_ns));
    return mean;
}

static const struct sim_slice *settled_slice(struct sim *sim, unsigned socket, unsigned index)
{
    struct sim_slice *slice = &sim->sockets[socket].slices[index];
    if (slice->settled_ns == sim->now_ns)
        return slice;
    double mean = expected_lookups(sim, socket, slice->settled_ns) / (double)sim->spec.slices;
    if (sim->spec.noise == SF_SIM_HOSTILE && index == sim->sockets[socket].hot_slice)
        mean += hot_slice_rate * (double)(sim->now_ns - slice->settled_ns);
    slice->background += poisson(&sim->random, mean);
    slice->settled_ns = sim->now_ns;
    return slice;
}

static const struct sim_socket *settled_memory(struct sim *sim, unsigned index)
{
    struct sim_socket *socket = &sim->sockets[index];
    if (socket->settled_ns == sim->now_ns)
        return socket;
    socket->background +=
        poisson(&sim->random, share_from_memory * expected_lookups(sim, index, socket->settled_ns));
    socket->settled_ns = sim->now_ns;
    return socket;
}

static struct sim_cpu *settled_cpu(struct sim *sim, unsigned index)
{
    struct sim_cpu *cpu = &sim->cpus[index];
    if (cpu->settled_ns < sim->now_ns) {
        cpu->idle_ns += sim->now_ns - cpu->settled_ns;
        cpu->settled_ns = sim->now_ns;
    }
    return cpu;
}

static uint64_t work_total(const struct sim_work *work, enum sim_signal signal)
{
    const uint64_t totals[] = {
        [CYCLES] = sim_ticks(work->ns, SIM_CORE_MHZ),
        [REFERENCE_CYCLES] = sim_ticks(work->ns, SIM_TSC_MHZ),
        [INSTRUCTIONS] = work->instructions,
        [BRANCHES] = work->instructions / 10,
        [MISPREDICTIONS] = work->instructions / 10000,
        [LOADS] = work->loads,
        [STORES] = work->stores,
        [L1_FILLS] = work->l1_fills,
        [L2_MISSES] = work->l2_misses,
        [L2_FILLS] = work->l2_fills,
        [L3_MISSES] = work->l3_misses,
    };
    return totals[signal];
}

/* An idle CPU is awake for a fiftieth of the time, half of that in the kernel. */
static uint64_t cpu_total(const struct sim_cpu *cpu, enum sim_signal signal, unsigned modes)
{
    const uint64_t ns = cpu->idle_ns / HOUSEKEEPING_SHARE / 2;
    const uint64_t instructions = sim_ticks(ns, SIM_CORE_MHZ) / 2;
    const struct sim_work housekeeping = {
        .ns = ns,
        .instructions = instructions,
        .loads = instructions / 4,
        .stores = instructions / 8,
        .l1_fills = instructions / 100,
        .l2_misses = instructions / 10000,
        .l2_fills = instructions / 10000,
        .l3_misses = instructions / 20000,
    };
    return __builtin_popcount(modes) * work_total(&housekeeping, signal) +
           (modes & SIM_USER ? work_total(&cpu->work, signal) : 0);
}

static uint64_t slice_total(const struct sim_slice *slice, enum sim_signal signal)
{
    const uint64_t misses = slice->misses + slice->background;
    switch (signal) {
    case READ_MISSES:
        return misses;
    case READ_HITS:
        return slice->hits;
    case WRITE_LOOKUPS:
        return slice->writes + slice->background / 4;
    case REQUESTS:
        return misses + slice->hits;
    case OCCUPANCY:
        return misses * MISS_CYCLES;
    case CLEAN_EVICTIONS:
    case MODIFIED_EVICTIONS:
        return slice->evictions[signal == MODIFIED_EVICTIONS];
    default:
        return slice->victims[signal == MODIFIED_VICTIMS] + slice->background / 8;
    }
}

/* Lines are dealt to the channels in turn. */
static uint64_t channel_total(struct sim *sim, struct sim_source channel, enum sim_signal signal)
{
    const struct sim_socket *socket = settled_memory(sim, channel.socket);
    const uint64_t lines = signal == CAS_READS ? socket->reads + socket->background
                                               : socket->writes + socket->background / 2;
    return (lines + channel.index) / sim->design->channels;
}

uint64_t sf_sim_total(struct sim *sim, struct sim_source source, enum sim_signal signal,
                      unsigned modes)
{
    if (source.unit == SIM_CORE)
        return cpu_total(settled_cpu(sim, source.index), signal, modes);
    if (source.unit == SIM_IMC)
        return signal == DRAM_TICKS ? sim_ticks(sim_age_ns(sim), SIM_DRAM_MHZ)
                                    : channel_total(sim, source, signal);
    if (source.index >= sim->spec.slices)
        return 0;
    return signal == UNCORE_TICKS
               ? sim_ticks(sim_age_ns(sim), SIM_UNCORE_MHZ)
               : slice_total(settled_slice(sim, source.socket, source.index), signal);
}

uint64_t sf_sim_energy(struct sim *sim, unsigned socket, bool dram, unsigned shift)
{
    const struct sim_socket *used = &sim->sockets[socket];
    const __uint128_t age = sim_age_ns(sim);
    const __uint128_t nanojoules =
        dram ? DRAM_WATTS * age + (__uint128_t)NANOJOULES_A_LINE * (used->reads + used->writes)
             : PACKAGE_WATTS * age + (__uint128_t)WORKING_CPU_WATTS * used->worked_ns;
    return (uint64_t)((nanojoules << shift) / SF_NS_PER_S);
}

void sf_sim_begin_work(struct sim *sim, int cpu, uint64_t ns)
{
    settled_cpu(sim, cpu)->settled_ns = sim->now_ns + ns;
}

void sf_sim_end_work(struct sim *sim, int cpu, const struct sim_work *work)
{
    struct sim_work *total = &sim->cpus[cpu].work;
    total->ns += work->ns;
    total->instructions += work->instructions;
    total->loads += work->loads;
    total->stores += work->stores;
    total->l1_fills += work->l1_fills;
    total->l2_misses += work->l2_misses;
    total->l2_fills += work->l2_fills;
    total->l3_misses += work->l3_misses;
    sim->sockets[sim_socket_of(sim, cpu)].worked_ns += work->ns;
}

void sf_sim_change_noise(struct sim *sim, enum sf_sim_noise noise)
{
    for (unsigned socket = 0; socket < sim->spec.sockets; socket++) {
        settled_memory(sim, socket);
        for (unsigned slice = 0; slice < sim->spec.slices; slice++)
            settled_slice(sim, socket, slice);
    }
    sim->spec.noise = noise;
}
