/* The functions that ours stand in front of. Calls are passed on to them, and never under our lock,
 * because others hook them too: MPI libraries drop their registrations of memory that way. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

extern struct next {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    size_t (*malloc_usable_size)(void *);
    void (*free)(void *);
    void *(*mremap)(void *, size_t, size_t, int, ...);

    /* These work from the start, as bare system calls. */
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    int (*munmap)(void *, size_t);
    int (*mprotect)(void *, size_t, int);
    int (*madvise)(void *, size_t, int);
} next;

/* False while dlsym() itself allocates, which it can do without. */
bool find_next(void);

/* False if the program brings its own allocator. That one's mappings hold the C library's own
 * objects, which a forked child touches before we can give it its copies. */
bool heap_is_the_c_librarys(void);
