/* Where the results go. It takes whole rows only, and a stalled reader cannot hold up a signal. */
#pragma once

#include "report/text.h"

struct sink {
    int fd;
    const char *name;
    bool regular; /* a file, which never keeps a writer waiting */
    bool broken;
};

/* A NULL path is stdout. A file is made as the caller, and emptied only with `overwrite`. It must
 * not be the one at `dump`, which may be NULL. */
enum sf_status sink_open(struct sink *sink, const char *path, bool overwrite, const char *dump,
                         struct sf_error *err);
/* Writes and empties `text`. */
enum sf_status sink_write(struct sink *sink, struct sf_text *text, struct sf_error *err);
enum sf_status sink_close(struct sink *sink, struct sf_error *err);
