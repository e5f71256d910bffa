/* sfkit.h's picked buffers. */
#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "snoop/pick_pool.h"

enum { DEFAULT_POOL_FACTOR = 4, MAX_POOL_FACTOR = 64, REPORT_BYTES = 128 << 20 };

struct sf_buffer {
    struct sf_machine *machine;
    struct sf_pages *pages;
};

static enum sf_status check(size_t bytes, const struct sf_buffer_options *options,
                            struct sf_error *err)
{
    if (bytes == 0)
        return sf_fail(err, SF_INVALID, "a buffer needs at least one byte");
    if ((unsigned)options->page_size > SF_PAGE_THP)
        return sf_fail(err, SF_INVALID, "%d is not an sf_page_size", (int)options->page_size);
    if (options->threads > SF_MAX_CPU_ID)
        return sf_fail(err, SF_INVALID, "%u threads are too many", options->threads);
    if (options->pool_factor > MAX_POOL_FACTOR)
        return sf_fail(err, SF_INVALID, "a pool factor of %u is above the limit of %d",
                       options->pool_factor, MAX_POOL_FACTOR);
    return SF_OK;
}

/* Parts that no L2 could hold get the default size, and so are picked window by window. */
static enum sf_status make_workload(const struct sf_machine *machine, size_t bytes,
                                    const struct sf_buffer_options *options,
                                    struct sf_workload *workload, struct sf_error *err)
{
    workload->threads = options->threads ? options->threads : 1;
    if (options->cpus) {
        workload->cpus = calloc(workload->threads, sizeof *workload->cpus);
        if (!workload->cpus)
            return sf_fail_memory(err);
        memcpy(workload->cpus, options->cpus, workload->threads * sizeof *workload->cpus);
    }
    uint64_t part = (bytes - 1) / workload->threads + 1;
    workload->bytes_per_thread = part <= machine->is.topology.l2_bytes ? part : 0;
    SF_TRY(sf_workload_complete(workload, machine, err));
    workload->passes = REPORT_BYTES / workload->bytes_per_thread + 1;
    return SF_OK;
}

static enum sf_status fill(struct sf_buffer *buffer, size_t bytes,
                           const struct sf_buffer_options *options, struct sf_buffer_report *report,
                           struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(sf_machine_open(&(struct sf_machine_options){ 0 }, &buffer->machine, err));
    SF_TRY(sf_platform_open(buffer->machine, NULL, &platform, err));

    const struct sf_pool_request request = {
        .bytes = bytes,
        .page_size = options->page_size,
        .or_transparent = true,
        .factor = options->pool_factor ? options->pool_factor : DEFAULT_POOL_FACTOR,
        .dir = options->dir,
    };
    struct sf_workload workload = { .socket = -1, .node = -1 };
    enum sf_status status = make_workload(buffer->machine, bytes, options, &workload, err);
    if (status == SF_OK)
        status = sf_pick_pool(platform, &workload, &request, &buffer->pages, report, err);
    sf_workload_free(&workload);
    sf_platform_close(platform);
    SF_TRY(status);

    struct sf_pages *pages = buffer->pages;
    size_t had = pages->count * pages->page_bytes;
    sf_machine_release_pages(buffer->machine, pages, (bytes - 1) / pages->page_bytes + 1);
    memset(pages->data, 0, bytes);
    size_t picked = had - report->unpicked_bytes;
    report->unpicked_bytes = picked < bytes ? bytes - picked : 0;
    return SF_OK;
}

enum sf_status sf_buffer_pick(size_t bytes, const struct sf_buffer_options *options,
                              struct sf_buffer **out, struct sf_buffer_report *report,
                              struct sf_error *err)
{
    static const struct sf_buffer_options defaults;
    struct sf_buffer_report unwanted;
    if (!options)
        options = &defaults;
    SF_TRY(check(bytes, options, err));

    struct sf_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return sf_fail_memory(err);
    enum sf_status status = fill(buffer, bytes, options, report ? report : &unwanted, err);
    if (status == SF_OK)
        *out = buffer;
    else
        sf_buffer_free(buffer);
    return status;
}

void *sf_buffer_data(const struct sf_buffer *buffer)
{
    return buffer->pages->data;
}

void sf_buffer_free(struct sf_buffer *buffer)
{
    if (!buffer)
        return;
    sf_machine_release_pages(buffer->machine, buffer->pages, 0);
    sf_machine_close(buffer->machine);
    free(buffer);
}
