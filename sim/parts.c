#include "sim/parts.h"

#include "base/error.h"

/* Intel publishes no snoop filter's shape. After Skylake's, each is assumed to cover about one
 * and a half L2s, as that one does. */

static const struct sim_design haswell = {
    .generation = HSX,
    .l2 = { 512, 8 },
    .l3_slice_kib = 2560,
    .vector_bytes = 32,
    .channels = 4,
    .reset_controls = SIM_BIT(0),
    .reset_counters = SIM_BIT(1),
    .freeze = SIM_BIT(8),
    .freeze_enable = SIM_BIT(16),
    .enable = SIM_BIT(22),
    .thread_filter = SIM_BIT(19),
    .cha_controls = 1,
    .cha_filters = 5,
    .filter_bits = { 0xfe003f, 0xffffffff },
    .global_msr = 0x700,
    .global_freeze = SIM_BIT(31),
    .global_unfreeze = SIM_BIT(29),
    .prefetcher_bits = 0xf,
    .dram_energy_shift = 16,
    .node_id_offset = 0x40,
    .node_map_offset = 0x54,
};

static const struct sim_design skylake = {
    .generation = SKX,
    .l2 = { 1024, 16 },
    .filter = { 2048, 12 },
    .l3_slice_kib = 1408,
    .vector_bytes = 64,
    .channels = 6,
    .reset_controls = SIM_BIT(0),
    .reset_counters = SIM_BIT(1),
    .freeze = SIM_BIT(8),
    .enable = SIM_BIT(22),
    .thread_filter = SIM_BIT(19),
    .cha_controls = 1,
    .cha_filters = 5,
    .filter_bits = { 0x7fe01ff, 0xffffffff },
    .global_msr = 0x700,
    .count_msr = 0x702,
    .global_freeze = SIM_BIT(63),
    .global_unfreeze = SIM_BIT(61),
    .prefetcher_bits = 0xf,
    .dram_energy_shift = 16,
    .node_id_offset = 0xc0,
    .node_map_offset = 0xd4,
    .capabilities = { 0x2083, 0x17, 0x1e, 3 },
};

static const struct sim_design ice_lake = {
    .generation = ICX,
    .l2 = { 1024, 20 },
    .filter = { 2048, 16 },
    .l3_slice_kib = 1536,
    .vector_bytes = 64,
    .channels = 8,
    .reset_controls = SIM_BIT(0),
    .reset_counters = SIM_BIT(1),
    .freeze = SIM_BIT(8),
    .enable = SIM_BIT(22),
    .thread_filter = SIM_BIT(19),
    .cha_extension = SIM_BIT(58) - SIM_BIT(32),
    .cha_controls = 1,
    .cha_filters = 5,
    .filter_bits = { 0x1ff },
    .global_msr = 0x700,
    .count_msr = 0x702,
    .global_freeze = SIM_BIT(63),
    .global_unfreeze = SIM_BIT(61),
    .prefetcher_bits = 0xf,
    .dram_energy_shift = 16,
    .node_id_offset = 0xc0,
    .node_map_offset = 0xd4,
    .capabilities = { 0x345b, 0x7f, 0x1e, 3 },
    .memory_bars = { 0x3451, 0x7e, 0, 1 },
    .channels_per_controller = 2,
    .first_channel = 0x22800,
    .channel_step = 0x4000,
};

static const struct sim_design sapphire_rapids = {
    .generation = SPR,
    .l2 = { 2048, 16 },
    .filter = { 4096, 12 },
    .l3_slice_kib = 1920,
    .vector_bytes = 64,
    .channels = 8,
    .reset_controls = SIM_BIT(8),
    .reset_counters = SIM_BIT(9),
    .freeze = SIM_BIT(0),
    .thread_filter = SIM_BIT(16),
    .cha_extension = ~(SIM_BIT(32) - 1),
    .cha_controls = 2,
    .cha_filters = 0xe,
    .filter_bits = { 0x3ff },
    .global_msr = 0x2ff0,
    .count_msr = 0x2ffe,
    .global_freeze = SIM_BIT(0),
    .prefetcher_bits = 0x6f,
    .dram_energy_shift = 14,
    .node_id_offset = 0xc0,
    .node_map_offset = 0xd4,
    .capabilities = { 0x325b, 0x7f, 0x1e, 3 },
    .memory_bars = { 0x3251, 0x7e, 0, 1 },
    .channels_per_controller = 2,
    .first_channel = 0x22800,
    .channel_step = 0x8000,
    .discovery_tables = 1,
};

