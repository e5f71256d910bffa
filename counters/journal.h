/* The text of a journal: what one socket's registers held before a run changed them. */
#pragma once

#include "base/error.h"
#include "base/register.h"

enum { SF_JOURNAL_MAX_BYTES = 64 << 20 };

struct sf_saved {
    struct sf_register reg;
    uint64_t mask, value; /* the bits that we change, and what they were */
    uint64_t ours;        /* what we make of them */
};

struct sf_journal {
    char machine[160], boot[40];
    struct sf_saved *saved; /* in the order of the changes; the owner frees it */
    size_t count;
};

/* One JSON object. The caller frees it; NULL if out of memory. */
char *sf_journal_format(const struct sf_journal *journal);

/* Checks the form only. After a failure there is nothing to free. */
enum sf_status sf_journal_parse(const char *text, size_t length, struct sf_journal *out,
                                struct sf_error *err);
