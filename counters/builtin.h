/* The events and presets that need no file: Intel's on each Xeon generation, and perf's own. */
#pragma once

#include "counters/events.h"

/* One encoding. A name has a row for each encoding that it has had. */
struct sf_builtin_event {
    const char *name;
    const char *aliases;  /* separated by spaces; rows that share one are counted together */
    unsigned generations; /* a bit for each enum sf_generation */
    enum sf_unit unit;
    uint64_t control;
    const char *description;
    enum sf_role role;
    unsigned unconfirmed; /* the generations on which no source confirms the code */
    bool dram_clock;
    const char *pmu; /* the perf PMU that has it under the same name on other machines */
};

/* One of the events that perf_event names for every architecture. */
struct sf_generic_event {
    const char *name, *aliases;
    uint32_t type;
    uint64_t config;
    const char *description;
    enum sf_role role;
};

struct sf_preset {
    const char *name, *description;
    const char *events; /* separated by spaces */
};

/* Each ends with a row that has no name. */
extern const struct sf_builtin_event sf_builtin_events[];
extern const struct sf_generic_event sf_generic_events[];
extern const struct sf_preset sf_presets[];
