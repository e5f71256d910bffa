/* The memory behind a discovery table's BAR. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "counters/discovery_table.h"
#include "fuzz/target.h"

struct memory {
    const uint8_t *data;
    size_t size;
};

static enum sf_status read_word(void *context, uint64_t offset, uint64_t *word,
                                struct sf_error *err)
{
    const struct memory *memory = context;
    assert(offset % 8 == 0);
    if (offset + 8 > memory->size)
        return sf_fail(err, SF_IO, "beyond the mapping");
    memcpy(word, memory->data + offset, 8);
    return SF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sf_discovery_table table;
    struct sf_error err;
    if (sf_discovery_table_read(read_word, &(struct memory){ data, size }, &table, &err) != SF_OK)
        return 0;
    assert(table.unit_count * 24 <= size);
    for (size_t i = 0; i < table.unit_count; i++)
        assert(table.units[i].box_control != 0 && table.units[i].box_control != UINT64_MAX);
    free(table.units);
    return 0;
}
