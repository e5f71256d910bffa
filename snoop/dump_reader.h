/* Reads a dump (docs/formats.md) sample by sample. Every fault is SF_INVALID and names the line. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "counters/events.h"
#include "report/text.h"

struct sf_dump_column {
    enum sf_role role;
    int socket, box; /* -1 for none */
    unsigned width;
    bool unconfirmed;
};

/* What one column counted between the last two samples. */
struct sf_dump_delta {
    bool counted;
    uint64_t count;
};

struct sf_dump_reader {
    const char *name; /* for messages */
    size_t line_number;
    json_t *header;
    struct sf_dump_column *columns;
    size_t column_count;

    json_t *sample; /* the current one, less its values; NULL at the end of the file */
    struct sf_dump_delta *deltas;

    /* Private. */
    FILE *file;
    struct sf_text line;
    struct sf_dump_value *earlier, *later;
};

/* Reads the header. `file` stays the caller's. Close the reader even after a failure. */
enum sf_status sf_dump_reader_open(struct sf_dump_reader *reader, FILE *file, const char *name,
                                   struct sf_error *err);
/* A last line that was cut short, as by a copy during the run, counts as the end. */
enum sf_status sf_dump_reader_next(struct sf_dump_reader *reader, struct sf_error *err);
void sf_dump_reader_close(struct sf_dump_reader *reader);

/* Blames the current line. */
#define sf_dump_fault(reader, err, format, ...)                                                    \
    sf_fail(err, SF_INVALID, "%s, line %zu: " format, (reader)->name, (reader)->line_number,       \
            ##__VA_ARGS__)

/* A member that must be a whole number from `min` to `max`. */
enum sf_status sf_dump_integer(const struct sf_dump_reader *reader, const json_t *object,
                               const char *key, uint64_t min, uint64_t max, uint64_t *out,
                               struct sf_error *err);
