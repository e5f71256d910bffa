/* mmap() and its kin, made to treat placed pages as the private memory that they stand in for. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "shim/heap.h"
#include "shim/placed.h"
#include "shim/raw.h"

/* Newer than some C libraries that we build on. */
enum { COLD = 20, POPULATE_WRITE = 23, DONTNEED_LOCKED = 24, COLLAPSE = 25, DONTUNMAP = 4 };

/* The kernel refuses the others, and we must then change nothing either. */
static bool lock_for(const void *start, size_t bytes)
{
    return (uintptr_t)start % SMALL_PAGE == 0 && bytes <= PTRDIFF_MAX &&
           (uintptr_t)start <= PTRDIFF_MAX && placed_lock();
}

static bool is_placed(char *start, size_t bytes)
{
    char *from, *to;
    return placed_next(start, start + bytes, &from, &to);
}

static char *map_over(char *start, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if (!placed_move_out_edges(start, bytes))
        return MAP_FAILED;
    char *mapped = raw_mmap(start, bytes, protection, flags, fd, offset);
    if (mapped != MAP_FAILED)
        placed_forget(start, bytes);
    return mapped;
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    bool is_data = (flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_STACK | MAP_GROWSDOWN)) == ORDINARY &&
                   prot & PROT_WRITE && placed_is_large(len);
    bool is_plain = !addr && prot == READ_WRITE && offset == 0 &&
                    (flags & ~(MAP_NORESERVE | MAP_POPULATE)) == ORDINARY;
    char *mapped = NULL;
    if (is_data && is_plain && heap_is_the_c_librarys() && placed_lock()) {
        mapped = placed_map(round_up(len, SMALL_PAGE), len, 0, true);
        placed_unlock();
        if (mapped)
            return mapped;
    }
    if (flags & MAP_FIXED && lock_for(addr, len)) {
        mapped = map_over(addr, len, prot, flags, fd, offset);
        placed_unlock();
    } else {
        mapped = raw_mmap(addr, len, prot, flags, fd, offset);
    }
    if (is_data && mapped != MAP_FAILED)
        placed_miss(len);
    return mapped;
}

EXPORTED void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *addr, size_t len)
{
    if (!lock_for(addr, len))
        return raw_munmap(addr, len);
    int result = placed_unmap(addr, len);
    placed_unlock();
    return result;
}

EXPORTED int mprotect(void *addr, size_t len, int prot)
{
    if (prot == READ_WRITE || !lock_for(addr, len))
        return raw_mprotect(addr, len, prot);
    int result = placed_move_out(addr, len) ? raw_mprotect(addr, len, prot) : -1;
    placed_unlock();
    return result;
}

/* A forked child runs on its stack, and walks those of the other threads, before it has copies. */
EXPORTED int pthread_attr_setstack(pthread_attr_t *attr, void *stackaddr, size_t stacksize)
{
    int (*next)(pthread_attr_t *, void *, size_t) = dlsym(RTLD_NEXT, "pthread_attr_setstack");
    bool ordinary = true;
    if (placed_lock()) {
        ordinary = placed_move_out(stackaddr, stacksize);
        placed_unlock();
    }
    return ordinary ? next(attr, stackaddr, stacksize) : ENOMEM;
}

static bool discards(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == DONTNEED_LOCKED;
}

static bool is_hint(int advice)
{
    return (advice >= MADV_NORMAL && advice <= MADV_WILLNEED) ||
           (advice >= MADV_MERGEABLE && advice <= MADV_DODUMP) ||
           (advice >= COLD && advice <= POPULATE_WRITE) || advice == COLLAPSE;
}

/* Placed pages stay where they are: they ignore a hint, and are zeroed instead of discarded. */
static int advise_around(char *start, char *end, int advice)
{
    int result = 0;
    for (char *from, *to; placed_next(start, end, &from, &to); start = to) {
        if (from > start)
            result |= raw_madvise(start, (size_t)(from - start), advice);
        if (discards(advice))
            memset(from, 0, (size_t)(to - from));
    }
    return result | raw_madvise(start, (size_t)(end - start), advice);
}

EXPORTED int madvise(void *addr, size_t len, int advice)
{
    if (!lock_for(addr, len))
        return raw_madvise(addr, len, advice);
    int result;
    if (discards(advice) || is_hint(advice))
        result = advise_around(addr, (char *)addr + round_up(len, SMALL_PAGE), advice);
    else
        result = placed_move_out(addr, len) ? raw_madvise(addr, len, advice) : -1;
    placed_unlock();
    return result;
}

/* The kernel moves one mapping at a time, and what the program made as one may now be several. */
static bool move_in_parts(char *start, size_t bytes, int flags, char *to)
{
    if (raw_mremap(start, bytes, bytes, flags | MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED)
        return true;
    size_t half = bytes / SMALL_PAGE / 2 * SMALL_PAGE;
    return errno == EFAULT && half > 0 && move_in_parts(start, half, flags, to) &&
           move_in_parts(start + half, bytes - half, flags, to + half);
}

/* The last page is what grows, so that the new part is memory of the same kind. */
static char *remap_in_parts(char *start, size_t bytes, size_t new_bytes, int flags, char *to)
{
    if (!(flags & MREMAP_MAYMOVE)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    if (!(flags & MREMAP_FIXED))
        to = raw_mmap(NULL, new_bytes, PROT_NONE, ORDINARY, -1, 0);
    if (to == MAP_FAILED)
        return to;
    size_t body = bytes < new_bytes ? bytes - SMALL_PAGE : new_bytes;
    if (body == new_bytes || raw_move(start + body, SMALL_PAGE, new_bytes - body, to + body)) {
        if (bytes > new_bytes)
            raw_munmap(start + body, bytes - body);
        return move_in_parts(start, body, flags, to) ? to : MAP_FAILED;
    }
    if (!(flags & MREMAP_FIXED))
        raw_munmap(to, new_bytes);
    return MAP_FAILED;
}

static bool is_mapped(char *start, size_t bytes)
{
    return syscall(SYS_msync, start, bytes, (long)MS_ASYNC) == 0;
}

static char *remap(char *start, size_t bytes, size_t new_bytes, int flags, char *to)
{
    bool stays = (flags & ~MREMAP_MAYMOVE) == 0 && new_bytes > 0 && new_bytes <= bytes;
    if (stays && is_placed(start, bytes))
        return new_bytes == bytes || placed_unmap(start + new_bytes, bytes - new_bytes) == 0
                   ? start
                   : MAP_FAILED;
    if (!placed_move_out(start, bytes ? bytes : 1) ||
        (flags & MREMAP_FIXED && !placed_move_out(to, new_bytes)))
        return MAP_FAILED;

    char *moved = raw_mremap(start, bytes, new_bytes, flags, to);
    if (moved != MAP_FAILED || errno != EFAULT)
        return moved;
    if (bytes > SMALL_PAGE && is_mapped(start, bytes))
        return remap_in_parts(start, bytes, new_bytes, flags, to);
    errno = EFAULT;
    return MAP_FAILED;
}

EXPORTED void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    char *to = flags & (MREMAP_FIXED | DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (!lock_for(addr, old_len | new_len))
        return raw_mremap(addr, old_len, new_len, flags, to);
    char *moved =
        remap(addr, round_up(old_len, SMALL_PAGE), round_up(new_len, SMALL_PAGE), flags, to);
    placed_unlock();
    return moved;
}
