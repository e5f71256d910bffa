/* The trials in a dump of sftest, or the runs of a COMMAND in one of sfstat. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/table_pair.h"
#include "snoop/conflicts.h"
#include "snoop/figures.h"

/* NaN is "not recorded". For a COMMAND that goes for the passes, and for all that is per line. */
struct sf_run {
    uint64_t index;
    bool picked;
    bool failed; /* a thread or a page moved, or the COMMAND did not exit with 0 */
    /* Evictions are those of every socket, scaled up to the whole run if event sets took turns. */
    struct sf_figures figures;
    double passes;

    int socket;            /* the threads', or else the one that holds most of the pages */
    struct sf_array array; /* the memory on that socket; its pages are NULL if none is recorded */
    double *cha_evictions; /* that socket's, as counted */
    size_t cha_count;
};

struct sf_recording {
    json_t *header;
    bool simulated;
    bool of_command;  /* whose working set is unknown: it may not use all of its pages at once */
    bool complete;    /* it was neither interrupted nor cut short */
    bool unconfirmed; /* no source confirms the event that counted the evictions */
    enum sf_generation generation;
    uint64_t bytes_per_thread, l2_bytes; /* 0 if unknown */
    struct sf_run *runs;
    size_t run_count;
};

/* SF_INVALID for anything but a sound dump with at least one trial. Free it in either case. */
enum sf_status sf_recording_read(FILE *file, const char *name, struct sf_recording *out,
                                 struct sf_error *err);
void sf_recording_free(struct sf_recording *recording);
