#include "tools/sfstat/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/interrupt.h"

enum { PATIENCE_MS = 500 };

static bool is_file(const struct stat *file, const char *path)
{
    struct stat other;
    sf_caller_enter();
    const bool exists = stat(path, &other) == 0;
    sf_caller_leave();
    return exists && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

enum sf_status sink_open(struct sink *sink, const char *path, bool overwrite, const char *dump,
                         struct sf_error *err)
{
    *sink = (struct sink){ .fd = STDOUT_FILENO, .name = path ? path : "the output" };
    if (path) {
        sf_caller_enter();
        sink->fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        int cause = errno;
        sf_caller_leave();
        if (sink->fd < 0)
            return sf_fail(err, SF_INVALID, "cannot create %s: %s", path, strerror(cause));
    }
    struct stat found;
    if (fstat(sink->fd, &found) != 0)
        return sf_fail_errno(err, "cannot write %s", sink->name);
    sink->regular = S_ISREG(found.st_mode);
    if (dump && !S_ISCHR(found.st_mode) && is_file(&found, dump))
        return sf_fail(err, SF_INVALID, "the results and the dump need a file each");
    if (!path || !sink->regular || found.st_size == 0)
        return SF_OK;
    if (!overwrite)
        return sf_fail(err, SF_INVALID, "%s already has data; name another file or use --overwrite",
                       path);
    return ftruncate(sink->fd, 0) == 0 ? SF_OK : sf_fail_errno(err, "cannot overwrite %s", path);
}

/* A signal may go to any of our threads, so the one that writes must not block for good. */
static enum sf_status await_room(const struct sink *sink, struct sf_error *err)
{
    struct pollfd wanted = { .fd = sink->fd, .events = POLLOUT };
    for (int ready; (ready = poll(&wanted, 1, PATIENCE_MS)) <= 0;) {
        if (ready == 0)
            SF_TRY(sf_interrupt_check(err));
        else if (errno != EINTR)
            return sf_fail_errno(err, "cannot write %s", sink->name);
    }
    return SF_OK;
}

/* A pipe with any room takes up to PIPE_BUF bytes at once, or not at all. */
static enum sf_status write_in_pieces(const struct sink *sink, const char *data, size_t left,
                                      struct sf_error *err)
{
    for (size_t piece; left > 0; data += piece, left -= piece) {
        piece = MIN(left, PIPE_BUF);
        const char *row_end = memrchr(data, '\n', piece);
        if (row_end)
            piece = row_end + 1 - data;
        SF_TRY(await_room(sink, err));
        SF_TRY(sf_file_write_all(sink->fd, sink->name, data, piece, err));
    }
    return SF_OK;
}

enum sf_status sink_write(struct sink *sink, struct sf_text *text, struct sf_error *err)
{
    enum sf_status status = sink->regular || text->failed
                                ? sf_text_flush(text, sink->fd, sink->name, err)
                                : write_in_pieces(sink, text->data, text->length, err);
    text->length = 0;
    sink->broken |= status != SF_OK;
    return status;
}

enum sf_status sink_close(struct sink *sink, struct sf_error *err)
{
    if (sink->fd > STDERR_FILENO && close(sink->fd) != 0)
        return sf_fail_errno(err, "cannot write %s", sink->name);
    return SF_OK;
}
