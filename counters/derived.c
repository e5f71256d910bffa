#include "counters/derived.h"

#include <math.h>

static const struct {
    const char *name;
    enum sf_role needs[2];
} figures[SF_FIGURE_COUNT] = {
    [SF_FIGURE_IPC] = { "ipc", { SF_ROLE_INSTRUCTIONS, SF_ROLE_CYCLES } },
    [SF_FIGURE_GHZ] = { "ghz", { SF_ROLE_CYCLES, SF_ROLE_REF_CYCLES } },
    [SF_FIGURE_READ_GB_PER_S] = { "read_gb_per_s", { SF_ROLE_DRAM_READS } },
    [SF_FIGURE_WRITE_GB_PER_S] = { "write_gb_per_s", { SF_ROLE_DRAM_WRITES } },
    [SF_FIGURE_MEMORY_GB_PER_S] = { "gb_per_s", { SF_ROLE_DRAM_READS, SF_ROLE_DRAM_WRITES } },
    [SF_FIGURE_EVICTIONS_PER_S] = { "sf_evictions_per_s", { SF_ROLE_SF_EVICTIONS } },
    [SF_FIGURE_PACKAGE_WATTS] = { "package_watts", { SF_ROLE_PACKAGE_ENERGY } },
    [SF_FIGURE_DRAM_WATTS] = { "dram_watts", { SF_ROLE_DRAM_ENERGY } },
};

static double ratio(double above, double below)
{
    return below > 0 ? above / below : NAN;
}

void sf_tally_add(struct sf_tally *tally, enum sf_role role, uint64_t count, double scale,
                  uint64_t ns)
{
    double amount = (double)count * (scale > 0 ? scale : 1);
    tally->counted[role] = true;
    tally->amount[role] += amount;
    tally->per_second[role] += ratio(amount * SF_NS_PER_S, ns);
}

const char *sf_figure_name(enum sf_figure figure)
{
    return figures[figure].name;
}

enum sf_role sf_figure_role(enum sf_figure figure)
{
    return figures[figure].needs[0];
}

bool sf_figure_counted(const struct sf_tally *tally, enum sf_figure figure)
{
    const enum sf_role *needs = figures[figure].needs;
    return tally->counted[needs[0]] && (needs[1] == SF_ROLE_NONE || tally->counted[needs[1]]);
}

double sf_figure(const struct sf_tally *tally, enum sf_figure figure)
{
    if (!sf_figure_counted(tally, figure))
        return NAN;

    const enum sf_role *needs = figures[figure].needs;
    double rate = tally->per_second[needs[0]];
    switch (figure) {
    case SF_FIGURE_IPC:
        return ratio(tally->amount[needs[0]], tally->amount[needs[1]]);
    case SF_FIGURE_GHZ: /* reference cycles tick at the TSC's rate */
        return ratio(tally->amount[needs[0]], ratio(tally->amount[needs[1]] * 1e9, tally->tsc_hz));
    case SF_FIGURE_MEMORY_GB_PER_S:
        return (rate + tally->per_second[needs[1]]) * SF_LINE_BYTES / 1e9;
    case SF_FIGURE_READ_GB_PER_S:
    case SF_FIGURE_WRITE_GB_PER_S: /* a CAS moves one line */
        return rate * SF_LINE_BYTES / 1e9;
    default:
        return rate;
    }
}
