/* Writes dumps (docs/formats.md): a header line, then one whole line for each sample. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

enum { SF_DUMP_VERSION = 1 };

struct sf_dump_options {
    const char *path; /* %h is the host, %j the batch job and %% a percent sign */
    bool overwrite;
    const char *kind;     /* "sftest", "sfstat" or "probe" */
    char *const *command; /* ending with NULL; may be NULL */
    json_t *tags;         /* borrowed; may be NULL */
};

struct sf_dump_sample {
    uint64_t ns, tsc;
    bool opens;      /* it starts a span, so nothing is counted between the last sample and it */
    const char *end; /* on the last sample: "complete", "interrupted" or "failed" */
    json_t *extra;   /* borrowed; its members join the sample; may be NULL */
    const uint64_t *read_ns; /* when each reader was read */
    size_t reader_count;
    const uint64_t *values; /* raw, one for each column; NULL if none was read */
    const bool *present;    /* which of them were read; NULL for all */
    size_t value_count;
};

struct sf_dump;

/* Creates the file as the caller, so that a bad path fails before any work is done. */
enum sf_status sf_dump_open(const struct sf_dump_options *options, struct sf_dump **out,
                            struct sf_error *err);
/* Adds the format's own members to `header`, writes it and releases it. */
enum sf_status sf_dump_header(struct sf_dump *dump, json_t *header, struct sf_error *err);
enum sf_status sf_dump_sample(struct sf_dump *dump, const struct sf_dump_sample *sample,
                              struct sf_error *err);
const char *sf_dump_path(const struct sf_dump *dump);
/* Without a header, it leaves the path as it found it. Takes NULL. */
enum sf_status sf_dump_close(struct sf_dump *dump, struct sf_error *err);
