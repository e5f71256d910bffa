#include "counters/discovery_table.h"

#include "base/array.h"

enum { RECORD_WORDS = 3, NO_ACCESS = 3 };

static const enum sf_space spaces[NO_ACCESS] = { SF_SPACE_MSR, SF_SPACE_MMIO, SF_SPACE_PCI };

struct record {
    uint64_t words[RECORD_WORDS];
    bool empty;
};

static enum sf_status read_record(sf_table_word *read_word, void *context, uint64_t offset,
                                  struct record *out, struct sf_error *err)
{
    *out = (struct record){ 0 };
    for (unsigned i = 0; i < RECORD_WORDS && !out->empty; i++) {
        SF_TRY(read_word(context, offset + 8 * i, &out->words[i], err));
        out->empty = out->words[i] == UINT64_MAX || out->words[0] == 0;
    }
    out->empty |= out->words[0] >> 62 == NO_ACCESS;
    return SF_OK;
}

static enum sf_status add_unit(struct sf_discovery_table *table, const uint64_t *words,
                               struct sf_error *err)
{
    const struct sf_table_unit unit = {
        .counters = words[0] & 0xff,
        .control_offset = words[0] >> 8 & 0xff,
        .width = words[0] >> 16 & 0xff,
        .counter_offset = words[0] >> 24 & 0xff,
        .space = spaces[words[0] >> 62],
        .box_control = words[1],
        .type = words[2] & 0xffff,
        .id = words[2] >> 16 & 0xffff,
    };
    if (!unit.box_control || !unit.control_offset || !unit.counter_offset)
        return SF_OK;
    return SF_APPEND(table->units, table->unit_count, unit) ? SF_OK : sf_fail_memory(err);
}

enum sf_status sf_discovery_table_read(sf_table_word *read_word, void *context,
                                       struct sf_discovery_table *out, struct sf_error *err)
{
    struct record record;
    SF_TRY(read_record(read_word, context, 0, &record, err));
    const uint64_t stride = record.words[0] >> 8 & 0xff, slots = record.words[0] >> 16 & 0x3ff;
    if (record.empty || stride < RECORD_WORDS)
        return sf_fail(err, SF_UNAVAILABLE, "the firmware's discovery table has no valid header");

    struct sf_discovery_table table = { .global_space = spaces[record.words[0] >> 62],
                                        .global_control = record.words[1] };
    enum sf_status status = SF_OK;
    for (uint64_t slot = 1; status == SF_OK && slot <= slots; slot++) {
        status = read_record(read_word, context, slot * stride * 8, &record, err);
        if (status == SF_OK && !record.empty)
            status = add_unit(&table, record.words, err);
    }
    if (status == SF_OK)
        *out = table;
    else
        free(table.units);
    return status;
}
