#include "counters/guard_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/system.h"

#define SITE_REMEDY "run as root, or give --guard-dir the folder that your site has set up"

/* A FIFO in a file's place must not block us. */
static int open_in(int folder, const char *name, int flags, mode_t mode)
{
    int fd;
    do
        fd = openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);
    while (sf_descriptors_retry(fd));
    return fd;
}

static const char *user_name(uid_t uid, char text[static 64])
{
    char buffer[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
    if (found)
        snprintf(text, 64, "%s", found->pw_name);
    else
        snprintf(text, 64, "%u", (unsigned)uid);
    return text;
}

static bool ours_or_roots(const struct stat *found)
{
    return found->st_uid == 0 || found->st_uid == geteuid();
}

/* Moves *fd down one step. */
static enum sf_status descend(int *fd, const char *part, bool last, const char *path,
                              struct sf_error *err)
{
    /* Whatever the umask, since other users look at the locks. */
    const bool made = last && mkdirat(*fd, part, 0755) == 0;
    if (last && !made && errno != EEXIST) {
        enum sf_status status = sf_fail_errno(err, "cannot create %s for the locks", path);
        return status == SF_DENIED && err ? sf_fail(err, status, "%s; " SITE_REMEDY, err->message)
                                          : status;
    }
    const int next = open_in(*fd, part, O_DIRECTORY | (last ? O_RDONLY : O_PATH), 0);
    if (next < 0 && (errno == ENOTDIR || errno == ELOOP))
        return sf_fail(err, SF_DENIED, "not trusting %s: '%s' is a link or a file, not a folder",
                       path, part);
    if (next < 0)
        return sf_fail_errno(err, "cannot open %s", path);
    close(*fd);
    *fd = next;
    return made && fchmod(next, 0755) != 0 ? sf_fail_errno(err, "cannot set up %s", path) : SF_OK;
}

static enum sf_status check_folder(struct sf_guard_folder *folder, struct sf_error *err)
{
    struct stat found;
    char name[64];
    if (fstat(folder->fd, &found) != 0)
        return sf_fail_errno(err, "cannot examine %s", folder->path);
    folder->mode = found.st_mode;
    if (!ours_or_roots(&found))
        return sf_fail(err, SF_DENIED, "not trusting %s: it belongs to user %s", folder->path,
                       user_name(found.st_uid, name));
    const bool of_a_site = found.st_uid == 0 && found.st_mode & S_ISVTX;
    if (found.st_mode & (of_a_site ? S_IWOTH : S_IWOTH | S_IWGRP))
        return sf_fail(err, SF_DENIED, "not trusting %s: other users may write to it",
                       folder->path);
    return SF_OK;
}

enum sf_status sf_guard_folder_open(const char *path, struct sf_guard_folder *out,
                                    struct sf_error *err)
{
    char parts[PATH_MAX], *rest;
    if (!path[0])
        return sf_fail(err, SF_INVALID, "the folder for the locks has an empty name");
    SF_TRY(sf_path(parts, err, "%s", path));
    struct sf_guard_folder folder = {
        .path = path, .fd = open_in(AT_FDCWD, path[0] == '/' ? "/" : ".", O_PATH, 0)
    };
    if (folder.fd < 0)
        return sf_fail_errno(err, "cannot open %s", path);

    enum sf_status status = SF_OK;
    for (char *part = strtok_r(parts, "/", &rest), *next; part && status == SF_OK; part = next) {
        next = strtok_r(NULL, "/", &rest);
        status = descend(&folder.fd, part, !next, path, err);
    }
    if (status == SF_OK)
        status = check_folder(&folder, err);
    if (status == SF_OK)
        *out = folder;
    else
        close(folder.fd);
    return status;
}

/* With a second name it could be any file of root's on that file system. */
static enum sf_status check_plain(const struct sf_guard_folder *folder, const char *name, int fd,
                                  struct stat *found, struct sf_error *err)
{
    if (fd < 0 && errno != ELOOP) {
        enum sf_status status = sf_fail_errno(err, "cannot open %s/%s", folder->path, name);
        return status == SF_DENIED && err ? sf_fail(err, status, "%s; " SITE_REMEDY, err->message)
                                          : status;
    }
    if (fd < 0 || fstat(fd, found) != 0 || !S_ISREG(found->st_mode) || found->st_nlink != 1)
        return sf_fail(err, SF_DENIED, "not trusting %s/%s: it is a link or not a plain file",
                       folder->path, name);
    return SF_OK;
}

/* ---- A lock file stays empty. Every lock starts at its first byte, and the lock's length spells
 * out the holder's user and process, so that the name can be neither stale nor half written. ----
 */

enum { PID_BITS = 22 };

static struct flock our_lock(bool shared)
{
    return (struct flock){ .l_type = shared ? F_RDLCK : F_WRLCK,
                           .l_len = (off_t)sf_caller_uid() << PID_BITS | getpid() };
}

static enum sf_status name_holder(off_t length, int socket, struct sf_error *err)
{
    const int pid = (int)(length & ((1 << PID_BITS) - 1));
    char path[32], program[32], user[64];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    sf_system_line("", path, program, sizeof program);
    return sf_fail(err, SF_BUSY, "the counters of socket %d are held by %s (process %d of user %s)",
                   socket, program[0] ? program : "another sfkit run", pid,
                   user_name((uid_t)(length >> PID_BITS), user));
}

static enum sf_status take_lock(int fd, int socket, bool shared, bool wait, struct sf_error *err)
{
    for (;;) {
        struct flock lock = our_lock(shared);
        if (wait)
            SF_TRY(sf_interrupt_check(err));
        if (fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &lock) == 0)
            return SF_OK;
        if (errno == EINTR)
            continue;
        if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_OFD_GETLK, &lock) != 0)
            return sf_fail_errno(err, "cannot lock socket %d", socket);
        if (lock.l_type != F_UNLCK)
            return name_holder(lock.l_len, socket, err);
    }
}

