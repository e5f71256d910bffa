/* The system calls themselves: inside the shim, the C library's names for them are our own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    SMALL_PAGE = 4096,
    READ_WRITE = PROT_READ | PROT_WRITE,
    ORDINARY = MAP_PRIVATE | MAP_ANONYMOUS
};

/* `unit` is a power of two. Gives 0 on overflow. */
static inline size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & -unit;
}

static inline bool starts_page(const void *address)
{
    return (uintptr_t)address % SMALL_PAGE == 0;
}

static inline void *raw_mmap(void *start, size_t bytes, int protection, int flags, int fd,
                             off_t offset)
{
    return (void *)syscall(SYS_mmap, start, bytes, (long)protection, (long)flags, (long)fd, offset);
}

static inline char *raw_mremap(void *start, size_t bytes, size_t new_bytes, long flags, void *to)
{
    return (char *)syscall(SYS_mremap, start, bytes, new_bytes, flags, to);
}

static inline bool raw_move(void *start, size_t bytes, size_t new_bytes, void *to)
{
    return raw_mremap(start, bytes, new_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED;
}

static inline int raw_munmap(void *start, size_t bytes)
{
    return (int)syscall(SYS_munmap, start, bytes);
}

static inline int raw_mprotect(void *start, size_t bytes, int protection)
{
    return (int)syscall(SYS_mprotect, start, bytes, (long)protection);
}

static inline int raw_madvise(void *start, size_t bytes, int advice)
{
    return (int)syscall(SYS_madvise, start, bytes, (long)advice);
}
