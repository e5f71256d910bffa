/* Each Xeon generation's counting registers, as data. The code that walks these rows never asks
 * which generation it has. */
#pragma once

#include "counters/platform.h"

#define SF_BIT(n) (UINT64_C(1) << (n))

enum {
    SF_MSR_APERF = 0xe8,
    SF_MSR_TSX_FORCE_ABORT = 0x10f,
    SF_MSR_PREFETCHERS = 0x1a4,
    SF_MSR_FIXED_CONTROL = 0x38d, /* four bits for each fixed counter */
    SF_MSR_CORE_ENABLE = 0x38f,   /* general counters from bit 0, fixed ones from bit 32 */
    SF_MSR_WHOLE_COUNTER = 0x4c1, /* at its first address a general counter takes only 32 bits */
    SF_MSR_ENERGY_UNIT = 0x606,
    SF_MSR_PACKAGE_ENERGY = 0x611,
    SF_MSR_DRAM_ENERGY = 0x619,
    SF_CLOCK_ENABLE = 1 << 22, /* of a channel's fixed counter, on every generation */
    SF_MAX_BOX_COUNTERS = 8,   /* general counters in any one box */
    SF_MAX_FILTERS = 2,
};

/* Registers that repeat within a box, by their offsets from its base. */
struct sf_register_row {
    uint32_t first;
    unsigned step, count;
};

/* Evenly spaced boxes. */
struct sf_box_run {
    uint32_t base;
    unsigned step, count;
};

/* One kind of box. A CPU is a box at base 0 for CORE and FIXED, as a socket is for RAPL. */
struct sf_box_layout {
    enum sf_space space;
    unsigned most_boxes;       /* in a socket of the largest part; 1 for CORE, FIXED and RAPL */
    struct sf_box_run runs[3]; /* the CHAs' bases; a channel's base has to be discovered */
    unsigned width;            /* of every counter, in bits */

    /* FIXED counts instructions, cycles and reference cycles; RAPL the package and its DRAM. */
    struct sf_register_row counters, controls, filters;
    struct sf_register_row box_control;                  /* none or one */
    struct sf_register_row clock_counter, clock_control; /* none or one: the IMC's fixed counter */

    uint64_t event_bits; /* of a control: those that an event may set */
    uint64_t enable;     /* of a control; 0 where any event code starts it */
    uint64_t filter_bits[SF_MAX_FILTERS];
    uint64_t open_filters[SF_MAX_FILTERS]; /* the values that let every request through */
    uint64_t freeze, freeze_enable;        /* of the box control */
    const char *pmu;                       /* perf's name, without the box's number */
    const char *generic_pmu;               /* its name on a kernel older than the processor */
    unsigned idle_pmu_period;              /* perf's every nth box has nothing behind it; or 0 */
    const uint8_t *perf_lookup_umasks;     /* if not NULL, perf filters only these; ends with 0 */
};

/* The socket's one switch over all of its boxes. */
struct sf_global_layout {
    uint32_t msr;      /* 0 where only the discovery table tells */
    uint64_t freeze;   /* set while everything is frozen */
    uint64_t unfreeze; /* a command that does not read back; 0 where clearing `freeze` is enough */
};

/* The PCI function that says which socket its bus belongs to. */
struct sf_ubox_layout {
    uint16_t id; /* 0 for none */
    uint16_t node_id, node_map;
    bool owns_higher_buses; /* a bus without a Ubox belongs to the next lower one's socket */
    uint8_t buses_after;    /* otherwise a socket's last bus lies this far above its Ubox's */
};

/* Where the number of slices can be read; a 0 means that there is no such source. */
struct sf_slice_sources {
    uint32_t msr;
    uint64_t msr_bits;
    uint16_t mask_id;   /* the PCI function with a bit for each enabled tile */
    uint64_t mask_bits; /* of offsets 0x9c (low half) and 0xa0 */
    uint32_t l3_bytes;  /* of each slice, where all parts agree; then no core lacks a slice */
    bool table_first;   /* the discovery table outranks the MSR */
};

/* A channel in configuration space. */
struct sf_channel_function {
    uint16_t id;
    uint8_t device, function;
};

/* Channels in MMIO, found through the registers of one PCI function. */
struct sf_channel_window {
    uint16_t id;                 /* 0 for none */
    struct sf_register_row bars; /* one for each controller */
    struct sf_box_run channels;  /* within a controller */
};

struct sf_generation_layout {
    enum sf_generation generation;
    const char *key;  /* "skx" */
    const char *name; /* "Skylake-SP" */
    int model, first_stepping;

    const struct sf_box_layout *units[SF_UNIT_COUNT]; /* NULL for SF_UNIT_PERF */
    struct sf_global_layout global;
    struct sf_ubox_layout ubox;
    struct sf_slice_sources slices;
    const struct sf_channel_function *channel_functions; /* NULL, or the IMC's `most_boxes` */
    bool channels_vary;                                  /* no part has all of those functions */
    struct sf_channel_window channel_window;
    bool discovery_table;
    unsigned dram_energy_shift; /* a DRAM count is 2^-n J; 0 where the unit register says */
    uint64_t prefetcher_bits;   /* of SF_MSR_PREFETCHERS: set to turn them off */
    uint32_t tsx_counters;      /* core counters that TSX spoils unless it is made to abort */
};

/* One row for each part that we know, oldest first. Parts of one generation share `units`. */
extern const struct sf_generation_layout sf_generation_layouts[];
extern const size_t sf_generation_layout_count;

/* Each is NULL if there is none. By generation, it is the first such row. */
const struct sf_generation_layout *sf_generation_layout(enum sf_generation generation);
const struct sf_generation_layout *sf_generation_identify(const struct sf_processor *processor);

static inline uint32_t sf_row_offset(struct sf_register_row row, unsigned index)
{
    return row.first + row.step * index;
}

/* All that a control register holds, whoever programmed it. */
static inline uint64_t sf_control_bits(const struct sf_box_layout *layout)
{
    return layout->event_bits | UINT32_MAX;
}

/* Of a control: its counter stands still while all of these are clear. */
static inline uint64_t sf_running_bits(const struct sf_box_layout *layout)
{
    return layout->enable ? layout->enable : UINT64_MAX;
}

/* The last run goes on for as many boxes as a part turns out to have. */
uint32_t sf_box_base(const struct sf_box_layout *layout, unsigned box);
