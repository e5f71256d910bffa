/* A machine's counting hardware as found: its generation, its boxes and the way to reach them. */
#pragma once

#include "machine/machine.h"

enum sf_generation { SF_GEN_NONE, SF_GEN_HSX, SF_GEN_SKX, SF_GEN_ICX, SF_GEN_SPR, SF_GEN_GNR };

/* In the order of the layout, and so of a dump's columns. */
enum sf_unit {
    SF_UNIT_CORE,
    SF_UNIT_FIXED,
    SF_UNIT_CHA,
    SF_UNIT_IMC,
    SF_UNIT_RAPL,
    SF_UNIT_PERF, /* any other perf_event PMU: software, msr, another vendor's core */
    SF_UNIT_COUNT,
};

enum sf_access { SF_ACCESS_AUTO, SF_ACCESS_DIRECT, SF_ACCESS_MSR_SAFE, SF_ACCESS_PERF };

const char *sf_unit_name(enum sf_unit unit);       /* "core", "fixed", "cha", … */
const char *sf_access_name(enum sf_access access); /* "auto", "direct", "msr-safe", "perf" */

struct sf_platform_options {
    enum sf_access access;            /* a forced path that cannot serve fails the open */
    unsigned slices;                  /* overrides the count that the hardware gives; 0 for none */
    bool force;                       /* take counters that another program holds */
    bool wait;                        /* queue for a socket that another sfkit run holds */
    void (*on_wait)(const char *why); /* is told before each wait; may be NULL */
};

struct sf_socket {
    int id;
    int cpu;                  /* reads its registers; -1 if we may run on none of its CPUs */
    unsigned slices;          /* 0 if unknown */
    const char *slice_source; /* where that count came from */
    uint64_t tile_mask;       /* enabled tiles; 0 where the part or the path does not tell */
    unsigned channels;        /* memory channels that we can reach */
};

struct sf_platform {
    struct sf_machine *machine;
    struct sf_platform_options options;
    enum sf_generation generation; /* SF_GEN_NONE unless it is a Xeon that we know */
    const char *generation_name;   /* "Skylake-SP"; NULL for none */
    enum sf_access access;         /* the path in use, never AUTO */
    struct sf_socket *sockets;     /* in the topology's order */
    size_t socket_count;
    struct sf_strings warnings;     /* for the user: sources that disagree, missing functions */
    struct sf_discovery *discovery; /* private to counters/ */
};

/* Writes nothing, and succeeds on any machine: with no uncore, perf_event is what is left.
 * `options` may be NULL. The machine must outlive the platform. */
enum sf_status sf_platform_open(struct sf_machine *machine,
                                const struct sf_platform_options *options, struct sf_platform **out,
                                struct sf_error *err);
void sf_platform_close(struct sf_platform *platform);

/* SF_OK if the unit can be counted here; otherwise the cause and the remedy. */
enum sf_status sf_platform_need(const struct sf_platform *platform, enum sf_unit unit,
                                struct sf_error *err);

const struct sf_socket *sf_platform_socket(const struct sf_platform *platform, int id);
