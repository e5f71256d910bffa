/* The pool's pages, which all processes of the COMMAND draw on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shim/ledger.h"

/* NULL unless this process runs under `sftest run`. */
extern struct sf_ledger *ledger;

void pool_attach(char *const *environment);
/* In the child, which owns no page yet. */
void pool_after_fork(void);
/* False in a child that was made without fork()'s handlers, and so has its parent's books. */
bool pool_is_ours(void);

/* Prepares to take `wanted` pages, and returns where to start. False if none can be taken. */
bool pool_begin(size_t wanted, size_t *page);
/* Takes the first run of up to `wanted` free pages at or after *page, going round, that lie side by
 * side in the file. Returns its length, and leaves its start in *page. */
size_t pool_take(size_t *page, size_t wanted);
/* Maps such a run over whatever is at `start`. */
bool pool_map(char *start, size_t page, size_t count);
void pool_give_back(size_t page);
