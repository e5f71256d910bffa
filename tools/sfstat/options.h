/* sfstat's command line. */
#pragma once

#include "base/parse.h"

enum { MAX_SETS = 64 };

struct options {
    const char *sets[MAX_SETS]; /* each -c */
    size_t set_count;
    uint64_t interval_ns; /* 0 with a COMMAND that was given none */
    uint64_t count;       /* 0 for no end */
    uint64_t period_ns;
    struct sf_cpu_list cpus;
    bool all_cpus, soak, debug, list_events;

    char **command;
    uint64_t repeat;
    bool pages;

    const char *results; /* NULL for stdout */
    bool csv, no_titles, tsc, per_socket, per_cpu;
    char stamp; /* 'u', 'd' or 0 */
};

/* Exits on --help and on misuse. The result lives as long as the process. */
const struct options *options_parse(int argc, char **argv);
