#include "sim/events.h"

#include "sim/activity.h"

/* Edge detection, inversion and thresholds need a model of single cycles. */
#define UNMODELLED_BITS UINT64_C(0xff840000)

/* A control counts the sum of the rows that it matches. A mask is the umask with the extended
 * umask above it. It must have all of `needs`, and beyond that only bits of `allows`. */
struct row {
    unsigned generations;
    uint8_t event;
    uint64_t needs, allows;
    enum sim_signal signal;
    unsigned divisor;
    uint64_t filters[2]; /* bits that the box's filters need */
    bool each_bit;       /* it counts once for each bit of the umask */
    bool unlisted;       /* Intel does not list it, so it counts only with sf_event=1 */
};

#define ALL EVERY_GENERATION
#define STATE(bit) .filters = { SIM_BIT(bit) }

/* clang-format off */
static const struct row core_rows[] = {
    { ALL,             0x3c, 0x00, 0x00, .signal = CYCLES },
    { ALL,             0xc0, 0x00, 0x00, .signal = INSTRUCTIONS },
    { ALL,             0x00, 0x03, 0x00, .signal = REFERENCE_CYCLES },
    { ALL,             0xc4, 0x00, 0x00, .signal = BRANCHES },
    { ALL,             0xc5, 0x00, 0x00, .signal = MISPREDICTIONS },
    { ALL,             0xd0, 0x81, 0x02, .signal = LOADS },
    { ALL,             0xd0, 0x82, 0x01, .signal = STORES },
    { ALL,             0x51, 0x01, 0x00, .signal = L1_FILLS },
    { ALL & ~ICX,      0x24, 0x3f, 0x00, .signal = L2_FILLS }, /* prefetches too */
    { ALL,             0x24, 0x27, 0x00, .signal = L2_MISSES },
    { HSX,             0xf1, 0x07, 0x00, .signal = L2_FILLS },
    { SKX | ICX,       0xf1, 0x1f, 0x00, .signal = L2_FILLS },
    { SPR | GNR,       0x25, 0x1f, 0x00, .signal = L2_FILLS },
    { ALL,             0x2e, 0x4f, 0x00, .signal = L2_MISSES },
    { ALL,             0x2e, 0x41, 0x00, .signal = L3_MISSES },
};

