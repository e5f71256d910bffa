/* Sentences on stdout. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* One paragraph, wrapped, with control characters made visible. Later lines are indented. */
void say(const char *format, ...) SF_PRINTF(1, 2);

/* A list's strings with ", " between them, cut short if need be. Returns `text`. */
char *joined(char *text, size_t size, const json_t *list);
