/* The processors that can be simulated. These constants judge the tables that drive the counters,
 * so they are written down apart from them and must never be shared. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_BIT(n) (UINT64_C(1) << (n))

/* Bits, so that a fact can name all the generations for which it holds. */
enum sim_generation { HSX = 1, SKX = 2, ICX = 4, SPR = 8, GNR = 16, EVERY_GENERATION = 31 };

struct sim_cache_shape {
    uint64_t sets, ways;
};

/* A PCI function. The bus counts from the socket's first, and an id of 0 means none. */
struct sim_place {
    uint16_t id;
    uint8_t bus, device, function;
};

struct sim_design {
    enum sim_generation generation;
    struct sim_cache_shape l2, filter; /* no filter where the L3 is inclusive */
    unsigned l3_slice_kib, vector_bytes, channels;

    /* A box's control, and an event's. */
    uint64_t reset_controls, reset_counters, freeze, freeze_enable;
    uint64_t enable, thread_filter, cha_extension;
    unsigned cha_controls, cha_filters; /* offsets from the box's control */
    uint64_t filter_bits[2];

    uint32_t global_msr, count_msr;
    uint64_t global_freeze, global_unfreeze, prefetcher_bits;
    unsigned dram_energy_shift;

    unsigned node_id_offset, node_map_offset;
    struct sim_place capabilities, memory_bars;
    /* Memory-mapped channels: from the start of their controller's window. */
    unsigned channels_per_controller, first_channel, channel_step;
    unsigned discovery_tables;
};

struct sim_part {
    const char *key, *name;
    int model, stepping;
    unsigned tiles; /* the most slices */
    const struct sim_design *design;
    struct sim_place ubox, channel_functions[6];
};

extern const struct sim_part sf_sim_parts[];
extern const size_t sf_sim_part_count;
