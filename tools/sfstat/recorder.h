/* What becomes of each reading: a line of the dump, counts in the ledger, and printed rows. */
#pragma once

#include "report/dump.h"
#include "tools/sfstat/format.h"
#include "tools/sfstat/sink.h"

struct recorder {
    struct printer printer;
    format_fn *format;
    struct sink sink;
    struct sf_dump *dump; /* NULL without -o */
    bool dump_has_header, dump_has_end;

    const struct sf_counters *counters; /* the current run's */
    size_t reader_count;
    struct ledger ledger;
    struct view ticks, totals;
    bool *present; /* for each column, in the dump's current line */

    uint64_t runs; /* that have begun */
    bool run_is_open;
    uint64_t origin_ns, run_start_ns, latest_ns, enabled_ns;
};

/* What only the caller knows about a reading. */
struct occasion {
    const char *end; /* the dump's word, if nothing will follow */
    json_t *trial;   /* borrowed; if it is the last of a COMMAND's run */
};

/* Opens the dump, so that a bad path fails before any register is touched. Even after a failure,
 * recorder_close() follows. */
enum sf_status recorder_open(struct recorder *recorder, const struct sf_platform *platform,
                             const struct selection *selection, const struct options *options,
                             struct sf_error *err);
/* Each run of a COMMAND has a session of its own, with the same columns. */
enum sf_status recorder_begin_run(struct recorder *recorder, const struct sf_counters *counters,
                                  struct sf_error *err);
enum sf_status recorder_take(struct recorder *recorder, const struct reading *reading,
                             struct occasion occasion, struct sf_error *err);
/* Prints the total of whatever was counted, and gives the dump `end` unless it has one. */
enum sf_status recorder_close(struct recorder *recorder, const char *end, struct sf_error *err);
