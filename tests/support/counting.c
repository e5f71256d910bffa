#include "tests/support/counting.h"

#include <stdio.h>

struct rig rig;

enum sf_status rig_stop(void)
{
    const enum sf_status status = sf_counters_close(rig.counters, &test_err);
    rig.counters = NULL;
    while (rig.set_count > 0)
        sf_event_set_free(&rig.sets[--rig.set_count]);
    return status;
}

void rig_close(void)
{
    rig_stop();
    sf_platform_close(rig.platform);
    sf_machine_close(rig.machine);
    rig.platform = NULL;
    rig.machine = NULL;
    rig.options = (struct sf_platform_options){ 0 };
}

int rig_teardown(void **state)
{
    rig_close();
    return test_root_remove(state);
}

void rig_machine(const char *format, ...)
{
    char spec[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(spec, sizeof spec, format, arguments);
    va_end(arguments);

    rig_close();
    rig.machine = test_machine("sim:%s", spec);
    rig.plain = rig.machine->ops;
    rig.ops = *rig.plain;
    rig.machine->ops = &rig.ops;
    rig.controls = sf_sim_controls(rig.machine);
}

enum sf_status rig_platform(void)
{
    return rig.platform ? SF_OK
                        : sf_platform_open(rig.machine, &rig.options, &rig.platform, &test_err);
}

struct sf_event_set *rig_add_set(const char *events)
{
    struct sf_catalog *catalog;
    assert_ok(rig_platform());
    assert_ok(sf_catalog_open(rig.platform, NULL, &catalog, &test_err));
    const enum sf_status status =
        sf_events_parse(catalog, events, &rig.sets[rig.set_count], &test_err);
    sf_catalog_close(catalog);
    assert_ok(status);
    return &rig.sets[rig.set_count++];
}

enum sf_status rig_start(const char *events)
{
    int cpus[32], sockets[32];
    if (events)
        rig_add_set(events);
    const size_t count = rig.platform->socket_count;
    for (size_t s = 0; s < count; s++) {
        sockets[s] = rig.platform->sockets[s].id;
        cpus[s] = rig.platform->sockets[s].cpu;
    }
    const struct sf_counters_request request = { rig.sets, rig.set_count, cpus,
                                                 count,    sockets,       .socket_count = count };
    SF_TRY(sf_counters_open(rig.platform, &request, &rig.counters, &test_err));
    assert_in_range(rig.counters->column_count, 1, RIG_COLUMNS);
    return SF_OK;
}

enum sf_status rig_read(uint64_t *values)
{
    for (size_t r = rig.counters->reader_count; r-- > 0;) {
        SF_TRY(sf_machine_pin(rig.machine, rig.counters->readers[r].cpu, &test_err));
        SF_TRY(sf_counters_read(rig.counters, r, values, &test_err));
    }
    return SF_OK;
}

enum sf_status rig_check(void)
{
    for (size_t r = 0; r < rig.counters->reader_count; r++) {
        SF_TRY(sf_machine_pin(rig.machine, rig.counters->readers[r].cpu, &test_err));
        SF_TRY(sf_counters_check(rig.counters, r, &test_err));
    }
    return SF_OK;
}

uint64_t rig_count(enum sf_role role, int socket, int box)
{
    uint64_t sum = 0;
    for (size_t c = 0; c < rig.counters->column_count; c++) {
        const struct sf_column *column = &rig.counters->columns[c];
        if (column->event->role == role && (socket < 0 || column->socket == socket) &&
            (box < 0 || column->box == box))
            sum += sf_delta(rig.before[c], rig.after[c], column->width);
    }
    return sum;
}

void rig_flush_page(int socket, uint32_t times)
{
    static struct sf_touch lines[SF_HUGE_LINES];
    for (size_t i = 0; i < SF_HUGE_LINES; i++)
        lines[i] = (struct sf_touch){ i * SF_LINE_BYTES, times };
    const struct sf_cpu *cpu;
    struct sf_pages *pages;
    assert_ok(sf_topology_find_cpu(&rig.machine->is.topology, socket, -1, &cpu, &test_err));
    assert_ok(sf_machine_get_pages(
        rig.machine, &(struct sf_page_request){ SF_PAGE_2M, .count = 1, .node = cpu->node }, &pages,
        &test_err));

    assert_ok(rig_read(rig.before));
    assert_ok(sf_machine_pin(rig.machine, cpu->id, &test_err));
    sf_machine_touch(rig.machine, pages, SF_TOUCH_SERIAL, lines, SF_HUGE_LINES);
    assert_ok(rig_read(rig.after));
    sf_machine_release_pages(rig.machine, pages, 0);
}

uint64_t rig_peek(struct sf_register reg)
{
    uint64_t value = 0;
    assert_true(sf_sim_peek(rig.machine, reg, &value));
    return value;
}

void rig_poke(struct sf_register reg, uint64_t value)
{
    assert_true(sf_sim_poke(rig.machine, reg, value));
}
