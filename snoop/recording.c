#include "snoop/recording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/parse.h"
#include "counters/generation.h"
#include "mapping/hash.h"
#include "report/json.h"
#include "snoop/dump_reader.h"
#include "snoop/workload.h"

#define ADDRESS_LIMIT (UINT64_C(1) << SF_ADDRESS_BITS)
enum { MAX_RANGES = 4096 };

struct sum {
    double count;
    bool counted, missed; /* in some step of the run */
};

struct socket_range {
    struct sf_range range;
    int socket;
};

struct builder {
    struct sf_dump_reader reader;
    struct sf_recording *recording;

    /* From the header. */
    uint64_t threads, passes, page_bytes, socket;
    struct socket_range ranges[MAX_RANGES];
    size_t range_count;

    /* Of the run being read. */
    struct sum *sums;
    double seconds, passes_done;
    unsigned flags;
};

static bool says(const json_t *value, const char *word)
{
    return json_is_string(value) && strcasecmp(json_string_value(value), word) == 0;
}

/* ---- The header. ---- */

static enum sf_generation generation_named(const json_t *name)
{
    for (size_t i = 0; i < sf_generation_layout_count; i++)
        if (says(name, sf_generation_layouts[i].key) || says(name, sf_generation_layouts[i].name))
            return sf_generation_layouts[i].generation;
    return SF_GEN_NONE;
}

static enum sf_status read_ranges(struct builder *b, const json_t *nodes, struct sf_error *err)
{
    for (size_t n = 0; n < json_array_size(nodes); n++) {
        const json_t *socket = json_object_get(json_array_get(nodes, n), "socket");
        const json_t *ranges = json_object_get(json_array_get(nodes, n), "ranges");
        for (size_t r = 0; json_is_integer(socket) && r < json_array_size(ranges); r++) {
            const json_t *pair = json_array_get(ranges, r);
            struct sf_range range;
            if (b->range_count == MAX_RANGES ||
                !sf_json_read_address(json_array_get(pair, 0), &range.start) ||
                !sf_json_read_address(json_array_get(pair, 1), &range.end))
                return sf_dump_fault(&b->reader, err,
                                     "\"ranges\" must be up to %d pairs of addresses", MAX_RANGES);
            b->ranges[b->range_count++] =
                (struct socket_range){ range, (int)json_integer_value(socket) };
        }
    }
    return SF_OK;
}

static enum sf_status read_settings(struct builder *b, const json_t *run, struct sf_error *err)
{
    const struct sf_dump_reader *reader = &b->reader;
    SF_TRY(sf_dump_integer(reader, run, "threads", 1, SF_MAX_CPU_ID, &b->threads, err));
    SF_TRY(sf_dump_integer(reader, run, "bytes_per_thread", 1, ADDRESS_LIMIT / b->threads,
                           &b->recording->bytes_per_thread, err));
    SF_TRY(sf_dump_integer(reader, run, "passes", 1, SF_MAX_PASSES, &b->passes, err));
    SF_TRY(sf_dump_integer(reader, run, "socket", 0, SF_MAX_CPU_ID, &b->socket, err));
    SF_TRY(
        sf_dump_integer(reader, run, "page_bytes", SF_SMALL_BYTES, 1 << 30, &b->page_bytes, err));
    if (b->page_bytes & (b->page_bytes - 1))
        return sf_dump_fault(reader, err, "\"page_bytes\" must be a power of two");
    return SF_OK;
}