static const struct row cha_rows[] = {
    /* LLC_LOOKUP, by the state that it finds: I for a miss, E for a hit, M for a write. */
    { HSX | SKX,       0x34, 0x03,     0x00,     READ_MISSES,   STATE(17) },
    { HSX,             0x34, 0x03,     0x00,     READ_HITS,     STATE(19) },
    { SKX,             0x34, 0x03,     0x00,     READ_HITS,     STATE(22) },
    { HSX,             0x34, 0x05,     0x00,     WRITE_LOOKUPS, STATE(20) },
    { SKX,             0x34, 0x05,     0x00,     WRITE_LOOKUPS, STATE(23) },
    { ICX | SPR | GNR, 0x34, 0x1bc101, 0x0400fe, .signal = READ_MISSES },
    { ICX | SPR | GNR, 0x34, 0x1bc120, 0x0400df, .signal = READ_HITS },
    { ICX,             0x34, 0x1a4240, 0x0000bf, .signal = WRITE_LOOKUPS },
    { SPR | GNR,       0x34, 0x084240, 0x0000bf, .signal = WRITE_LOOKUPS },
    /* LLC_VICTIMS */
    { HSX | ICX | GNR, 0x37, 0x01,     0x0e,     .signal = MODIFIED_VICTIMS },
    { HSX | ICX | GNR, 0x37, 0x02,     0x0d,     .signal = CLEAN_VICTIMS },
    { SKX,             0x37, 0x21,     0x8e,     .signal = MODIFIED_VICTIMS },
    { SKX,             0x37, 0x22,     0x8d,     .signal = CLEAN_VICTIMS },
    { SPR,             0x37, 0x2001,   0x800e,   .signal = MODIFIED_VICTIMS },
    { SPR,             0x37, 0x2002,   0x800d,   .signal = CLEAN_VICTIMS },
    /* SF_EVICTION */
    { SKX | ICX | GNR, 0x3d, 0x01,     0x06,     .signal = MODIFIED_EVICTIONS },
    { SKX | ICX | GNR, 0x3d, 0x02,     0x05,     .signal = CLEAN_EVICTIONS },
    { SPR,             0x3d, 0x01,     0x06,     MODIFIED_EVICTIONS, .unlisted = true },
    { SPR,             0x3d, 0x02,     0x05,     CLEAN_EVICTIONS,    .unlisted = true },
    /* REQUESTS */
    { ALL & ~HSX,      0x50, 0x01,     0x0e,     .signal = READ_MISSES },
    { ALL & ~HSX,      0x50, 0x04,     0x0b,     .signal = WRITE_LOOKUPS },
    /* The ingress queue's and the request table's occupancy. */
    { ALL,             0x11, 0x01,     0xfe,     .signal = REQUESTS },
    { ALL & ~SKX,      0x36, 0x00,     ~0ULL,    .signal = OCCUPANCY },
    { SKX,             0x36, 0x00,     0xff,     OCCUPANCY, .filters = { 0, 0x3b } },
    /* Data ring or mesh in use: two halves of each direction. */
    { HSX,             0x1d, 0x00,     0x0f,     REQUESTS, 2, .each_bit = true },
    { SKX,             0xaa, 0x00,     0x0f,     REQUESTS, 2, .each_bit = true },
    { SKX,             0xab, 0x00,     0x0f,     REQUESTS, 3, .each_bit = true },
    { ICX,             0xb2, 0x00,     0x0f,     REQUESTS, 2, .each_bit = true },
    { ICX,             0xb8, 0x00,     0x0f,     REQUESTS, 3, .each_bit = true },
    { HSX | SKX | ICX, 0x00, 0x00,     0x00,     .signal = UNCORE_TICKS },
    { SPR | GNR,       0x01, 0x00,     0x00,     .signal = UNCORE_TICKS },
};

/* One access in 4 opens a DRAM page, and one in 8 must close another first. */
static const struct row imc_rows[] = {
    /* CAS_COUNT */
    { HSX | SKX,       0x04, 0x03, 0x0c, CAS_READS,  .divisor = 1 },
    { HSX | SKX,       0x04, 0x0c, 0x03, CAS_WRITES, .divisor = 1 },
    { ICX,             0x04, 0x0f, 0x30, CAS_READS,  .divisor = 1 },
    { ICX,             0x04, 0x30, 0x0f, CAS_WRITES, .divisor = 1 },
    { SPR,             0x05, 0xcf, 0x30, CAS_READS,  .divisor = 1 },
    { SPR,             0x05, 0xf0, 0x0f, CAS_WRITES, .divisor = 1 },
    { GNR,             0x05, 0xcf, 0x30, CAS_READS,  .divisor = 2 },
    { GNR,             0x05, 0xf0, 0x0f, CAS_WRITES, .divisor = 2 },
    { GNR,             0x06, 0xcf, 0x30, CAS_READS,  .divisor = 2 },
    { GNR,             0x06, 0xf0, 0x0f, CAS_WRITES, .divisor = 2 },
    /* ACT_COUNT */
    { HSX | SKX | ICX, 0x01, 0x01, 0x0a, CAS_READS,  .divisor = 4 },
    { HSX | SKX | ICX, 0x01, 0x02, 0x09, CAS_WRITES, .divisor = 4 },
    { SPR | GNR,       0x02, 0xf1, 0x0e, CAS_READS,  .divisor = 4 },
    { SPR | GNR,       0x02, 0xf2, 0x0d, CAS_WRITES, .divisor = 4 },
    /* PRE_COUNT */
    { HSX | SKX,       0x02, 0x01, 0x00, CAS_READS,  .divisor = 8 },
    { HSX | SKX,       0x02, 0x01, 0x00, CAS_WRITES, .divisor = 8 },
    { ICX,             0x02, 0x04, 0x18, CAS_READS,  .divisor = 8 },
    { ICX,             0x02, 0x08, 0x14, CAS_WRITES, .divisor = 8 },
    { SPR,             0x03, 0x11, 0xee, CAS_READS,  .divisor = 8 },
    { SPR,             0x03, 0x22, 0xdd, CAS_WRITES, .divisor = 8 },
    { GNR,             0x03, 0xf1, 0x0e, CAS_READS,  .divisor = 8 },
    { GNR,             0x03, 0xf2, 0x0d, CAS_WRITES, .divisor = 8 },
    /* DCLK, and HCLK at half its rate */
    { HSX | SKX | ICX, 0x00, 0x00, 0x00, DRAM_TICKS, .divisor = 1 },
    { SPR | GNR,       0x01, 0x01, 0x00, DRAM_TICKS, .divisor = 1 },
    { SPR | GNR,       0x01, 0x00, 0x00, DRAM_TICKS, .divisor = 2 },
};
/* clang-format on */

