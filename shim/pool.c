#include "shim/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "shim/raw.h"

struct sf_ledger *ledger;
static pid_t self;
static bool may_take; /* from another pid namespace, living owners would look dead */

static bool is_file(const struct stat *status, struct sf_shared_file file)
{
    return status->st_dev == file.device && status->st_ino == file.inode;
}

static bool is_open(struct sf_shared_file file)
{
    struct stat status;
    return fstat((int)file.fd, &status) == 0 && is_file(&status, file);
}

/* Launchers such as mpirun and Python close their children's descriptors, but keep their own. */
static bool inherit(struct sf_shared_file file)
{
    if (is_open(file))
        return true;
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getppid(), (int)file.fd);
    if (stat(path, &status) != 0 || !is_file(&status, file))
        return false;
    int opened = open(path, O_RDWR);
    if (opened >= 0 && opened != (int)file.fd) {
        int renumbered = fcntl(opened, F_DUPFD, (int)file.fd);
        close(opened);
        if (renumbered >= 0 && renumbered != (int)file.fd)
            close(renumbered);
    }
    return is_open(file);
}

static bool find_ledger(char *const *environment, struct sf_shared_file *file)
{
    for (; environment && *environment; environment++)
        if (sf_ledger_parse(*environment, file))
            return true;
    return false;
}

void pool_attach(char *const *environment)
{
    struct sf_shared_file file;
    struct stat status;
    if (!find_ledger(environment, &file) || !inherit(file) || fstat((int)file.fd, &status) != 0)
        return;
    void *shared = raw_mmap(NULL, (size_t)status.st_size, READ_WRITE, MAP_SHARED, (int)file.fd, 0);
    if (shared == MAP_FAILED)
        return;
    ledger = shared;
    ledger->programs++;
    inherit(ledger->pool);
    pool_after_fork();
}

static void free_if_owned(size_t page, int32_t owner)
{
    atomic_compare_exchange_strong(&ledger->pages[page].owner, &owner, 0);
}

/* Pages under our pid are those of the program that exec() replaced, or of a dead namesake. */
void pool_after_fork(void)
{
    self = getpid();
    may_take = sf_own_pid_namespace() == ledger->pid_namespace;
    for (size_t page = 0; may_take && page < ledger->page_count; page++)
        if (ledger->pages[page].owner == self)
            free_if_owned(page, self);
}

bool pool_is_ours(void)
{
    return ledger && getpid() == self;
}

static void free_pages_of_the_dead(void)
{
    int32_t asked = 0;
    bool dead = false;
    for (size_t page = 0; page < ledger->page_count; page++) {
        int32_t owner = ledger->pages[page].owner;
        if (owner == 0 || owner == self)
            continue;
        if (owner != asked)
            dead = kill(asked = owner, 0) != 0 && errno == ESRCH;
        if (dead)
            free_if_owned(page, owner);
    }
}

/* Only the pages of one window are known to suit each other, so a request that would straddle two
 * starts with the second. */
static size_t first_fit(size_t wanted)
{
    size_t window = ledger->window_pages, start = 0;
    for (size_t page = 0; page < ledger->page_count; page++) {
        if (page % window == 0 && start % window != 0)
            start = page;
        if (ledger->pages[page].owner != 0)
            start = page + 1;
        else if (page + 1 - start == wanted)
            return start;
    }
    return 0;
}

bool pool_begin(size_t wanted, size_t *page)
{
    if (!may_take || !is_open(ledger->pool))
        return false;
    free_pages_of_the_dead();
    *page = first_fit(wanted);
    return true;
}

static bool take(size_t page)
{
    int32_t nobody = 0;
    _Atomic int32_t *owner = &ledger->pages[page].owner;
    return *owner == nobody && atomic_compare_exchange_strong(owner, &nobody, self);
}

static bool follows_in_file(size_t page)
{
    return page < ledger->page_count &&
           ledger->pages[page].file_offset ==
               ledger->pages[page - 1].file_offset + ledger->page_bytes;
}

size_t pool_take(size_t *page, size_t wanted)
{
    for (size_t tried = 0; tried < ledger->page_count; tried++, ++*page) {
        *page %= ledger->page_count;
        if (!take(*page))
            continue;
        size_t count = 1;
        while (count < wanted && follows_in_file(*page + count) && take(*page + count))
            count++;
        return count;
    }
    return 0;
}

/* The mapping is shared, so a child must never inherit it: ours get a copy instead. */
bool pool_map(char *start, size_t page, size_t count)
{
    size_t bytes = count * ledger->page_bytes;
    return raw_mmap(start, bytes, READ_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE | MAP_POPULATE,
                    (int)ledger->pool.fd, (off_t)ledger->pages[page].file_offset) == start &&
           raw_madvise(start, bytes, MADV_DONTFORK) == 0;
}

void pool_give_back(size_t page)
{
    free_if_owned(page, self);
}
