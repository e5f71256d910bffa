/* Arranges a session's columns as rows, and sums them. It outlives the session, not the sets. */
#pragma once

#include "counters/derived.h"
#include "counters/event_spec.h"
#include "tools/sfstat/ledger.h"

/* What a row is about. Each has events, and so titles, of its own. */
enum place { PLACE_CPU, PLACE_TASK, PLACE_CHA, PLACE_IMC, PLACE_SOCKET };
enum level { LEVEL_BOX, LEVEL_SOCKET, LEVEL_MACHINE };

const char *place_name(enum place place);

struct view_shape {
    enum level cpus, uncore;
    bool grand_totals; /* a row for the whole machine after several for its parts */
};

struct row {
    int socket, box; /* -1 where it is a sum over them */
    const struct cell *cells;
    size_t cell_count;
};

/* The rows of one set that have the same events. */
struct block {
    size_t set;
    enum place place;
    const struct sf_event *events[SF_MAX_SET_EVENTS]; /* in the order that they were named */
    bool in_joules[SF_MAX_SET_EVENTS];
    size_t event_count;
    enum sf_figure figures[SF_FIGURE_COUNT];
    size_t figure_count;
    const struct row *rows;
    size_t row_count;
};

struct view {
    struct block *blocks;
    size_t block_count;
    struct row *rows;
    struct cell *cells;
};

enum sf_status view_open(struct view *view, const struct sf_counters *counters,
                         const struct sf_event_set *sets, struct view_shape shape,
                         struct sf_error *err);
void view_close(struct view *view);

/* One row's numbers. */
struct sums {
    uint64_t ns;     /* how long its counters were counting, on average; 0 if never */
    uint64_t tsc;    /* the same in TSC cycles, added up over its CPUs or boxes */
    uint64_t end_ns; /* its last read */
    unsigned flags;
    double figures[SF_FIGURE_COUNT]; /* in the block's order; NaN if a count is suspect */
    struct sum {
        bool counted;
        uint64_t count;
        double joules;
        unsigned flags;
    } events[SF_MAX_SET_EVENTS];
};

void view_sum(const struct block *block, const struct row *row, const struct amount *amounts,
              struct sums *out);
