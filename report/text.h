/* A growing buffer of output, written out in one piece so that readers see only whole rows. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Starts as { 0 }. Running out of memory is remembered, and reported by sf_text_flush(). */
struct sf_text {
    char *data; /* not NUL-terminated */
    size_t length, capacity;
    bool failed;
};

void sf_text_add(struct sf_text *text, const char *bytes, size_t length);
void sf_text_put(struct sf_text *text, const char *string);
void sf_text_printf(struct sf_text *text, const char *format, ...) SF_PRINTF(2, 3);
/* Right-aligned in `width` columns; several times quicker than printf. */
void sf_text_number(struct sf_text *text, uint64_t value, unsigned width);
/* With control characters and invalid UTF-8 shown as \xNN, so that it cannot steer a terminal. */
void sf_text_visible(struct sf_text *text, const char *string);
/* One CSV field: quoted if need be, and never something that a spreadsheet would evaluate. */
void sf_text_csv(struct sf_text *text, const char *string);
/* On one line, without the newline. */
void sf_text_json(struct sf_text *text, const json_t *value);

/* Writes and empties the buffer. If a file takes only part of it, that part is cut off again. */
enum sf_status sf_text_flush(struct sf_text *text, int fd, const char *name, struct sf_error *err);
void sf_text_free(struct sf_text *text);
