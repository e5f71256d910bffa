/* A list of strings that it owns. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Starts as { 0 }. */
struct sf_strings {
    char **items;
    size_t count;
};

/* False, with nothing changed, if out of memory. */
bool sf_strings_add(struct sf_strings *list, const char *format, ...) SF_PRINTF(2, 3);
void sf_strings_free(struct sf_strings *list);

/* Adds an item to a list for people, as in "a, b, c". It is cut short where `size` ends. */
void sf_append_item(char *text, size_t size, const char *format, ...) SF_PRINTF(3, 4);