static enum sf_status read_header(struct builder *b, struct sf_error *err)
{
    struct sf_recording *recording = b->recording;
    const json_t *header = recording->header = json_incref(b->reader.header);
    const json_t *machine = json_object_get(header, "machine");
    recording->simulated = sf_json_true_at(header, "simulated");
    recording->of_command = says(json_object_get(header, "kind"), "sfstat");
    recording->generation = generation_named(json_object_get(machine, "generation"));
    recording->l2_bytes = (uint64_t)sf_json_integer_at(machine, "l2_bytes");
    for (size_t c = 0; c < b->reader.column_count; c++) {
        const struct sf_dump_column *column = &b->reader.columns[c];
        if (column->role != SF_ROLE_SF_EVICTIONS)
            continue;
        recording->unconfirmed |= column->unconfirmed;
        if (column->box < 0 || column->box >= SF_MAX_SLICES)
            return sf_dump_fault(&b->reader, err, "column %zu counts evictions of no CHA", c);
    }
    b->sums = calloc(b->reader.column_count + 1, sizeof *b->sums);
    if (!b->sums)
        return sf_fail_memory(err);

    b->page_bytes = SF_HUGE_BYTES;
    if (recording->of_command)
        return read_ranges(b, json_object_get(machine, "nodes"), err);
    if (says(json_object_get(header, "kind"), "sftest"))
        return read_settings(b, json_object_get(header, "run"), err);
    return sf_fail(err, SF_INVALID, "%s was written by neither sftest nor sfstat", b->reader.name);
}

/* ---- A run's memory. ---- */

static enum sf_status read_pages(const struct builder *b, const json_t *list, uint64_t *pages,
                                 struct sf_error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!sf_json_read_address(json_array_get(list, i), &pages[i]) || pages[i] % b->page_bytes ||
            pages[i] >= ADDRESS_LIMIT)
            return sf_dump_fault(&b->reader, err,
                                 "page %zu is not the \"0x...\" address of a page of %" PRIu64
                                 " bytes",
                                 i, b->page_bytes);
    return SF_OK;
}

/* Where the header does not say, memory belongs to the first socket whose evictions it has. */
static int socket_of(const struct builder *b, uint64_t page, int otherwise)
{
    for (size_t i = 0; i < b->range_count; i++)
        if (page >= b->ranges[i].range.start && page < b->ranges[i].range.end)
            return b->ranges[i].socket;
    return otherwise;
}

