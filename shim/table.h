/* Numbers by address, in memory that does not come from malloc(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct entry {
    char *start;
    size_t value;
};

/* Starts as { 0 }. */
struct table {
    struct entry *entries; /* ascending */
    size_t count, capacity;
};

/* The index of the first entry at or above `address`; `count` if there is none. */
size_t table_find(const struct table *table, const void *address);

/* After this has succeeded, so many insertions cannot fail. */
bool table_reserve(struct table *table, size_t more);
/* Opens a gap for `count` entries that start at `address`, and returns it. */
struct entry *table_insert(struct table *table, const void *address, size_t count);
void table_remove(struct table *table, size_t first, size_t count);
