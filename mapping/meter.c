#include "mapping/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"

static enum sf_status open_counters(struct sf_meter *meter, struct sf_platform *platform,
                                    int socket, struct sf_error *err)
{
    struct sf_event_set set = { 0 };
    enum sf_status status = sf_events_of(platform, NULL, "lookups", &set, err);
    if (status == SF_OK && set.count == 0)
        status = sf_fail(err, SF_UNAVAILABLE, "cannot count L3 lookups: %s",
                         set.omissions.count ? set.omissions.items[0] : "no such event here");
    if (status == SF_OK) {
        struct sf_counters_request request = {
            .sets = &set, .set_count = 1, .sockets = &socket, .socket_count = 1
        };
        status = sf_counters_open(platform, &request, &meter->counters, err);
    }
    sf_event_set_free(&set);
    return status;
}

enum sf_status sf_meter_open(struct sf_meter *meter, struct sf_platform *platform, int node,
                             struct sf_error *err)
{
    const struct sf_cpu *cpu = NULL;
    SF_TRY(sf_platform_need(platform, SF_UNIT_CHA, err));
    SF_TRY(sf_topology_find_cpu(&platform->machine->is.topology, -1, node, &cpu, err));
    meter->slices = sf_platform_socket(platform, cpu->socket)->slices;
    if (meter->slices == 0 || meter->slices > SF_MAX_SLICES)
        return sf_fail(err, SF_UNAVAILABLE, "socket %d has %u slices; 1 to %d can be mapped",
                       cpu->socket, meter->slices, SF_MAX_SLICES);

    SF_TRY(sf_machine_pin(platform->machine, cpu->id, err));
    meter->machine = platform->machine;
    SF_TRY(open_counters(meter, platform, cpu->socket, err));
    meter->raw = calloc(meter->counters->column_count, sizeof *meter->raw);
    meter->baseline = calloc(meter->counters->column_count, sizeof *meter->baseline);
    if (!meter->raw || !meter->baseline)
        return sf_fail_memory(err);

    enum sf_status status = sf_counters_stop_prefetchers(meter->counters, cpu->id, err);
    meter->prefetching = status == SF_UNAVAILABLE || status == SF_DENIED;
    return meter->prefetching ? SF_OK : status;
}

enum sf_status sf_meter_close(struct sf_meter *meter, struct sf_error *err)
{
    enum sf_status status = sf_counters_close(meter->counters, err);
    if (meter->machine)
        (void)sf_machine_pin(meter->machine, -1, NULL);
    free(meter->raw);
    free(meter->baseline);
    return status;
}

static uint64_t offset_of(const struct sf_meter *meter, unsigned line)
{
    return meter->page.offset + (uint64_t)line * SF_LINE_BYTES;
}

uint64_t sf_meter_address(const struct sf_meter *meter, unsigned line)
{
    return sf_pages_physical(meter->page.pages, offset_of(meter, line));
}

size_t sf_meter_batchable(const struct sf_meter *meter, const uint16_t *lines, size_t count)
{
    bool taken[SF_ROWS] = { 0 };
    size_t fit = 0;
    for (; fit < count && fit < SF_MAX_BATCH; fit++) {
        unsigned row = lines[fit] / SF_ROW_LINES;
        if (taken[row] && meter->prefetching)
            break;
        taken[row] = true;
    }
    return fit;
}

static void touch_alike(struct sf_meter *meter, enum sf_touch_mode mode, const uint16_t *lines,
                        size_t count, uint32_t times)
{
    struct sf_touch touches[SF_MAX_BATCH];
    for (size_t done = 0; done < count;) {
        size_t n = 0;
        for (; n < SF_MAX_BATCH && done < count; n++)
            touches[n] = (struct sf_touch){ offset_of(meter, lines[done++]), times };
        sf_machine_touch(meter->machine, meter->page.pages, mode, touches, n);
    }
}

void sf_meter_evict(struct sf_meter *meter, const uint16_t *lines, size_t count)
{
    /* A prefetcher would only bring them back; each batch then sees to its own lines. */
    if (!meter->prefetching)
        touch_alike(meter, SF_TOUCH_FLUSH, lines, count, 1);
}

static enum sf_status read_counters(struct sf_meter *meter, struct sf_counts *out,
                                    struct sf_error *err)
{
    uint64_t start_ns = sf_machine_now_ns(meter->machine);
    SF_TRY(sf_counters_read(meter->counters, 0, meter->raw, err));
    uint64_t now_ns = sf_machine_now_ns(meter->machine);

    memset(out->lookups, 0, meter->slices * sizeof *out->lookups);
    for (size_t c = 0; c < meter->counters->column_count; c++) {
        const struct sf_column *column = &meter->counters->columns[c];
        out->lookups[column->box] +=
            (double)sf_delta(meter->baseline[c], meter->raw[c], column->width);
        meter->baseline[c] = meter->raw[c];
    }
    out->ns = (double)(now_ns - meter->baseline_ns);
    meter->baseline_ns = now_ns;
    meter->fresh_until_ns = now_ns + (now_ns - start_ns) / 2;
    return SF_OK;
}

enum sf_status sf_meter_count(struct sf_meter *meter, const struct sf_batch *batch,
                              struct sf_counts *out, struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    struct sf_touch touches[SF_MAX_BATCH];
    for (size_t i = 0; i < batch->count; i++)
        touches[i] = (struct sf_touch){ offset_of(meter, batch->lines[i]), batch->times[i] };

    /* The first round evicts each line. The second misses, and whatever that prefetches stays
     * cached, so later misses fetch nothing more. */
    bool prime = meter->prefetching && batch->count > 0;
    if (prime)
        touch_alike(meter, SF_TOUCH_INTERLEAVED, batch->lines, batch->count, 2);
    if (prime || batch->serial || sf_machine_now_ns(meter->machine) >= meter->fresh_until_ns)
        SF_TRY(read_counters(meter, out, err));

    sf_machine_touch(meter->machine, meter->page.pages,
                     batch->serial ? SF_TOUCH_SERIAL : SF_TOUCH_INTERLEAVED, touches, batch->count);
    return read_counters(meter, out, err);
}
