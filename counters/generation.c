#include "counters/generation.h"

#include <string.h>

/* Event 7:0, umask 15:8, edge 18, invert 23 and threshold 31:24. */
#define EVENT_BITS UINT64_C(0xff84ffff)
#define ENABLE SF_BIT(22)

/* ---- A CPU's own counters. With hyperthreads on, each has only four before Ice Lake. ---- */

static const struct sf_box_layout four_core_counters = {
    .most_boxes = 1,
    .width = 48,
    .counters = { 0xc1, 1, 4 },
    .controls = { 0x186, 1, 4 },
    .event_bits = EVENT_BITS | SF_BIT(21), /* any thread */
    .enable = ENABLE,
    .pmu = "cpu",
};

static const struct sf_box_layout eight_core_counters = {
    .most_boxes = 1,
    .width = 48,
    .counters = { 0xc1, 1, 8 },
    .controls = { 0x186, 1, 8 },
    .event_bits = EVENT_BITS,
    .enable = ENABLE,
    .pmu = "cpu",
};

static const struct sf_box_layout fixed_counters = {
    .most_boxes = 1,
    .width = 48,
    .counters = { 0x309, 1, 3 },
    .box_control = { SF_MSR_FIXED_CONTROL, 0, 1 },
    .pmu = "cpu",
};

static const struct sf_box_layout energy_counters = {
    .most_boxes = 1,
    .width = 32,
    .counters = { SF_MSR_PACKAGE_ENERGY, SF_MSR_DRAM_ENERGY - SF_MSR_PACKAGE_ENERGY, 2 },
    .pmu = "power",
};

/* ---- CHAs, which Haswell and Broadwell call CBos. ---- */

static const struct sf_box_layout hsx_cha = {
    .most_boxes = 24,
    .runs = { { 0xe00, 0x10, 24 } },
    .width = 48,
    .counters = { 8, 1, 4 },
    .controls = { 1, 1, 4 },
    .filters = { 5, 1, 2 },
    .box_control = { 0, 0, 1 },
    .event_bits = EVENT_BITS | SF_BIT(19),
    .enable = ENABLE,
    .filter_bits = { 0x00fe003f, 0xffffffff },
    .freeze = SF_BIT(8),
    .freeze_enable = SF_BIT(16),
    .pmu = "uncore_cbox",
    .perf_lookup_umasks = (const uint8_t[]){ 0x03, 0x05, 0x09, 0x11, 0x21, 0x41, 0 },
};

static const struct sf_box_layout skx_cha = {
    .most_boxes = 28,
    .runs = { { 0xe00, 0x10, 28 } },
    .width = 48,
    .counters = { 8, 1, 4 },
    .controls = { 1, 1, 4 },
    .filters = { 5, 1, 2 },
    .box_control = { 0, 0, 1 },
    .event_bits = EVENT_BITS | SF_BIT(19),
    .enable = ENABLE,
    .filter_bits = { 0x07fe01ff, 0xffffffff },
    .open_filters = { 0, 0x3b },
    .freeze = SF_BIT(8),
    .pmu = "uncore_cha",
    .perf_lookup_umasks = (const uint8_t[]){ 0x03, 0x05, 0x09, 0x11, 0x31, 0x91, 0 },
};

static const struct sf_box_layout icx_cha = {
    .most_boxes = 40,
    .runs = { { 0xe00, 0xe, 18 }, { 0xf0a, 0xe, 16 }, { 0xb60, 0xe, 6 } },
    .width = 48,
    .counters = { 8, 1, 4 },
    .controls = { 1, 1, 4 },
    .filters = { 5, 1, 1 },
    .box_control = { 0, 0, 1 },
    .event_bits = EVENT_BITS | SF_BIT(19) | UINT64_C(0x03ffffff) << 32,
    .enable = ENABLE,
    .filter_bits = { 0x1ff },
    .freeze = SF_BIT(8),
    .pmu = "uncore_cha",
};

#define DISCOVERED_CHA(boxes)                                                                      \
    {                                                                                              \
        .most_boxes = (boxes), .runs = { { 0x2000, 0x10, (boxes) } }, .width = 48,                 \
        .counters = { 8, 1, 4 }, .controls = { 2, 1, 4 }, .filters = { 0xe, 1, 1 },                \
        .box_control = { 0, 0, 1 },                                                                \
        .event_bits = EVENT_BITS | SF_BIT(16) | UINT64_C(0xffffffff) << 32,                        \
        .filter_bits = { 0x3ff }, .freeze = SF_BIT(0), .pmu = "uncore_cha",                        \
        .generic_pmu = "uncore_type_0",                                                            \
    }

