/* Every event that has a name on one machine. */
#pragma once

#include <jansson.h>

#include "counters/events.h"

#define SF_EVENT_LISTER "sfinfo events"

struct sf_catalog_entry {
    struct sf_event event;
    const char *aliases; /* separated by spaces */
    const char *description;
    const char *source;     /* "built-in", "perf" or "perfmon" */
    const char *obstacle;   /* why we cannot program it; NULL if we can */
    unsigned needs_filters; /* a bit for each filter whose value the user has to give */
};

struct sf_catalog {
    const struct sf_platform *platform;
    struct sf_catalog_entry *entries; /* the first of a name wins */
    size_t count;
    json_t *documents; /* the perfmon files, which own their entries' strings */
};

enum sf_status sf_catalog_add(struct sf_catalog *catalog, const struct sf_catalog_entry *entry,
                              struct sf_error *err);

enum { SF_MAX_PARTS = 2 };

/* What a name stands for: one event, or several that add up to it. */
struct sf_catalog_match {
    struct sf_catalog_entry parts[SF_MAX_PARTS];
    size_t count;
};

/* SF_INVALID, with the nearest names, if no machine has it. Otherwise a failure says why this one
 * cannot count it, without repeating the name. */
enum sf_status sf_catalog_find(const struct sf_catalog *catalog, const char *name,
                               struct sf_catalog_match *out, struct sf_error *err);

/* SF_OK if this machine can count the entry; otherwise why not. */
enum sf_status sf_catalog_check(const struct sf_catalog *catalog,
                                const struct sf_catalog_entry *entry, struct sf_error *err);

/* Visits each name that this machine can count, the kernel's PMUs' last. With `all`, also those of
 * its generation that it cannot, as in a virtual machine. */
typedef void sf_catalog_visitor(void *context, const struct sf_catalog_entry *entry);
enum sf_status sf_catalog_walk(const struct sf_catalog *catalog, bool all,
                               sf_catalog_visitor *visit, void *context, struct sf_error *err);
