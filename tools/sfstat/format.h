/* The three forms of the results: a table in cpustat's manner, CSV and JSON Lines. */
#pragma once

#include "report/text.h"
#include "tools/sfstat/selection.h"
#include "tools/sfstat/view.h"

/* A tick, a run or the total, ready to print. */
struct statement {
    enum span span;
    const struct view *view;
    const struct amount *amounts;
    size_t set;          /* for a tick: the one whose turn it was */
    uint64_t run;        /* of the COMMAND; not for the total */
    uint64_t origin_ns;  /* the machine's clock at time 0 */
    uint64_t time_ns;    /* since then */
    uint64_t enabled_ns; /* how long the span was, for all sets together */
    json_t *details;     /* more members for JSON; may be NULL */
};

struct printer {
    const struct options *options;
    const struct selection *selection;
    const struct sf_platform *platform;
    struct sf_text text;
    bool has_begun;
    size_t titled_set; /* the block whose titles the table showed last */
    enum place titled_place;
};

/* Each appends whole lines to printer->text. */
typedef void format_fn(struct printer *printer, const struct statement *statement);
format_fn format_table, format_csv, format_json;

/* What the three share. */
const char *span_name(enum span span);
bool statement_has(const struct statement *statement, const struct block *block);
uint64_t statement_time(const struct statement *statement, const struct sums *sums);
/* Right-aligned, with 1 to 9 decimals. */
void format_seconds(struct sf_text *text, uint64_t ns, unsigned width, unsigned decimals);
/* The time of day, for -T. */
char *format_stamp(char text[static 64], char style, bool for_people);
void format_flags(struct sf_text *text, unsigned flags, const char *separator);
