#include "shim/next.h"

#include <dlfcn.h>

#include "shim/raw.h"

#define FIND(name) (next.name = dlsym(RTLD_NEXT, #name))

struct next next = {
    .mmap = raw_mmap, .munmap = raw_munmap, .mprotect = raw_mprotect, .madvise = raw_madvise
};
static bool own_allocator;

static bool is_ours(void *function)
{
    Dl_info its, ours;
    return dladdr(function, &its) && dladdr(&next, &ours) && its.dli_fbase == ours.dli_fbase;
}

bool find_next(void)
{
    static bool looking;
    if (next.free || looking)
        return next.free;
    looking = true;
    FIND(mremap);
    FIND(mmap);
    FIND(munmap);
    FIND(mprotect);
    FIND(madvise);
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(memalign);
    FIND(aligned_alloc);
    FIND(posix_memalign);
    FIND(malloc_usable_size);
    own_allocator = (void *)next.malloc != dlsym(RTLD_NEXT, "__libc_malloc") ||
                    !is_ours(dlsym(RTLD_DEFAULT, "posix_memalign"));
    FIND(free);
    return true;
}

/* Before there are threads. */
__attribute__((constructor)) static void start(void)
{
    find_next();
}

bool heap_is_the_c_librarys(void)
{
    return next.free && !own_allocator;
}
