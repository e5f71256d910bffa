/* This process's placed memory: ordinary mappings in which pages of the pool stand in, each whole,
 * readable and writable. Whatever such a page cannot do, it is first moved to ordinary memory for.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a request is one that we place, or else count as missed. */
bool placed_is_large(size_t bytes);
void placed_miss(size_t bytes);

/* Moves every page that the range touches to ordinary memory. False if there is none to be had. */
bool placed_move_out(char *start, size_t bytes);
int placed_unmap(char *start, size_t bytes);

/* The functions below need the lock. This fails, taking none, if there are no books to keep. */
bool placed_lock(void);
/* This also fails if nothing in the range is placed. */
bool placed_lock_range(char *start, size_t bytes);
void placed_unlock(void); /* keeps errno */

/* A mapping of `length` bytes for a request of `bytes`, with as many whole pages placed as the pool
 * still has. NULL, with nothing counted, if that is none. */
char *placed_map(size_t length, size_t bytes, size_t alignment, bool zeroed);

/* The first placed stretch within [start, end): false if there is none. */
bool placed_next(char *start, char *end, char **from, char **to);
