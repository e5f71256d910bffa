/* Events by name: the built-in table, presets, raw fields, perf's PMUs and Intel's JSON. */
#pragma once

#include "counters/platform.h"

/* What an event stands for in derived figures, whatever a generation calls it. Events that share a
 * role add up, as the two sub-channels' reads do on Granite Rapids. */
enum sf_role {
    SF_ROLE_NONE,
    SF_ROLE_INSTRUCTIONS,
    SF_ROLE_CYCLES,
    SF_ROLE_REF_CYCLES,
    SF_ROLE_LOADS,
    SF_ROLE_L2_MISSES,
    SF_ROLE_L2_FILLS,
    SF_ROLE_SF_EVICTIONS,
    SF_ROLE_LOOKUPS, /* reads that reach a slice */
    SF_ROLE_DRAM_READS,
    SF_ROLE_DRAM_WRITES,
    SF_ROLE_PACKAGE_ENERGY,
    SF_ROLE_DRAM_ENERGY,
    SF_ROLE_COUNT,
};

const char *sf_role_name(enum sf_role role); /* "sf_evictions"; NULL for none */

struct sf_event {
    char name[96];
    enum sf_unit unit;
    enum sf_role role; /* for FIXED and RAPL this also says which register */
    /* event | umask << 8 | edge, invert, threshold | umask_ext << 32, with no enable or ring bits
     */
    uint64_t control;
    uint64_t filters[2]; /* what it needs in its box's filters, where filtered[] says so */
    bool filtered[2];
    uint32_t counters; /* a bit for each general counter that may count it; picN= leaves one */
    bool dram_clock;   /* the IMC's fixed counter */
    bool user, kernel; /* for events counted on a CPU */
    bool unconfirmed;  /* no source confirms this code on this generation */

    /* SF_UNIT_PERF only. */
    struct sf_perf_event perf;
    char pmu[48]; /* "software", "msr"; its cpumask file, if any, makes it socket-wide */
    double scale; /* from sysfs; 0 for none */
};

struct sf_event_set {
    struct sf_event *events;
    size_t count;
    /* For each event that a preset would have had but this machine lacks: "NAME: why". */
    struct sf_strings omissions;
    bool user_by_default; /* cpustat's syntax left the kernel out of some event, unasked */
};

struct sf_catalog;

/* `perfmon` is NULL, or a file or folder of Intel's perfmon JSON, read as the caller. */
enum sf_status sf_catalog_open(const struct sf_platform *platform, const char *perfmon,
                               struct sf_catalog **out, struct sf_error *err);
void sf_catalog_close(struct sf_catalog *catalog);

/* Parses a comma-separated list of events and presets. A named event that this machine lacks is an
 * error; a preset leaves it out and says so, and may end up empty. Presets:
 *   default    sftest's core, fixed, CHA and IMC events
 *   mesh       the same with the four mesh directions on the CHAs
 *   lookups    the one CHA event that maps lines to slices
 *   evictions, memory, ipc, power, software
 * "@FILE" reads the list from a file, as the caller. docs/events.md has the whole syntax. */
enum sf_status sf_events_parse(const struct sf_catalog *catalog, const char *text,
                               struct sf_event_set *out, struct sf_error *err);
/* The same for one list, with no catalog to keep. */
enum sf_status sf_events_of(const struct sf_platform *platform, const char *perfmon,
                            const char *text, struct sf_event_set *out, struct sf_error *err);
void sf_event_set_free(struct sf_event_set *set);

/* Makes it count user mode or the kernel alone, and adds ":u" or ":k" to its name. */
void sf_event_keep_mode(struct sf_event *event, bool user);
/* Makes the events that count both modes count user mode only, and adds ":u" to their names. */
enum sf_status sf_event_set_keep_user_mode(struct sf_event_set *set, struct sf_error *err);