/* From the kernel's public list: the length of the file's write lock, or 0. */
static off_t listed_lock(const struct stat *file)
{
    FILE *list = fopen("/proc/locks", "re");
    char line[256], name[64];
    snprintf(name, sizeof name, " %02x:%02x:%ju 0 ", major(file->st_dev), minor(file->st_dev),
             (uintmax_t)file->st_ino);
    off_t length = 0;
    while (list && length == 0 && fgets(line, sizeof line, list)) {
        const char *at = strstr(line, name);
        if (at && strstr(line, " WRITE "))
            length = strtoll(at + strlen(name), NULL, 10) + 1;
    }
    if (list)
        fclose(list);
    return length;
}

/* For those who may not open the lock file. */
static enum sf_status heed_lock(const struct sf_guard_folder *folder, const char *name, int socket,
                                bool wait, struct sf_error *err)
{
    enum { POLL_US = 50000 };
    struct stat file;
    if (fstatat(folder->fd, name, &file, AT_SYMLINK_NOFOLLOW) != 0)
        return SF_OK;
    for (off_t length; (length = listed_lock(&file)) != 0; usleep(POLL_US)) {
        if (!wait)
            return name_holder(length, socket, err);
        SF_TRY(sf_interrupt_check(err));
    }
    return SF_OK;
}

/* Only for those who may write to the folder: reading a file is enough to keep it locked. */
static int open_lock(const struct sf_guard_folder *folder, const char *name)
{
    const mode_t mode = folder->mode & S_IWGRP ? 0660 : 0600;
    const int fd = open_in(folder->fd, name, O_RDWR | O_CREAT | O_EXCL, mode);
    if (fd >= 0) {
        fchmod(fd, mode);
        return fd;
    }
    return errno == EEXIST ? open_in(folder->fd, name, O_RDWR, 0) : -1;
}

enum sf_status sf_guard_folder_lock(const struct sf_guard_folder *folder, int socket, bool shared,
                                    bool wait, int *fd, struct sf_error *err)
{
    char name[32];
    struct stat found;
    snprintf(name, sizeof name, "socket%d.lock", socket);
    const int lock = open_lock(folder, name);
    if (lock < 0 && shared)
        return heed_lock(folder, name, socket, wait, err);
    enum sf_status status = check_plain(folder, name, lock, &found, err);
    if (status == SF_OK)
        status = take_lock(lock, socket, shared, wait, err);
    if (status == SF_OK)
        *fd = lock;
    else if (lock >= 0)
        close(lock);
    return status;
}

static enum sf_status read_trusted(const struct sf_guard_folder *folder, const char *name, int fd,
                                   size_t limit, char **text, size_t *length, struct sf_error *err)
{
    struct stat found;
    char user[64];
    SF_TRY(check_plain(folder, name, fd, &found, err));
    if (!ours_or_roots(&found))
        return sf_fail(err, SF_DENIED,
                       "not trusting %s/%s: user %s left it, and can undo it with 'sfinfo restore'",
                       folder->path, name, user_name(found.st_uid, user));
    if (found.st_mode & (S_IWGRP | S_IWOTH))
        return sf_fail(err, SF_DENIED, "not trusting %s/%s: other users may write to it",
                       folder->path, name);
    if ((size_t)found.st_size > limit)
        return sf_fail(err, SF_INVALID, "%s/%s is longer than %zu bytes", folder->path, name,
                       limit);

    char *data = malloc(found.st_size + 1);
    if (!data)
        return sf_fail_memory(err);
    const ssize_t got = read(fd, data, found.st_size);
    if (got < 0) {
        free(data);
        return sf_fail_errno(err, "cannot read %s/%s", folder->path, name);
    }
    *text = data;
    *length = got;
    return SF_OK;
}

enum sf_status sf_guard_folder_read(const struct sf_guard_folder *folder, const char *name,
                                    size_t limit, char **text, size_t *length, struct sf_error *err)
{
    *text = NULL;
    const int fd = open_in(folder->fd, name, O_RDONLY, 0);
    if (fd < 0 && errno == ENOENT)
        return SF_OK;
    enum sf_status status = read_trusted(folder, name, fd, limit, text, length, err);
    if (fd >= 0)
        close(fd);
    return status;
}

/* No sync: a kill leaves the page cache, and a power cut resets the registers. */
enum sf_status sf_guard_folder_write(const struct sf_guard_folder *folder, const char *name,
                                     const char *text, struct sf_error *err)
{
    char path[PATH_MAX], temporary[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/%s", folder->path, name));
    SF_TRY(sf_path(temporary, err, ".%s.%u", name, (unsigned)geteuid()));
    unlinkat(folder->fd, temporary, 0); /* of a run that was killed just here */
    const int fd = open_in(folder->fd, temporary, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (fd < 0)
        return sf_fail_errno(err, "cannot create %s", path);

    enum sf_status status = sf_file_write_all(fd, path, text, strlen(text), err);
    if ((close(fd) != 0 ||
         (status == SF_OK && renameat(folder->fd, temporary, folder->fd, name))) &&
        status == SF_OK)
        status = sf_fail_errno(err, "cannot write %s", path);
    if (status != SF_OK)
        unlinkat(folder->fd, temporary, 0);
    return status;
}
