/* mmap() and its kin, made to treat placed pages as the private memory that they stand in for. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "shim/next.h"
#include "shim/placed.h"
#include "shim/raw.h"

/* Newer than some C libraries that we build on. */
enum { COLD = 20, POPULATE_WRITE = 23, DONTNEED_LOCKED = 24, COLLAPSE = 25, DONTUNMAP = 4 };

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
    if (flags & MAP_FIXED && !placed_move_out(addr, len))
        return MAP_FAILED;
    mapped = next.mmap(addr, len, prot, flags, fd, offset);
    if (is_data && mapped != MAP_FAILED)
        placed_miss(len);
    return mapped;
}

EXPORTED void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *addr, size_t len)
{
    return placed_unmap(addr, len);
}

EXPORTED int mprotect(void *addr, size_t len, int prot)
{
    return prot == READ_WRITE || placed_move_out(addr, len) ? next.mprotect(addr, len, prot) : -1;
}

/* A forked child runs on its stack, and walks those of the other threads, before it has copies. */
EXPORTED int pthread_attr_setstack(pthread_attr_t *attr, void *stackaddr, size_t stacksize)
{
    int (*set)(pthread_attr_t *, void *, size_t) = dlsym(RTLD_NEXT, "pthread_attr_setstack");
    return placed_move_out(stackaddr, stacksize) ? set(attr, stackaddr, stacksize) : ENOMEM;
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
EXPORTED int madvise(void *addr, size_t len, int advice)
{
    if (!discards(advice) && !is_hint(advice))
        return placed_move_out(addr, len) ? next.madvise(addr, len, advice) : -1;
    char *start = addr, *from, *to;
    int result = 0;
    while (starts_page(start) && placed_lock_range(start, len)) {
        len = round_up(len, SMALL_PAGE);
        placed_next(start, start + len, &from, &to);
        if (discards(advice))
            memset(from, 0, (size_t)(to - from));
        placed_unlock();
        if (from > start)
            result |= next.madvise(start, (size_t)(from - start), advice);
        len -= (size_t)(to - start);
        start = to;
    }
    return result | next.madvise(start, len, advice);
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
    bool shrinks = (flags & ~MREMAP_MAYMOVE) == 0 && new_bytes > 0 && new_bytes <= bytes;
    if (shrinks && placed_lock_range(start, bytes)) {
        placed_unlock();
        return new_bytes == bytes || placed_unmap(start + new_bytes, bytes - new_bytes) == 0
                   ? start
                   : MAP_FAILED;
    }
    if (!placed_move_out(start, bytes ? bytes : 1) ||
        (flags & MREMAP_FIXED && !placed_move_out(to, new_bytes)))
        return MAP_FAILED;

    char *moved = next.mremap(start, bytes, new_bytes, flags, to);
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
    if (!find_next() || !starts_page(addr) || (old_len | new_len) > PTRDIFF_MAX)
        return raw_mremap(addr, old_len, new_len, flags, to);
    return remap(addr, round_up(old_len, SMALL_PAGE), round_up(new_len, SMALL_PAGE), flags, to);
}
