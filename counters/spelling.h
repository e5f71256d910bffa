/* Event names as people type them: in any letter case and locale, and sometimes misspelt. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { SF_NAME_BYTES = 96, SF_SUGGESTIONS = 4 };

/* Ignoring letter case; ':' (libpfm's spelling) equals '.', and '-' equals '_'. */
bool sf_name_equal(const char *a, const char *b);
/* What follows `prefix` in `name`, compared likewise; NULL if it does not start so. */
const char *sf_name_after(const char *name, const char *prefix);
bool sf_name_contains(const char *name, const char *part);
/* Copies the next word of a list separated by spaces, and steps over it. False at the end. */
bool sf_name_next(const char **list, char name[static SF_NAME_BYTES]);
/* Short enough, and only of ASCII's visible characters. */
bool sf_name_printable(const char *name);

/* The names most like `wanted` among those offered. Starts as { .wanted = text }. */
struct sf_nearest {
    const char *wanted;
    size_t count;
    struct sf_suggestion {
        char name[SF_NAME_BYTES];
        size_t distance;
    } best[SF_SUGGESTIONS];
};

void sf_nearest_offer(struct sf_nearest *nearest, const char *name);
/* SF_INVALID: "unknown WHAT 'x'; did you mean a, b or c?" With none, it points to `lister`. */
enum sf_status sf_nearest_fail(const struct sf_nearest *nearest, const char *what,
                               const char *lister, struct sf_error *err);
