/* Whole files, in and out. Wrap a call in sf_caller_enter() where the caller named the path. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* Formats a path, refusing one that is too long. */
enum sf_status sf_path(char path[static PATH_MAX], struct sf_error *err, const char *format, ...)
    SF_PRINTF(3, 4);

/* Reads at most `limit` bytes, adding a NUL; a longer file is SF_INVALID and a missing one
 * SF_UNAVAILABLE. `length` may be NULL. The caller frees *data. */
enum sf_status sf_file_read(const char *path, size_t limit, char **data, size_t *length,
                            struct sf_error *err);

/* The trimmed first line of a small file, as in sysfs. Fails as sf_file_read() does. */
enum sf_status sf_file_read_line(const char *path, char *line, size_t size, struct sf_error *err);

/* Writes all of it, or fails and names `name`. */
enum sf_status sf_file_write_all(int fd, const char *name, const void *data, size_t length,
                                 struct sf_error *err);

/* Readers see the old file or the whole new one, whoever else writes and whenever we are killed.
 * The temporary's name starts with ".tmp-". It does not sync: checksums cover a power cut. */
enum sf_status sf_file_replace(const char *path, const void *data, size_t length,
                               struct sf_error *err);

/* mkdir -p */
enum sf_status sf_make_folders(const char *path, struct sf_error *err);

/* A filter for scandir(). */
int sf_file_is_visible(const struct dirent *entry);