static const struct sf_box_layout spr_cha = DISCOVERED_CHA(64);
static const struct sf_box_layout gnr_cha = DISCOVERED_CHA(128);

/* ---- Memory channels. ---- */

#define PCI_CHANNEL                                                                                \
    .space = SF_SPACE_PCI, .width = 48, .counters = { 0xa0, 8, 4 }, .controls = { 0xd8, 4, 4 },    \
    .box_control = { 0xf4, 0, 1 }, .clock_counter = { 0xd0, 0, 1 },                                \
    .clock_control = { 0xf0, 0, 1 }, .event_bits = EVENT_BITS, .pmu = "uncore_imc"

#define MMIO_CHANNEL                                                                               \
    .space = SF_SPACE_MMIO, .width = 48, .counters = { 0x08, 8, 4 }, .controls = { 0x40, 4, 4 },   \
    .box_control = { 0, 0, 1 }, .clock_counter = { 0x38, 0, 1 }, .clock_control = { 0x54, 0, 1 },  \
    .event_bits = EVENT_BITS, .pmu = "uncore_imc"

static const struct sf_box_layout hsx_imc = {
    PCI_CHANNEL,
    .most_boxes = 8,
    .enable = ENABLE,
    .freeze = SF_BIT(8),
    .freeze_enable = SF_BIT(16),
};
static const struct sf_box_layout skx_imc = {
    PCI_CHANNEL,
    .most_boxes = 6,
    .enable = ENABLE,
    .freeze = SF_BIT(8),
};
static const struct sf_box_layout icx_imc = {
    MMIO_CHANNEL, .most_boxes = 8, .enable = ENABLE, .freeze = SF_BIT(8), .idle_pmu_period = 3,
};
static const struct sf_box_layout spr_imc = {
    MMIO_CHANNEL,
    .most_boxes = 8,
    .freeze = SF_BIT(0),
    .generic_pmu = "uncore_type_6",
};
static const struct sf_box_layout gnr_imc = {
    MMIO_CHANNEL,
    .most_boxes = 12,
    .freeze = SF_BIT(0),
    .generic_pmu = "uncore_type_6",
};

static const struct sf_channel_function hsx_channels[] = {
    { 0x2fb0, 0x14, 0 }, { 0x2fb1, 0x14, 1 }, { 0x2fb4, 0x15, 0 }, { 0x2fb5, 0x15, 1 },
    { 0x2fd0, 0x17, 0 }, { 0x2fd1, 0x17, 1 }, { 0x2fd4, 0x18, 0 }, { 0x2fd5, 0x18, 1 },
};
static const struct sf_channel_function bdx_channels[] = {
    { 0x6fb0, 0x14, 0 }, { 0x6fb1, 0x14, 1 }, { 0x6fb4, 0x15, 0 }, { 0x6fb5, 0x15, 1 },
    { 0x6fd0, 0x17, 0 }, { 0x6fd1, 0x17, 1 }, { 0x6fd4, 0x18, 0 }, { 0x6fd5, 0x18, 1 },
};
static const struct sf_channel_function skx_channels[] = {
    { 0x2042, 0x0a, 2 }, { 0x2046, 0x0a, 6 }, { 0x204a, 0x0b, 2 },
    { 0x2042, 0x0c, 2 }, { 0x2046, 0x0c, 6 }, { 0x204a, 0x0d, 2 },
};

/* ---- What the parts of one generation share. ---- */

/* clang-format off */
#define UNITS(core, cha, imc) { &(core), &fixed_counters, &(cha), &(imc), &energy_counters }

#define HSX \
    .generation = SF_GEN_HSX, \
    .units = UNITS(four_core_counters, hsx_cha, hsx_imc), \
    .global = { .msr = 0x700, .freeze = SF_BIT(31), .unfreeze = SF_BIT(29) }, \
    .slices = { .l3_bytes = 2560 << 10 }, \
    .channels_vary = true, \
    .dram_energy_shift = 16, \
    .prefetcher_bits = 0xf

#define SKX \
    .generation = SF_GEN_SKX, \
    .units = UNITS(four_core_counters, skx_cha, skx_imc), \
    .global = { .msr = 0x700, .freeze = SF_BIT(63), .unfreeze = SF_BIT(61) }, \
    .ubox = { .id = 0x2014, .node_id = 0xc0, .node_map = 0xd4, .owns_higher_buses = true }, \
    .slices = { .msr = 0x702, .msr_bits = 0x3f, .mask_id = 0x2083, .mask_bits = 0x0fffffff }, \
    .channel_functions = skx_channels, \
    .tsx_counters = 1 << 3, \
    .dram_energy_shift = 16, \
    .prefetcher_bits = 0xf