/* Boyer and Moore's vote. With no majority it names one of the sockets that hold pages. */
static int majority_socket(const struct builder *b, const uint64_t *pages, size_t count,
                           int otherwise)
{
    int leader = otherwise;
    size_t lead = 0;
    for (size_t i = 0; i < count; i++) {
        int socket = socket_of(b, pages[i], otherwise);
        if (lead == 0)
            leader = socket;
        lead = socket == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

static void keep_home_pages(const struct builder *b, struct sf_run *run, uint64_t *pages,
                            size_t count)
{
    int first = 0;
    for (size_t c = b->reader.column_count; c-- > 0;)
        if (b->reader.columns[c].role == SF_ROLE_SF_EVICTIONS)
            first = b->reader.columns[c].socket;
    run->socket = majority_socket(b, pages, count, first);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (socket_of(b, pages[i], first) == run->socket)
            pages[kept++] = pages[i];
    run->array.bytes = kept * b->page_bytes;
}

static enum sf_status read_memory(const struct builder *b, const json_t *trial, struct sf_run *run,
                                  struct sf_error *err)
{
    const json_t *list = json_object_get(trial, "pages");
    size_t count = json_array_size(list);
    uint64_t *pages = NULL;
    if (count > 0 && !(pages = calloc(count, sizeof *pages)))
        return sf_fail_memory(err);
    run->array = (struct sf_array){ .pages = pages, .page_bytes = b->page_bytes };
    if (pages)
        SF_TRY(read_pages(b, list, pages, err));
    if (b->recording->of_command) {
        keep_home_pages(b, run, pages, count);
        return SF_OK;
    }
    run->socket = (int)b->socket;
    run->array.bytes = b->threads * b->recording->bytes_per_thread;
    SF_TRY(sf_dump_integer(&b->reader, trial, "offset", 0, b->page_bytes - 1, &run->array.offset,
                           err));
    if (pages && count < sf_array_page_count(&run->array))
        return sf_dump_fault(&b->reader, err, "the array needs %zu pages, but %zu are listed",
                             sf_array_page_count(&run->array), count);
    return SF_OK;
}

/* ---- A run's time and counts. ---- */

static void add_sample(struct builder *b)
{
    const json_t *flags = json_object_get(b->reader.sample, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        for (unsigned flag = 0; flag < SF_FLAG_COUNT; flag++)
            b->flags |= (unsigned)says(json_array_get(flags, i), sf_flag_names[flag]) << flag;
    if (sf_json_true_at(b->reader.sample, "opens"))
        return;
    for (size_t c = 0; c < b->reader.column_count; c++) {
        const struct sf_dump_delta *delta = &b->reader.deltas[c];
        b->sums[c].counted |= delta->counted;
        b->sums[c].missed |= !delta->counted;
        b->sums[c].count += delta->counted ? (double)delta->count : 0;
    }
}

static enum sf_status add_leg(struct builder *b, const json_t *trial, struct sf_error *err)
{
    const json_t *threads = json_object_get(trial, "threads");
    if (json_array_size(threads) != b->threads)
        return sf_dump_fault(&b->reader, err, "\"threads\" must list %" PRIu64 " pairs of times",
                             b->threads);
    json_int_t first = INT64_MAX, last = 0;
    for (size_t t = 0; t < b->threads; t++) {
        json_int_t start, stop;
        if (json_unpack(json_array_get(threads, t), "[II!]", &start, &stop) != 0 || start < 0 ||
            (stop < start && !(b->flags & SF_FLAG_MOVED)))
            return sf_dump_fault(&b->reader, err, "thread %zu has no [start_ns, stop_ns]", t);
        first = MIN(start, first);
        last = MAX(stop, last);
    }
    uint64_t passes = b->passes;
    if (json_object_get(trial, "passes"))
        SF_TRY(sf_dump_integer(&b->reader, trial, "passes", 1, b->passes, &passes, err));
    b->seconds += (double)(last - first) / 1e9;
    b->passes_done += (double)passes;
    return SF_OK;
}

/* A gap voids a count, as when sfstat's sets take turns: what fell into it is not known. */
static double count_of(const struct builder *b, size_t column)
{
    const struct sum *sum = &b->sums[column];
    bool void_counts = b->flags & SF_FLAGS_VOIDING_COUNTS;
    return !sum->counted || void_counts || sum->missed ? NAN : sum->count;
}

static double total_of(const struct builder *b, enum sf_role role)
{
    double total = 0;
    bool any = false;
    for (size_t c = 0; c < b->reader.column_count; c++) {
        if (b->reader.columns[c].role != role)
            continue;
        any = true;
        total += count_of(b, c);
    }
    return any && isfinite(total) ? total : NAN;
}

static enum sf_status read_chas(const struct builder *b, struct sf_run *run, struct sf_error *err)
{
    double chas[SF_MAX_SLICES] = { 0 };
    bool listed[SF_MAX_SLICES] = { 0 };
    for (size_t c = 0; c < b->reader.column_count; c++) {
        const struct sf_dump_column *column = &b->reader.columns[c];
        if (column->role != SF_ROLE_SF_EVICTIONS || column->socket != run->socket)
            continue;
        size_t box = (size_t)column->box;
        chas[box] += count_of(b, c);
        listed[box] = true;
        run->cha_count = box < run->cha_count ? run->cha_count : box + 1;
    }
    run->cha_evictions = calloc(run->cha_count + 1, sizeof *run->cha_evictions);
    if (!run->cha_evictions)
        return sf_fail_memory(err);
    for (size_t box = 0; box < run->cha_count; box++)
        run->cha_evictions[box] = listed[box] ? chas[box] : NAN;
    return SF_OK;
}

static enum sf_status finish_run(struct builder *b, const json_t *trial, struct sf_error *err)
{
    if (!SF_APPEND(b->recording->runs, b->recording->run_count, (struct sf_run){ 0 }))
        return sf_fail_memory(err);
    struct sf_run *run = &b->recording->runs[b->recording->run_count - 1];
    SF_TRY(sf_dump_integer(&b->reader, trial, "index", 0, INT64_MAX, &run->index, err));
    SF_TRY(read_memory(b, trial, run, err));
    SF_TRY(read_chas(b, run, err));
    run->picked = sf_json_true_at(trial, "picked");
    run->passes = b->recording->of_command ? NAN : b->passes_done;
    run->figures = sf_figures_from(&(struct sf_totals){
        .seconds = b->seconds,
        .bytes = (double)run->array.bytes * run->passes,
        /* The socket that holds the memory evicts its lines, so it must be among those counted. */
        .evictions = run->cha_count ? total_of(b, SF_ROLE_SF_EVICTIONS) : NAN,
        .unconfirmed = b->recording->unconfirmed,
        .l2_misses = total_of(b, SF_ROLE_L2_MISSES),
        .flags = b->flags,
    });
    run->failed = isnan(run->figures.seconds) ||
                  json_number_value(json_object_get(trial, "exit_status")) != 0;

    memset(b->sums, 0, b->reader.column_count * sizeof *b->sums);
    b->seconds = b->passes_done = 0;
    b->flags = 0;
    return SF_OK;
}

static enum sf_status take_sample(struct builder *b, struct sf_error *err)
{
    const json_t *trial = json_object_get(b->reader.sample, "trial");
    b->recording->complete = says(json_object_get(b->reader.sample, "end"), "complete");
    add_sample(b);
    if (!trial)
        return SF_OK;
    if (b->recording->of_command) {
        b->seconds = json_number_value(json_object_get(trial, "seconds"));
        if (b->seconds < 0 || b->seconds > 1e9 ||
            !json_is_number(json_object_get(trial, "seconds")))
            return sf_dump_fault(&b->reader, err, "\"seconds\" must be the run's time");
    } else {
        SF_TRY(add_leg(b, trial, err));
    }
    return sf_json_true_at(trial, "continues") ? SF_OK : finish_run(b, trial, err);
}

/* An unconfirmed event that never counted may have the wrong code, so none of its zeros stands. */
static void void_silent_evictions(struct sf_recording *recording)
{
    struct sf_run *const end = recording->runs + recording->run_count;
    for (const struct sf_run *run = recording->runs; run < end; run++)
        if (!recording->unconfirmed || run->figures.evictions > 0)
            return;
    for (struct sf_run *run = recording->runs; run < end; run++) {
        run->figures.evictions = run->figures.eviction_rate = NAN;
        run->cha_count = 0;
    }
}

static enum sf_status build(struct builder *b, FILE *file, const char *name, struct sf_error *err)
{
    SF_TRY(sf_dump_reader_open(&b->reader, file, name, err));
    SF_TRY(read_header(b, err));
    SF_TRY(sf_dump_reader_next(&b->reader, err));
    while (b->reader.sample) {
        SF_TRY(take_sample(b, err));
        SF_TRY(sf_dump_reader_next(&b->reader, err));
    }
    if (b->recording->run_count > 0) {
        void_silent_evictions(b->recording);
        return SF_OK;
    }
    return sf_fail(err, SF_INVALID, "%s holds no finished %s", name,
                   b->recording->of_command
                       ? "run of a command; record some with 'sfstat -c evictions --repeat N "
                         "--pages -o DUMP -- COMMAND'"
                       : "trial");
}

enum sf_status sf_recording_read(FILE *file, const char *name, struct sf_recording *out,
                                 struct sf_error *err)
{
    *out = (struct sf_recording){ 0 };
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return sf_fail_memory(err);
    builder->recording = out;
    enum sf_status status = build(builder, file, name, err);
    sf_dump_reader_close(&builder->reader);
    free(builder->sums);
    free(builder);
    return status;
}

void sf_recording_free(struct sf_recording *recording)
{
    for (size_t i = 0; i < recording->run_count; i++) {
        free((void *)recording->runs[i].array.pages);
        free(recording->runs[i].cha_evictions);
    }
    free(recording->runs);
    json_decref(recording->header);
    *recording = (struct sf_recording){ 0 };
}
