#include "snoop/conflicts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BATCH_LINES = 512 };
#define NO_SET SIZE_MAX

/* Only Skylake's geometry has been inferred in print. The later rows keep its sets, and its ratio
 * of one and a half entries for each line of an L2. */
static const struct sf_filter_model models[] = {
    [SF_GEN_SKX] = { .sets = 2048, .ways = 12 },
    [SF_GEN_ICX] = { .sets = 2048, .ways = 15 },
    [SF_GEN_SPR] = { .sets = 2048, .ways = 24 },
    [SF_GEN_GNR] = { .sets = 2048, .ways = 24 },
};

bool sf_filter_model_for(enum sf_generation generation, struct sf_filter_model *out)
{
    *out = models[generation];
    return out->sets > 0;
}

enum sf_status sf_conflicts_init(struct sf_conflicts *conflicts, struct sf_filter_model model,
                                 const struct sf_slices *slices, struct sf_error *err)
{
    unsigned count = sf_slices_count(slices);
    *conflicts = (struct sf_conflicts){
        .model = model,
        .slices = slices,
        .slice_count = count,
        .lines = calloc((size_t)count * model.sets, sizeof *conflicts->lines),
    };
    return conflicts->lines ? SF_OK : sf_fail_memory(err);
}

void sf_conflicts_free(struct sf_conflicts *conflicts)
{
    free(conflicts->lines);
    conflicts->lines = NULL;
}

void sf_conflicts_clear(struct sf_conflicts *conflicts)
{
    memset(conflicts->lines, 0,
           (size_t)conflicts->slice_count * conflicts->model.sets * sizeof *conflicts->lines);
    conflicts->excess = conflicts->unknown_lines = 0;
}

/* Takes the next lines of `range`, and stores where each is counted. Returns how many. */
static size_t next_sets(const struct sf_conflicts *conflicts, struct sf_range *range,
                        size_t sets[static BATCH_LINES])
{
    uint64_t addresses[BATCH_LINES];
    uint8_t slices[BATCH_LINES];
    size_t count = 0, set = range->start / SF_LINE_BYTES % conflicts->model.sets;
    for (; count < BATCH_LINES && range->start < range->end; range->start += SF_LINE_BYTES)
        addresses[count++] = range->start;
    if (count > 0)
        sf_slices_of(conflicts->slices, addresses, count, slices);
    for (size_t i = 0; i < count; i++) {
        bool known = slices[i] < conflicts->slice_count;
        sets[i] = known ? (size_t)slices[i] * conflicts->model.sets + set : NO_SET;
        if (++set == conflicts->model.sets)
            set = 0;
    }
    return count;
}

void sf_conflicts_add(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes)
{
    struct sf_range range = { physical, physical + bytes };
    size_t sets[BATCH_LINES];
    for (size_t count; (count = next_sets(conflicts, &range, sets)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (sets[i] == NO_SET)
                conflicts->unknown_lines++;
            else
                conflicts->excess += ++conflicts->lines[sets[i]] > conflicts->model.ways;
        }
    }
}

void sf_conflicts_remove(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes)
{
    struct sf_range range = { physical, physical + bytes };
    size_t sets[BATCH_LINES];
    for (size_t count; (count = next_sets(conflicts, &range, sets)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (sets[i] == NO_SET)
                conflicts->unknown_lines--;
            else
                conflicts->excess -= conflicts->lines[sets[i]]-- > conflicts->model.ways;
        }
    }
}

uint64_t sf_conflicts_caught(const struct sf_conflicts *conflicts, uint64_t physical,
                             uint64_t bytes)
{
    struct sf_range range = { physical, physical + bytes };
    size_t sets[BATCH_LINES];
    uint64_t caught = 0;
    for (size_t count; (count = next_sets(conflicts, &range, sets)) > 0;)
        for (size_t i = 0; i < count; i++)
            caught += sets[i] != NO_SET && conflicts->lines[sets[i]] > conflicts->model.ways;
    return caught;
}

size_t sf_array_page_count(const struct sf_array *array)
{
    return howmany(array->offset + array->bytes, array->page_bytes);
}

struct sf_range sf_array_part(const struct sf_array *array, size_t page)
{
    uint64_t start = page == 0 ? array->offset : 0;
    uint64_t left = array->offset + array->bytes - page * array->page_bytes;
    uint64_t end = MIN(left, array->page_bytes);
    return (struct sf_range){ array->pages[page] + start, array->pages[page] + end };
}

void sf_conflicts_add_array(struct sf_conflicts *conflicts, const struct sf_array *array)
{
    for (size_t page = 0; page < sf_array_page_count(array); page++) {
        struct sf_range part = sf_array_part(array, page);
        sf_conflicts_add(conflicts, part.start, part.end - part.start);
    }
}

struct sf_slice_load sf_conflicts_load(const struct sf_conflicts *conflicts, unsigned slice)
{
    const uint32_t *lines = conflicts->lines + (size_t)slice * conflicts->model.sets;
    struct sf_slice_load load = { 0 };
    for (unsigned set = 0; set < conflicts->model.sets; set++) {
        load.lines += lines[set];
        if (lines[set] > conflicts->model.ways) {
            load.overfull_sets++;
            load.caught += lines[set];
        }
    }
    return load;
}
