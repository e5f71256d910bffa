/* Finds the slice of every line of a 2 MiB page by measuring. It knows nothing of files. */
#pragma once

#include "counters/platform.h"
#include "mapping/hash.h"

enum sf_origin {
    SF_ORIGIN_MEASURED,   /* every line was measured */
    SF_ORIGIN_IDENTIFIED, /* derived from a measured page */
    SF_ORIGIN_IMPORTED,
};

enum sf_rigour {
    SF_RIGOUR_STRUCTURE,  /* 0.1% wrong lines cannot pass */
    SF_RIGOUR_EVERY_LINE, /* one wrong line cannot pass */
};

/* The 2 MiB at `offset` in a row of slots that has physical addresses. */
struct sf_page {
    const struct sf_pages *pages;
    uint64_t offset;
};

struct sf_mapper;

/* Pins the calling thread to a CPU of the node, takes its socket's counters and stops that core's
 * prefetchers if it may. It calibrates on the first page that it is given. Pages must come from
 * that node. `exhaustive` uses the classic method for everything. */
enum sf_status sf_mapper_open(struct sf_platform *platform, int node, bool exhaustive,
                              struct sf_mapper **out, struct sf_error *err);
/* Fails if a register could not be put back. Takes NULL. */
enum sf_status sf_mapper_close(struct sf_mapper *mapper, struct sf_error *err);

/* The fewer pages a run has, the more of each it can afford to sample. */
void sf_mapper_expect(struct sf_mapper *mapper, size_t pages);

/* The calls below also make sure that the page did not move and that nobody touched the counters
 * (SF_DISTURBED), and stop on a signal. SF_INCONCLUSIVE: it could not tell, for this page. */

/* Fills in `map`, using what `hash` knows and adding to it what this page proves. The first page
 * that each family predicts is checked whole, so a stored hash is never taken on trust.
 * SF_MISMATCH: nothing derived from that hash can be trusted. Start again with an empty one, marked
 * as refuted unless the mapper has just turned wary. */
enum sf_status sf_mapper_map(struct sf_mapper *mapper, struct sf_page page, struct sf_hash *hash,
                             uint8_t map[SF_HUGE_LINES], enum sf_origin *origin,
                             struct sf_error *err);
/* The same by the default method, even if the mapper is exhaustive. */
enum sf_status sf_mapper_probe(struct sf_mapper *mapper, struct sf_page page, struct sf_hash *hash,
                               uint8_t map[SF_HUGE_LINES], enum sf_origin *origin,
                               struct sf_error *err);

/* SF_OK if the machine agrees with `map`; SF_MISMATCH, naming a line, if it does not. */
enum sf_status sf_mapper_check(struct sf_mapper *mapper, struct sf_page page,
                               const uint8_t map[SF_HUGE_LINES], enum sf_rigour rigour,
                               struct sf_error *err);

struct sf_mapper_facts {
    double gain;             /* lookups counted for one access; NaN before calibration */
    double background_per_s; /* over the whole socket; likewise */
    double margin; /* least lead of a line's slice over the next, as a share; NaN if none */
    bool prefetchers_off;
    bool fell_back; /* small weights never counted cleanly, so the classic method took over */
    bool wary;      /* it has met two maps that are nearly alike, and now checks every line */
};

struct sf_mapper_facts sf_mapper_facts(const struct sf_mapper *mapper);
