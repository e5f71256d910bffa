#include "counters/traffic.h"

#include <stdlib.h>
#include <sys/param.h>

enum { LINE_ROUNDS = 100000, PAGE_ROUNDS = 20, STREAM_PASSES = 2, CROWD_PASSES = 50 };

struct drive {
    struct sf_counters *counters;
    struct sf_machine *machine;
    const struct sf_cpu *cpu;
    uint64_t *before;
    struct sf_traffic_counts *counts;
    enum sf_status status; /* of the readings, which a kernel's hook cannot return */
    struct sf_error why;
};

const char *sf_traffic_name(enum sf_traffic traffic)
{
    static const char *const names[] = { "flushed line", "flushed page", "streamed reads",
                                         "streamed writes", "full L2s" };
    return names[traffic];
}

static void take_reading(void *context, bool finished)
{
    struct drive *drive = context;
    uint64_t *values = finished ? drive->counts->deltas : drive->before;
    drive->counts->ns = sf_machine_now_ns(drive->machine) - (finished ? drive->counts->ns : 0);
    for (size_t r = 0; drive->status == SF_OK && r < drive->counters->reader_count; r++)
        drive->status = sf_counters_read(drive->counters, r, values, &drive->why);
}

static enum sf_status get_memory(const struct drive *drive, uint64_t bytes, struct sf_pages **out,
                                 struct sf_error *err)
{
    const struct sf_page_request request = { .size = SF_PAGE_4K,
                                             .count = howmany(bytes, SF_SMALL_BYTES),
                                             .node = drive->cpu->node };
    return sf_machine_get_pages(drive->machine, &request, out, err);
}

static enum sf_status flush_lines(struct drive *drive, size_t count, uint32_t rounds,
                                  struct sf_error *err)
{
    struct sf_pages *pages;
    SF_TRY(get_memory(drive, count * SF_LINE_BYTES, &pages, err));
    struct sf_touch *lines = calloc(count, sizeof *lines);
    const enum sf_status status = lines ? SF_OK : sf_fail_memory(err);
    if (lines) {
        for (size_t i = 0; i < count; i++)
            lines[i] = (struct sf_touch){ i * SF_LINE_BYTES, rounds };
        take_reading(drive, false);
        sf_machine_touch(drive->machine, pages, SF_TOUCH_SERIAL, lines, count);
        take_reading(drive, true);
    }
    drive->counts->lines = count * rounds;
    free(lines);
    sf_machine_release_pages(drive->machine, pages, 0);
    return status;
}

static enum sf_status run_kernel(struct drive *drive, struct sf_kernel_run run,
                                 struct sf_error *err)
{
    struct sf_pages *pages;
    SF_TRY(get_memory(drive, run.threads * run.bytes_per_thread, &pages, err));
    run.pages = pages;
    run.context = drive;
    run.around_all = take_reading;
    run.times = calloc(run.threads, sizeof *run.times);
    const enum sf_status status =
        run.times ? sf_machine_run_kernel(drive->machine, &run, err) : sf_fail_memory(err);
    drive->counts->lines = run.threads * run.bytes_per_thread / SF_LINE_BYTES * run.passes;
    free(run.times);
    sf_machine_release_pages(drive->machine, pages, 0);
    return status;
}

static enum sf_status stream(struct drive *drive, enum sf_kernel kernel, struct sf_error *err)
{
    const struct sf_topology *topology = &drive->machine->is.topology;
    const struct sf_kernel_run run = { .kernel = kernel,
                                       .bytes_per_thread =
                                           3 * (topology->l2_bytes + topology->l3_bytes),
                                       .passes = STREAM_PASSES,
                                       .cpus = &drive->cpu->id,
                                       .threads = 1 };
    return run_kernel(drive, run, err);
}

static bool has_core(const struct sf_topology *topology, const int *cpus, size_t count, int core)
{
    for (size_t i = 0; i < count; i++)
        if (sf_topology_cpu(topology, cpus[i])->core == core)
            return true;
    return false;
}

static enum sf_status crowd(struct drive *drive, struct sf_error *err)
{
    const struct sf_topology *topology = &drive->machine->is.topology;
    int *cpus = calloc(topology->cpu_count, sizeof *cpus);
    if (!cpus)
        return sf_fail_memory(err);
    size_t count = 0;
    cpus[count++] = drive->cpu->id;
    for (const struct sf_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count;
         cpu++)
        if (cpu->allowed && cpu->socket == drive->cpu->socket &&
            !has_core(topology, cpus, count, cpu->core))
            cpus[count++] = cpu->id;

    const struct sf_kernel_run run = { .kernel = SF_KERNEL_SUM,
                                       .bytes_per_thread = topology->l2_bytes,
                                       .passes = CROWD_PASSES,
                                       .cpus = cpus,
                                       .threads = count };
    const enum sf_status status = run_kernel(drive, run, err);
    free(cpus);
    return status;
}

static enum sf_status drive_traffic(struct drive *drive, enum sf_traffic traffic,
                                    struct sf_error *err)
{
    switch (traffic) {
    case SF_TRAFFIC_LINE:
        return flush_lines(drive, 1, LINE_ROUNDS, err);
    case SF_TRAFFIC_PAGE:
        return flush_lines(drive, SF_HUGE_LINES, PAGE_ROUNDS, err);
    case SF_TRAFFIC_READ:
        return stream(drive, SF_KERNEL_SUM, err);
    case SF_TRAFFIC_WRITE:
        return stream(drive, SF_KERNEL_WRITE, err);
    default:
        return crowd(drive, err);
    }
}

static enum sf_status count_pinned(struct drive *drive, enum sf_traffic traffic,
                                   struct sf_error *err)
{
    struct sf_counters *counters = drive->counters;
    SF_TRY(drive_traffic(drive, traffic, err));
    if (drive->status != SF_OK)
        return sf_fail(err, drive->status, "%s", drive->why.message);
    for (size_t r = 0; r < counters->reader_count; r++)
        SF_TRY(sf_counters_check(counters, r, err));
    uint64_t *deltas = drive->counts->deltas;
    for (size_t c = 0; c < counters->column_count; c++)
        deltas[c] = sf_delta(drive->before[c], deltas[c], counters->columns[c].width);
    return SF_OK;
}

enum sf_status sf_traffic_count(struct sf_counters *counters, enum sf_traffic traffic, int cpu,
                                struct sf_traffic_counts *out, struct sf_error *err)
{
    struct sf_machine *machine = counters->platform->machine;
    *out = (struct sf_traffic_counts){ .deltas = calloc(2 * counters->column_count,
                                                        sizeof *out->deltas) };
    if (!out->deltas)
        return sf_fail_memory(err);
    struct drive drive = { counters, machine, sf_topology_cpu(&machine->is.topology, cpu),
                           .before = out->deltas + counters->column_count, .counts = out };
    SF_TRY(sf_machine_pin(machine, cpu, err));
    const enum sf_status status = count_pinned(&drive, traffic, err);
    sf_machine_pin(machine, -1, NULL);
    return status;
}
