/* Where the map store is when nobody names it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

enum { SF_MAX_LOCATIONS = 3 };

struct sf_location {
    char path[PATH_MAX];
    bool system; /* root's own folder; every other is read and written as the caller */
};

/* `dir`, else $SFKIT_DIR, else a writable checkout's maps/, else the node's or the user's own. */
enum sf_status sf_location_to_write(const char *dir, struct sf_location *out, struct sf_error *err);
/* The places to try in turn: one if it was named, else all of the defaults. */
enum sf_status sf_locations_to_read(const char *dir, struct sf_location out[SF_MAX_LOCATIONS],
                                    size_t *count, struct sf_error *err);

/* Files are opened between these two. */
void sf_location_enter(const struct sf_location *location);
void sf_location_leave(const struct sf_location *location);
