/* A catalog's presets and events, for people and for scripts. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "counters/events.h"

/* A new object with `presets` and `events`. `word`, unless NULL, keeps those that mention it. With
 * `all` it also has the events that cannot be counted here, each with the reason. */
enum sf_status sf_listing_make(const struct sf_catalog *catalog, const char *word, bool all,
                               json_t **out, struct sf_error *err);

/* Prints it as two tables, and releases it. */
enum sf_status sf_listing_print(json_t *listing, FILE *out, struct sf_error *err);
