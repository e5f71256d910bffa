/* Gives each thread a CPU of one socket, by the rules of OMP_PLACES and OMP_PROC_BIND. The OpenMP
 * runtime cannot do this for us: it reads only the environment, and knows only this computer. */
#pragma once

#include "base/parse.h"
#include "machine/description.h"

enum sf_binding { SF_BIND_CLOSE, SF_BIND_SPREAD, SF_BIND_PRIMARY };

/* "true" and "false" are both close: nothing is measured unpinned. */
enum sf_status sf_parse_binding(const char *text, enum sf_binding *out, struct sf_error *err);

struct sf_team {
    const char *places; /* NULL is "cores" */
    enum sf_binding binding;
    size_t threads; /* 0: one for each core in the places, and at least one for each place */
    int socket;     /* -1: that of the first CPU listed, or else the one with the most allowed */
};

/* CPUs on other sockets or outside the cpuset drop out of the places. No CPU gets two threads. */
enum sf_status sf_place_team(const struct sf_topology *topology, const struct sf_team *team,
                             struct sf_cpu_list *out, struct sf_error *err);
