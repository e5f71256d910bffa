/* Reads hexadecimal addresses, with or without 0x, from text that arrives in pieces. White space
 * separates them, and # starts a comment. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Starts as { 0 }. */
struct sf_address_reader {
    size_t line; /* from 0 */
    char word[48];
    size_t length;
    bool in_comment, after_return;
};

/* `out` has room for `length` / 2 + 1 addresses. A length of 0 ends the text. On SF_INVALID,
 * *count still has those that came before the fault. */
enum sf_status sf_address_reader_feed(struct sf_address_reader *reader, const char *text,
                                      size_t length, uint64_t *out, size_t *count,
                                      struct sf_error *err);
