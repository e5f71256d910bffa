/* What an event list may borrow from cpustat: picN=, attributes, and user mode by default. */
#pragma once

#include "counters/catalog.h"
#include "counters/event_spec.h"

enum { SF_MAX_ATTRIBUTES = 64, SF_EVERY_COUNTER = -1 };

/* sys, nouser1, umask0=3 */
struct sf_attribute {
    char name[16];
    int counter;
    uint64_t value;
};

/* Starts as { 0 }. */
struct sf_cpustat {
    bool used;
    int counters[SF_MAX_SET_EVENTS]; /* the N of each event's picN=, or SF_EVERY_COUNTER */
    struct sf_attribute attributes[SF_MAX_ATTRIBUTES];
    size_t attribute_count;
};

/* Takes cpustat's part of an item. *item becomes the event that is left, or NULL for none. */
enum sf_status sf_cpustat_take(struct sf_cpustat *cpustat, char **item, int *counter,
                               struct sf_error *err);
/* Once the list is read: applies the attributes, and settles every event's modes. */
enum sf_status sf_cpustat_apply(const struct sf_cpustat *cpustat, enum sf_generation generation,
                                struct sf_event_set *set, struct sf_error *err);