static const struct sim_design granite_rapids = {
    .generation = GNR,
    .l2 = { 2048, 16 },
    .filter = { 4096, 12 },
    .l3_slice_kib = 4096,
    .vector_bytes = 64,
    .channels = 12,
    .reset_controls = SIM_BIT(8),
    .reset_counters = SIM_BIT(9),
    .freeze = SIM_BIT(0),
    .thread_filter = SIM_BIT(16),
    .cha_extension = ~(SIM_BIT(32) - 1),
    .cha_controls = 2,
    .cha_filters = 0xe,
    .filter_bits = { 0x3ff },
    .global_msr = 0x3ff0, /* our choice: only the discovery table tells */
    .count_msr = 0x3fed,
    .global_freeze = SIM_BIT(0),
    .prefetcher_bits = 0x6f,
    .dram_energy_shift = 14,
    .memory_bars = { 0x3251, 0x7e, 0, 1 },
    .channels_per_controller = 12,
    .first_channel = 0x24e800,
    .channel_step = 0x4000,
    .discovery_tables = 2,
};

/* clang-format off */
#define SKYLAKE_FUNCTIONS \
    .ubox = { 0x2014, 0x00, 0x08, 0 }, \
    .channel_functions = { \
        { 0x2042, 0x3a, 0x0a, 2 }, { 0x2046, 0x3a, 0x0a, 6 }, { 0x204a, 0x3a, 0x0b, 2 }, \
        { 0x2042, 0x3a, 0x0c, 2 }, { 0x2046, 0x3a, 0x0c, 6 }, { 0x204a, 0x3a, 0x0d, 2 } }

/* Two channels on each of two controllers: four of the eight functions that there can be. */
#define HASWELL_FUNCTIONS(ids) \
    .ubox = { (ids) | 0x1e, 0x7f, 0x10, 5 }, \
    .channel_functions = { \
        { (ids) | 0xb0, 0x7f, 0x14, 0 }, { (ids) | 0xb1, 0x7f, 0x14, 1 }, \
        { (ids) | 0xd0, 0x7f, 0x17, 0 }, { (ids) | 0xd1, 0x7f, 0x17, 1 } }

const struct sim_part sf_sim_parts[] = {
    { "hsx", "Haswell-EP",      0x3f, 2,  18, &haswell, HASWELL_FUNCTIONS(0x2f00) },
    { "bdx", "Broadwell-EP",    0x4f, 1,  24, &haswell, HASWELL_FUNCTIONS(0x6f00) },
    { "skx", "Skylake-SP",      0x55, 4,  28, &skylake, SKYLAKE_FUNCTIONS },
    { "clx", "Cascade Lake",    0x55, 7,  28, &skylake, SKYLAKE_FUNCTIONS },
    { "icx", "Ice Lake-SP",     0x6a, 6,  40, &ice_lake, .ubox = { 0x3450, 0x7e, 0, 0 } },
    { "spr", "Sapphire Rapids", 0x8f, 8,  60, &sapphire_rapids, .ubox = { 0x3250, 0x7e, 0, 0 } },
    { "emr", "Emerald Rapids",  0xcf, 2,  64, &sapphire_rapids, .ubox = { 0x3250, 0x7e, 0, 0 } },
    { "gnr", "Granite Rapids",  0xad, 1, 128, &granite_rapids, .ubox = { 0 } },
};
/* clang-format on */

const size_t sf_sim_part_count = SF_COUNT(sf_sim_parts);
