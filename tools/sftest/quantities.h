/* The figures that every trial has. One list serves the text and the JSON. */
#pragma once

#include <stdbool.h>

struct quantity {
    const char *key, *title;
    double factor; /* from the JSON's unit to the title's */
    int decimals;
    bool compared; /* with --pick, the summary shows it before as well as after */
};

static const struct quantity quantities[] = {
    { "gb_per_s", "GB/s", 1, 1, true },
    { "seconds", "time, ms", 1e3, 3, true },
    { "sf_eviction_rate", "evictions a line", 1, 4, true },
    { "l2_miss_rate", "L2 misses a line", 1, 4, true },
    { "utilisation", "utilisation, %", 100, 1, false },
    { "ghz", "GHz", 1, 2, false },
    { "ipc", "IPC", 1, 2, false },
    { "picking_seconds", "picking, ms", 1e3, 1, false },
};
