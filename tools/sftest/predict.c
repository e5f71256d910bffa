/* What the filter's model predicts for one run's pages. */
#include "base/order.h"
#include "report/json.h"
#include "tools/sftest/explanation.h"
#include "tools/sftest/members.h"

const char *why_no_prediction(const struct sf_recording *recording, const struct sf_run *run,
                              const struct sf_conflicts *conflicts)
{
    uint64_t entries =
        (uint64_t)conflicts->slice_count * conflicts->model.sets * conflicts->model.ways;
    if (!run->array.pages)
        return recording->of_command
                   ? "no pages are recorded, which takes sfstat --pages, root and huge pages"
                   : "no pages are recorded, which takes root";
    if (run->figures.flags & SF_FLAG_MOVED)
        return "a thread or a page moved";
    if (recording->l2_bytes && recording->bytes_per_thread > recording->l2_bytes)
        return "a thread's part is larger than its L2, so the filter never has to hold all of it";
    if (recording->of_command && run->array.bytes / SF_LINE_BYTES > entries)
        return "the command holds more memory than the L2s can, and the dump cannot say which part "
               "was in them";
    if (run->array.bytes > UINT64_C(1) << 30)
        return "the array is larger than any socket's L2s";
    return NULL;
}

/* Under LRU, every line of an overfull set is evicted once a pass. */
json_t *predict(const struct sf_run *run, struct sf_conflicts *conflicts)
{
    sf_conflicts_clear(conflicts);
    sf_conflicts_add_array(conflicts, &run->array);
    double passes = conflicts->unknown_lines ? NAN : run->passes;
    uint64_t lines = 0, sets = 0, caught = 0;
    json_t *chas = json_array();
    for (unsigned slice = 0; slice < conflicts->slice_count; slice++) {
        struct sf_slice_load load = sf_conflicts_load(conflicts, slice);
        lines += load.lines;
        sets += load.overfull_sets;
        caught += load.caught;
        json_array_append_new(chas, json_pack("{sI sI sI so}", "lines", (json_int_t)load.lines,
                                              "overfull_sets", (json_int_t)load.overfull_sets,
                                              "caught_lines", (json_int_t)load.caught, "evictions",
                                              count_value((double)load.caught * passes)));
    }
    double share = conflicts->unknown_lines ? NAN : (double)caught / (double)lines;
    return json_pack("{sI sI sI sI so so so}", "lines", (json_int_t)lines, "unknown_lines",
                     (json_int_t)conflicts->unknown_lines, "overfull_sets", (json_int_t)sets,
                     "caught_lines", (json_int_t)caught, "caught_share", sf_json_real(share),
                     "evictions", count_value((double)caught * passes), "chas", chas);
}

/* As [first, last] pairs. */
static json_t *overfull_ranges(const struct sf_conflicts *conflicts, unsigned slice)
{
    const struct sf_filter_model *model = &conflicts->model;
    const uint32_t *lines = conflicts->lines + (size_t)slice * model->sets;
    json_t *ranges = json_array();
    for (unsigned set = 0; set < model->sets; set++) {
        if (lines[set] <= model->ways)
            continue;
        unsigned first = set;
        while (set + 1 < model->sets && lines[set + 1] > model->ways)
            set++;
        json_array_append_new(ranges, json_pack("[ii]", first, set));
    }
    return ranges;
}

struct filter_set {
    unsigned slice, set, lines;
};

static struct filter_set fullest_set(const struct sf_conflicts *conflicts)
{
    struct filter_set fullest = { 0 };
    const uint32_t *lines = conflicts->lines;
    for (unsigned slice = 0; slice < conflicts->slice_count; slice++)
        for (unsigned set = 0; set < conflicts->model.sets; set++, lines++)
            if (*lines > fullest.lines)
                fullest = (struct filter_set){ slice, set, *lines };
    return fullest;
}

static unsigned lines_in_set(const struct sf_conflicts *conflicts, struct sf_range part,
                             struct filter_set which)
{
    if (which.lines == 0)
        return 0;
    uint64_t period = (uint64_t)conflicts->model.sets * SF_LINE_BYTES;
    uint64_t address = part.start / period * period + (uint64_t)which.set * SF_LINE_BYTES;
    unsigned lines = 0;
    for (; address < part.end; address += period)
        lines += address >= part.start && sf_slice_of(conflicts->slices, address) == which.slice;
    return lines;
}

struct collider {
    size_t slot;
    uint64_t caught;
};

static int worst_first(const void *left, const void *right)
{
    const struct collider *a = left, *b = right;
    if (a->caught != b->caught)
        return a->caught > b->caught ? -1 : 1;
    return SF_ORDER(a->slot, b->slot);
}

static json_t *colliding_pages(const struct sf_array *array, const struct sf_conflicts *conflicts,
                               struct filter_set fullest)
{
    size_t count = sf_array_page_count(array);
    struct collider *colliders = calloc(count + 1, sizeof *colliders);
    if (!colliders)
        return NULL;
    for (size_t slot = 0; slot < count; slot++) {
        struct sf_range part = sf_array_part(array, slot);
        colliders[slot] = (struct collider){ slot, sf_conflicts_caught(conflicts, part.start,
                                                                       part.end - part.start) };
    }
    qsort(colliders, count, sizeof *colliders, worst_first);

    json_t *pages = json_array();
    for (const struct collider *c = colliders; c->caught > 0; c++) {
        struct sf_range part = sf_array_part(array, c->slot);
        json_array_append_new(
            pages, json_pack("{so sI sI sI si}", "address", sf_json_address(array->pages[c->slot]),
                             "position", (json_int_t)c->slot, "lines",
                             (json_int_t)((part.end - part.start) / SF_LINE_BYTES), "caught_lines",
                             (json_int_t)c->caught, "in_fullest_set",
                             lines_in_set(conflicts, part, fullest)));
    }
    free(colliders);
    return pages;
}

enum sf_status add_collisions(json_t *prediction, const struct sf_run *run,
                              const struct sf_conflicts *conflicts, struct sf_error *err)
{
    const json_t *chas = json_object_get(prediction, "chas");
    for (unsigned slice = 0; slice < conflicts->slice_count; slice++)
        if (json_object_set_new(json_array_get(chas, slice), "sets",
                                overfull_ranges(conflicts, slice)) != 0)
            return sf_fail_memory(err);
    struct filter_set fullest = fullest_set(conflicts);
    json_t *more = json_pack("{s{si si si} so}", "fullest_set", "cha", fullest.slice, "set",
                             fullest.set, "lines", fullest.lines, "colliding_pages",
                             colliding_pages(&run->array, conflicts, fullest));
    return json_object_update_new(prediction, more) == 0 ? SF_OK : sf_fail_memory(err);
}
