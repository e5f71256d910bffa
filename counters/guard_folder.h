/* The folder of locks and journals. What lies in it makes root write registers, so no link is
 * followed to it or in it, and nothing is read that another user could have put there. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct sf_guard_folder {
    const char *path;
    int fd;
    mode_t mode;
};

/* Creates the last part of the path if need be. It must be ours or root's, and writable by nobody
 * else; only root's may also admit a group, and only if it is sticky. */
enum sf_status sf_guard_folder_open(const char *path, struct sf_guard_folder *out,
                                    struct sf_error *err);

/* Holds a socket until *fd is closed, or the process dies. Shared holders exclude only the others.
 * SF_BUSY names the holder, unless we `wait`. A sharer who may not write to the folder is kept out
 * like any other, but gets no *fd and keeps nobody out. */
enum sf_status sf_guard_folder_lock(const struct sf_guard_folder *folder, int socket, bool shared,
                                    bool wait, int *fd, struct sf_error *err);

/* *text is NULL if there is no such file; otherwise the caller frees it. */
enum sf_status sf_guard_folder_read(const struct sf_guard_folder *folder, const char *name,
                                    size_t limit, char **text, size_t *length,
                                    struct sf_error *err);

/* All of it or nothing, under the lock that covers `name`. */
enum sf_status sf_guard_folder_write(const struct sf_guard_folder *folder, const char *name,
                                     const char *text, struct sf_error *err);
