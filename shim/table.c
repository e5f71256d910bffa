#include "shim/table.h"

#include <string.h>

#include "shim/raw.h"

size_t table_find(const struct table *table, const void *address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)table->entries[middle].start < (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool table_reserve(struct table *table, size_t more)
{
    if (table->count + more <= table->capacity)
        return true;
    size_t old_bytes = table->capacity * sizeof(struct entry);
    size_t bytes = round_up(2 * (table->count + more) * sizeof(struct entry), SMALL_PAGE);
    void *grown = old_bytes ? raw_mremap(table->entries, old_bytes, bytes, MREMAP_MAYMOVE, NULL)
                            : raw_mmap(NULL, bytes, READ_WRITE, ORDINARY, -1, 0);
    if (grown == MAP_FAILED)
        return false;
    table->entries = grown;
    table->capacity = bytes / sizeof(struct entry);
    return true;
}

struct entry *table_insert(struct table *table, const void *address, size_t count)
{
    size_t first = table_find(table, address);
    struct entry *gap = table->entries + first;
    memmove(gap + count, gap, (table->count - first) * sizeof *gap);
    table->count += count;
    return gap;
}

void table_remove(struct table *table, size_t first, size_t count)
{
    if (count == 0)
        return;
    struct entry *gap = table->entries + first;
    table->count -= count;
    memmove(gap, gap + count, (table->count - first) * sizeof *gap);
}
