/* A progress bar on stderr, drawn only on a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sf_progress {
    const char *label;
    size_t total;
    bool shown;
    uint64_t drawn_ns;
};

struct sf_progress sf_progress_start(const char *label, size_t total);
void sf_progress_update(struct sf_progress *progress, size_t done);
/* Clears the line. A later update draws it again. */
void sf_progress_clear(struct sf_progress *progress);