#define ICX \
    .generation = SF_GEN_ICX, \
    .units = UNITS(eight_core_counters, icx_cha, icx_imc), \
    .global = { .msr = 0x700, .freeze = SF_BIT(63), .unfreeze = SF_BIT(61) }, \
    .ubox = { .id = 0x3450, .node_id = 0xc0, .node_map = 0xd4, .buses_after = 1 }, \
    .slices = { .msr = 0x702, .msr_bits = 0x3f, .mask_id = 0x345b, .mask_bits = UINT64_MAX }, \
    .channel_window = { .id = 0x3451, .bars = { 0xd8, 4, 4 }, .channels = { 0x22800, 0x4000, 2 } }, \
    .dram_energy_shift = 16, \
    .prefetcher_bits = 0xf

/* Only the discovery table is trusted for these two's channels: the other ways are unconfirmed. */
#define SPR \
    .generation = SF_GEN_SPR, \
    .units = UNITS(eight_core_counters, spr_cha, spr_imc), \
    .global = { .msr = 0x2ff0, .freeze = SF_BIT(0) }, \
    .ubox = { .id = 0x3250, .node_id = 0xc0, .node_map = 0xd4, .buses_after = 1 }, \
    .slices = { .msr = 0x2ffe, .msr_bits = UINT32_MAX, .mask_id = 0x325b, .mask_bits = UINT64_MAX }, \
    .discovery_table = true, \
    .prefetcher_bits = 0x6f

#define GNR \
    .generation = SF_GEN_GNR, \
    .units = UNITS(eight_core_counters, gnr_cha, gnr_imc), \
    .global = { .freeze = SF_BIT(0) }, \
    .slices = { .msr = 0x3fed, .msr_bits = 0x1ff, .table_first = true }, \
    .discovery_table = true, \
    .prefetcher_bits = 0x6f

const struct sf_generation_layout sf_generation_layouts[] = {
    { HSX, .key = "hsx", .name = "Haswell-EP", .model = 0x3f, .channel_functions = hsx_channels,
      .ubox = { .id = 0x2f1e, .node_id = 0x40, .node_map = 0x54 } },
    { HSX, .key = "bdx", .name = "Broadwell-EP", .model = 0x4f, .channel_functions = bdx_channels,
      .ubox = { .id = 0x6f1e, .node_id = 0x40, .node_map = 0x54 } },
    { SKX, .key = "skx", .name = "Skylake-SP", .model = 0x55 },
    { SKX, .key = "clx", .name = "Cascade Lake", .model = 0x55, .first_stepping = 5 },
    { SKX, .key = "cpx", .name = "Cooper Lake", .model = 0x55, .first_stepping = 10 },
    { ICX, .key = "icx", .name = "Ice Lake-SP", .model = 0x6a },
    { SPR, .key = "spr", .name = "Sapphire Rapids", .model = 0x8f },
    { SPR, .key = "emr", .name = "Emerald Rapids", .model = 0xcf },
    { GNR, .key = "gnr", .name = "Granite Rapids", .model = 0xad },
};
/* clang-format on */

const size_t sf_generation_layout_count = SF_COUNT(sf_generation_layouts);

const struct sf_generation_layout *sf_generation_layout(enum sf_generation generation)
{
    for (size_t i = 0; i < sf_generation_layout_count; i++)
        if (sf_generation_layouts[i].generation == generation)
            return &sf_generation_layouts[i];
    return NULL;
}

const struct sf_generation_layout *sf_generation_identify(const struct sf_processor *processor)
{
    if (strcmp(processor->vendor, "GenuineIntel") != 0 || processor->family != 6)
        return NULL;

    const struct sf_generation_layout *found = NULL;
    for (size_t i = 0; i < sf_generation_layout_count; i++) {
        const struct sf_generation_layout *row = &sf_generation_layouts[i];
        if (row->model == processor->model &&
            (!found || processor->stepping >= row->first_stepping))
            found = row;
    }
    return found;
}

uint32_t sf_box_base(const struct sf_box_layout *layout, unsigned box)
{
    const struct sf_box_run *run = layout->runs, *last = run + SF_COUNT(layout->runs) - 1;
    for (; run < last && box >= run->count && run[1].count; run++)
        box -= run->count;
    return run->base + run->step * box;
}
