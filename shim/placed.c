#include "shim/placed.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "shim/hold.h"
#include "shim/next.h"
#include "shim/pool.h"
#include "shim/raw.h"
#include "shim/table.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holders_signals;
static struct table pages; /* the value is the page's number in the pool */

bool placed_is_large(size_t bytes)
{
    return ledger && bytes >= ledger->large_bytes;
}

void placed_miss(size_t bytes)
{
    ledger->missed_bytes += bytes;
}

/* Signals wait, since a handler may itself call mmap() or mprotect(). */
bool placed_lock(void)
{
    if (!pool_is_ours())
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&lock);
    holders_signals = before;
    return true;
}

void placed_unlock(void)
{
    sigset_t before = holders_signals;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static char *map_aligned(size_t length, size_t alignment)
{
    size_t slack = alignment - SMALL_PAGE;
    if (length + slack < length)
        return NULL;
    char *area = raw_mmap(NULL, length + slack, READ_WRITE, ORDINARY, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)area % alignment;
    if (lead)
        raw_munmap(area, lead);
    if (lead < slack)
        raw_munmap(area + lead + length, slack - lead);
    return area + lead;
}

/* Returns how many pages it placed from `start` on, or SIZE_MAX if the mapping is now unusable. */
static size_t overlay(char *start, size_t wanted)
{
    size_t page, done = 0;
    if (!pool_begin(wanted, &page) ||
        !table_reserve(&pages, wanted < ledger->page_count ? wanted : ledger->page_count))
        return 0;
    for (size_t count; done < wanted && (count = pool_take(&page, wanted - done)); done += count) {
        char *at = start + done * ledger->page_bytes;
        struct entry *entries = table_insert(&pages, at, count);
        for (size_t i = 0; i < count; i++)
            entries[i] = (struct entry){ at + i * ledger->page_bytes, page + i };
        if (!pool_map(at, page, count))
            return SIZE_MAX;
        page += count;
    }
    ledger->shortages += done < wanted;
    return done;
}

static void forget(char *start, size_t bytes)
{
    size_t first = table_find(&pages, start), end = table_find(&pages, start + bytes);
    for (size_t i = first; i < end; i++)
        pool_give_back(pages.entries[i].value);
    table_remove(&pages, first, end - first);
}

char *placed_map(size_t length, size_t bytes, size_t alignment, bool zeroed)
{
    size_t page_bytes = ledger->page_bytes, wanted = length / page_bytes;
    char *start =
        wanted ? map_aligned(length, alignment > page_bytes ? alignment : page_bytes) : NULL;
    if (!start)
        return NULL;
    size_t count = overlay(start, wanted);
    if (count == 0 || count == SIZE_MAX) {
        raw_munmap(start, length);
        forget(start, length);
        return NULL;
    }
    size_t placed = count * page_bytes < bytes ? count * page_bytes : bytes;
    if (zeroed)
        memset(start, 0, round_up(placed, SMALL_PAGE));
    ledger->placed_bytes += placed;
    placed_miss(bytes - placed);
    return start;
}

static char *page_of(char *address)
{
    return address - (uintptr_t)address % ledger->page_bytes;
}

/* How many entries from `first` on lie side by side, and start below `end`. */
static size_t stretch(size_t first, const char *end)
{
    size_t last = first;
    while (last < pages.count && pages.entries[last].start < end &&
           pages.entries[last].start ==
               pages.entries[first].start + (last - first) * ledger->page_bytes)
        last++;
    return last - first;
}

bool placed_next(char *start, char *end, char **from, char **to)
{
    size_t first = table_find(&pages, page_of(start)),
           count = start < end ? stretch(first, end) : 0;
    if (count == 0)
        return false;
    char *low = pages.entries[first].start, *high = low + count * ledger->page_bytes;
    *from = low > start ? low : start;
    *to = high < end ? high : end;
    return true;
}

bool placed_lock_range(char *start, size_t bytes)
{
    char *from, *to;
    if (bytes > PTRDIFF_MAX || (uintptr_t)start > PTRDIFF_MAX || !placed_lock())
        return false;
    if (placed_next(start, start + bytes, &from, &to))
        return true;
    placed_unlock();
    return false;
}

/* Zeros are skipped, so that memory which was never used still costs nothing. */
static void copy_to_fresh(char *to, const char *from, size_t bytes)
{
    static const char zeros[SMALL_PAGE];
    for (size_t at = 0; at < bytes; at += SMALL_PAGE)
        if (memcmp(from + at, zeros, SMALL_PAGE) != 0)
            memcpy(to + at, from + at, SMALL_PAGE);
}

static bool move_out(char *start, size_t bytes)
{
    char *copy = raw_mmap(NULL, bytes, READ_WRITE, ORDINARY, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    int hold = hold_stores(start, bytes);
    copy_to_fresh(copy, start, bytes);
    bool moved = raw_move(copy, bytes, bytes, start);
    if (moved) {
        forget(start, bytes);
        ledger->moved_bytes += bytes;
    } else {
        raw_mprotect(start, bytes, READ_WRITE);
        raw_munmap(copy, bytes);
    }
    release_stores(hold);
    return moved;
}

static bool move_all_out(char *start, size_t bytes)
{
    for (char *from, *to; placed_next(start, start + bytes, &from, &to);) {
        from = page_of(from);
        if (!move_out(from, round_up((size_t)(to - from), ledger->page_bytes)))
            return false;
    }
    return true;
}

/* Pages that the range covers go back to the pool, and those at its edges move. Its addresses stay
 * taken, so that nobody is given them before the caller has unmapped them. */
static bool vacate(char *start, size_t bytes)
{
    char *end = start + round_up(bytes, SMALL_PAGE);
    if ((start != page_of(start) && !move_all_out(start, 1)) ||
        (end != page_of(end) && !move_all_out(end - 1, 1)) ||
        raw_mmap(start, bytes, PROT_NONE, ORDINARY | MAP_FIXED, -1, 0) != start)
        return false;
    forget(start, bytes);
    return true;
}

bool placed_move_out(char *start, size_t bytes)
{
    if (!placed_lock_range(start, bytes))
        return true;
    bool moved = move_all_out(start, bytes);
    placed_unlock();
    return moved;
}

int placed_unmap(char *start, size_t bytes)
{
    if (starts_page(start) && placed_lock_range(start, bytes)) {
        bool vacated = vacate(start, bytes);
        placed_unlock();
        if (!vacated)
            return -1;
    }
    return next.munmap(start, bytes);
}

/* ---- fork(): the parent keeps its pages, and the child gets copies in their place. ---- */

static _Thread_local bool forking __attribute__((tls_model("initial-exec")));
static char *copies;

static size_t placed_bytes(void)
{
    return pages.count * ledger->page_bytes;
}

static void before_fork(void)
{
    forking = placed_lock();
    if (!forking || pages.count == 0)
        return;
    copies = raw_mmap(NULL, placed_bytes(), READ_WRITE, ORDINARY | MAP_NORESERVE, -1, 0);
    for (size_t i = 0; copies != MAP_FAILED && i < pages.count; i++)
        copy_to_fresh(copies + i * ledger->page_bytes, pages.entries[i].start, ledger->page_bytes);
}

static void after_fork_in_parent(void)
{
    if (!forking)
        return;
    if (pages.count > 0 && copies != MAP_FAILED)
        raw_munmap(copies, placed_bytes());
    placed_unlock();
}

static _Noreturn void die_without_copies(void)
{
    static const char message[] = "sftest: out of memory copying placed pages for a forked child\n";
    syscall(SYS_write, STDERR_FILENO, message, sizeof message - 1);
    abort();
}

static void after_fork_in_child(void)
{
    if (!forking)
        return;
    for (size_t first = 0, count; first < pages.count; first += count) {
        count = stretch(first, (char *)UINTPTR_MAX);
        size_t bytes = count * ledger->page_bytes;
        if (copies == MAP_FAILED || !raw_move(copies + first * ledger->page_bytes, bytes, bytes,
                                              pages.entries[first].start))
            die_without_copies();
    }
    pages.count = 0;
    pool_after_fork();
    placed_unlock();
}

/* Linked to run before every other library's constructor. So we see what those allocate, and our
 * handlers are the last before a fork and the first after it. getenv() does not work yet. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    (void)argc, (void)argv;
    int cause = errno;
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0)
        pool_attach(environment);
    errno = cause;
}