static const struct {
    const struct row *rows;
    size_t count;
} tables[] = {
    [SIM_CORE] = { core_rows, SF_COUNT(core_rows) },
    [SIM_CHA] = { cha_rows, SF_COUNT(cha_rows) },
    [SIM_IMC] = { imc_rows, SF_COUNT(imc_rows) },
};

static bool matches(const struct sim *sim, const struct row *row, uint64_t mask,
                    const uint64_t filters[2])
{
    return (row->generations & sim->design->generation) && (mask & row->needs) == row->needs &&
           !(mask & ~(row->needs | row->allows)) && !(row->filters[0] & ~filters[0]) &&
           !(row->filters[1] & ~filters[1]) && (!row->unlisted || sim->spec.unlisted_event);
}

unsigned sf_sim_event_counters(const struct sim *sim, enum sim_unit unit, uint64_t control)
{
    const uint8_t event = control;
    if (unit == SIM_CHA && (event == 0x11 || event == 0x36))
        return 0x1;
    if (unit != SIM_CORE)
        return 0xf;
    if (event == 0x00)
        return 0; /* a name for a fixed counter */
    const bool memory_event =
        event == 0xd0 || event == 0x51 || event == 0x24 || event == 0x25 || event == 0xf1;
    if (event == 0xd0 || (memory_event && sim->design->generation >= ICX))
        return 0xf;
    return SIM_BIT(sim->general_counters) - 1;
}

uint64_t sf_sim_event_total(struct sim *sim, struct sim_source source, unsigned counter,
                            uint64_t control, const uint64_t filters[2])
{
    const bool general = counter < SIM_MOST_GENERAL;
    const uint64_t unmodelled =
        UNMODELLED_BITS | (source.unit == SIM_CHA ? sim->design->thread_filter : 0);
    if ((control & unmodelled) ||
        (general && !(sf_sim_event_counters(sim, source.unit, control) >> counter & 1)))
        return 0;

    const uint64_t mask = (control >> 8 & 0xff) | (control >> 32 << 8);
    const unsigned modes = (control >> SIM_USER_BIT & 1 ? SIM_USER : 0) |
                           (control >> SIM_KERNEL_BIT & 1 ? SIM_KERNEL : 0);
    uint64_t total = 0;
    for (size_t i = 0; i < tables[source.unit].count; i++) {
        const struct row *row = &tables[source.unit].rows[i];
        if (row->event != (uint8_t)control || !matches(sim, row, mask, filters))
            continue;
        uint64_t count = sf_sim_total(sim, source, row->signal, modes);
        if (row->divisor)
            count /= row->divisor;
        total += row->each_bit ? count * __builtin_popcountll(mask) : count;
    }
    return total;
}

uint64_t sf_sim_fixed_event(unsigned i)
{
    static const uint64_t controls[SIM_FIXED_COUNTERS] = { 0x00c0, 0x003c, 0x0300 };
    return controls[i];
}
