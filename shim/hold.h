/* Keeps other threads from storing to memory while it is copied and replaced. They wait, and then
 * store to whatever is mapped there. Both functions need the lock of placed.h. */
#pragma once

#include <stddef.h>

/* The range may be left read-only. Returns what release_stores() takes. */
int hold_stores(char *start, size_t bytes);
void release_stores(int hold);
