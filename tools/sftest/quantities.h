/* The figures that every trial has. One list serves the text and the JSON. */
#pragma once

struct quantity {
    const char *key, *title;
    double factor; /* from the JSON's unit to the title's */
    int decimals;
};

static const struct quantity quantities[] = {
    { "gb_per_s", "GB/s", 1, 1 },
    { "seconds", "time, ms", 1e3, 3 },
    { "sf_eviction_rate", "evictions a line", 1, 4 },
    { "l2_miss_rate", "L2 misses a line", 1, 4 },
    { "utilisation", "utilisation, %", 100, 1 },
    { "ghz", "GHz", 1, 2 },
    { "ipc", "IPC", 1, 2 },
    { "picking_seconds", "picking, ms", 1e3, 1 },
};
