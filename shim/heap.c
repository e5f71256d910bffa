/* The malloc() family: large blocks are placed, and the rest go to the allocator behind us. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "shim/next.h"
#include "shim/placed.h"
#include "shim/pool.h"
#include "shim/raw.h"
#include "shim/table.h"

static struct table blocks; /* the value is the mapping's length */

/* A placed block with room for at least `room` bytes, or NULL. */
static void *place(size_t bytes, size_t room, size_t alignment, bool zeroed)
{
    if (!placed_is_large(bytes) || (alignment & (alignment - 1)) || !placed_lock())
        return NULL;
    int cause = errno;
    size_t length = round_up(room, ledger->page_bytes);
    char *block = table_reserve(&blocks, 1) ? placed_map(length, bytes, alignment, zeroed) : NULL;
    if (block)
        *table_insert(&blocks, block, 1) = (struct entry){ block, length };
    placed_unlock();
    errno = cause;
    return block;
}

static void *missed(void *block, size_t bytes)
{
    if (block && placed_is_large(bytes))
        placed_miss(bytes);
    return block;
}

/* The length of a block of ours, or 0. Few others start a page, so few need the lock. */
static size_t look_up(void *block, bool remove)
{
    if (!block || !starts_page(block) || !placed_lock())
        return 0;
    size_t index = table_find(&blocks, block);
    bool ours = index < blocks.count && blocks.entries[index].start == block;
    size_t length = ours ? blocks.entries[index].value : 0;
    if (ours && remove)
        table_remove(&blocks, index, 1);
    placed_unlock();
    return length;
}

EXPORTED void *malloc(size_t size)
{
    void *block = place(size, size, 0, false);
    return block || !find_next() ? block : missed(next.malloc(size), size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    size_t bytes;
    void *block = __builtin_mul_overflow(nmemb, size, &bytes) ? NULL : place(bytes, bytes, 0, true);
    return block || !find_next() ? block : missed(next.calloc(nmemb, size), bytes);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    void *block = place(size, size, alignment, false);
    return block || !find_next() ? block : missed(next.memalign(alignment, size), size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    void *block = alignment ? place(size, size, alignment, false) : NULL;
    return block || !find_next() ? block : missed(next.aligned_alloc(alignment, size), size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    void *block = alignment >= sizeof(void *) ? place(size, size, alignment, false) : NULL;
    int failure = block ? 0 : find_next() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
    if (block)
        *memptr = block;
    else if (!failure)
        missed(*memptr, size);
    return failure;
}

EXPORTED void free(void *ptr)
{
    size_t length = look_up(ptr, true);
    if (length) {
        int cause = errno;
        placed_unmap(ptr, length);
        errno = cause;
    } else if (ptr && find_next()) {
        next.free(ptr);
    }
}

EXPORTED size_t malloc_usable_size(void *ptr)
{
    size_t length = look_up(ptr, false);
    return length || !find_next() ? length : next.malloc_usable_size(ptr);
}

/* A block that grows gains a quarter at least, so that growing in small steps takes linear time. */
EXPORTED void *realloc(void *ptr, size_t size)
{
    if (!find_next())
        return NULL;
    size_t ours = look_up(ptr, false);
    if (!ours && !placed_is_large(size))
        return next.realloc(ptr, size);
    if (size == 0) {
        free(ptr);
        return NULL;
    }
    if (size <= ours && size >= ours / 2)
        return ptr;

    size_t had = ours ? ours : next.malloc_usable_size(ptr), ample = had + had / 4;
    void *block = place(size, size > had && size < ample ? ample : size, 0, false);
    if (!block && !ours)
        return missed(next.realloc(ptr, size), size);
    if (!block)
        block = missed(next.malloc(size), size);
    if (block && ptr) {
        memcpy(block, ptr, size < had ? size : had);
        free(ptr);
    }
    return block;
}
