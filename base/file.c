#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/parse.h"

enum sf_status sf_path(char path[static PATH_MAX], struct sf_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return sf_fail(err, SF_INVALID, "the path %.80s... is too long", path);
    return SF_OK;
}

static enum sf_status open_to_read(const char *path, FILE **file, struct sf_error *err)
{
    *file = fopen(path, "re");
    if (!*file && (errno == ENOENT || errno == ENOTDIR))
        return sf_fail(err, SF_UNAVAILABLE, "%s does not exist", path);
    return *file ? SF_OK : sf_fail_errno(err, "cannot open %s", path);
}

enum sf_status sf_file_read(const char *path, size_t limit, char **data, size_t *length,
                            struct sf_error *err)
{
    FILE *file;
    SF_TRY(open_to_read(path, &file, err));

    /* Pipes and the files of /proc do not know their size, so the buffer grows. */
    char *buffer = NULL;
    size_t used = 0, capacity = 0;
    enum sf_status status = SF_OK;
    while (status == SF_OK && used == capacity) {
        capacity = capacity ? 2 * capacity : 64 << 10;
        char *grown = realloc(buffer, capacity + 1);
        if (!grown) {
            status = sf_fail_memory(err);
            break;
        }
        buffer = grown;
        used += fread(buffer + used, 1, capacity - used, file);
        buffer[used] = '\0';
        if (ferror(file))
            status = sf_fail_errno(err, "cannot read %s", path);
        else if (used > limit)
            status = sf_fail(err, SF_INVALID, "%s is longer than the limit of %s", path,
                             sf_format_size((char[24]){ 0 }, limit));
    }
    fclose(file);
    if (status != SF_OK) {
        free(buffer);
        return status;
    }
    *data = buffer;
    if (length)
        *length = used;
    return SF_OK;
}

enum sf_status sf_file_read_line(const char *path, char *line, size_t size, struct sf_error *err)
{
    FILE *file;
    SF_TRY(open_to_read(path, &file, err));
    if (!fgets(line, (int)size, file))
        line[0] = '\0';
    enum sf_status status = ferror(file) ? sf_fail_errno(err, "cannot read %s", path) : SF_OK;
    fclose(file);
    const char *trimmed = sf_trim(line);
    memmove(line, trimmed, strlen(trimmed) + 1);
    return status;
}

enum sf_status sf_file_write_all(int fd, const char *name, const void *data, size_t length,
                                 struct sf_error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)data + done, length - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EINTR) {
            SF_TRY(sf_interrupt_check(err)); /* a stalled pipe must not hold up the restore */
        } else {
            return sf_fail(err, SF_IO, "cannot write %s: %s", name, strerror(errno));
        }
    }
    return SF_OK;
}

enum sf_status sf_file_replace(const char *path, const void *data, size_t length,
                               struct sf_error *err)
{
    /* Random, as process ids repeat among the nodes that share a file system. */
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return sf_fail_errno(err, "cannot name a temporary file");
    const char *slash = strrchr(path, '/');
    char temporary[PATH_MAX];
    SF_TRY(sf_path(temporary, err, "%.*s.tmp-%016" PRIx64, slash ? (int)(slash + 1 - path) : 0,
                   path, unique));

    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return sf_fail_errno(err, "cannot create %s", path);
    enum sf_status status = sf_file_write_all(fd, path, data, length, err);
    if (close(fd) != 0 && status == SF_OK)
        status = sf_fail_errno(err, "cannot write %s", path);
    if (status == SF_OK && rename(temporary, path) != 0)
        status = sf_fail_errno(err, "cannot replace %s", path);
    if (status != SF_OK)
        unlink(temporary);
    return status;
}

enum sf_status sf_make_folders(const char *path, struct sf_error *err)
{
    char part[PATH_MAX];
    SF_TRY(sf_path(part, err, "%s/", path));
    for (char *slash = part; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat found;
        if (mkdir(part, 0777) != 0) {
            int cause = errno == EEXIST ? ENOTDIR : errno;
            if (stat(part, &found) != 0 || !S_ISDIR(found.st_mode)) {
                errno = cause;
                return sf_fail_errno(err, "cannot create the folder %s", part);
            }
        }
        *slash = '/';
    }
    return SF_OK;
}

int sf_file_is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}
