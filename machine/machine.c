#include "machine/machine.h"

static void tally(_Atomic uint64_t *total, uint64_t more)
{
    atomic_fetch_add_explicit(total, more, memory_order_relaxed);
}

double sf_machine_modelled_seconds(const struct sf_machine *machine)
{
    return (double)machine->accesses * 127e-9 + (double)machine->register_reads * 1e-6;
}

enum sf_status sf_machine_check(struct sf_machine *m, enum sf_prerequisite need,
                                struct sf_error *err)
{
    return m->ops->check(m->self, need, err);
}

void sf_machine_use_msr_driver(struct sf_machine *m, enum sf_msr_driver driver)
{
    m->ops->use_msr_driver(m->self, driver);
}

enum sf_status sf_machine_list_pci(struct sf_machine *m, const struct sf_pci_function **functions,
                                   size_t *count, struct sf_error *err)
{
    return m->ops->list_pci(m->self, functions, count, err);
}

enum sf_status sf_machine_read_registers(struct sf_machine *m, const struct sf_register *registers,
                                         size_t count, uint64_t *values, struct sf_error *err)
{
    tally(&m->register_reads, count);
    return m->ops->read_registers(m->self, registers, count, values, err);
}

enum sf_status sf_machine_write_registers(struct sf_machine *m, const struct sf_register *registers,
                                          size_t count, const uint64_t *values,
                                          struct sf_error *err)
{
    return m->ops->write_registers(m->self, registers, count, values, err);
}

enum sf_status sf_machine_list_pmu_folder(struct sf_machine *m, const char *path,
                                          struct sf_strings *out, struct sf_error *err)
{
    return m->ops->list_pmu_folder(m->self, path, out, err);
}

enum sf_status sf_machine_read_pmu_file(struct sf_machine *m, const char *path, char *line,
                                        size_t size, struct sf_error *err)
{
    return m->ops->read_pmu_file(m->self, path, line, size, err);
}

enum sf_status sf_machine_open_perf(struct sf_machine *m, const struct sf_perf_target *target,
                                    const struct sf_perf_event *events, size_t count,
                                    struct sf_perf_group **out, struct sf_error *err)
{
    return m->ops->open_perf(m->self, target, events, count, out, err);
}

enum sf_status sf_machine_enable_perf(struct sf_machine *m, struct sf_perf_group *group, bool on,
                                      struct sf_error *err)
{
    return m->ops->enable_perf(m->self, group, on, err);
}

enum sf_status sf_machine_read_perf(struct sf_machine *m, struct sf_perf_group *group, size_t count,
                                    uint64_t *values, struct sf_perf_times *times,
                                    struct sf_error *err)
{
    tally(&m->register_reads, count);
    return m->ops->read_perf(m->self, group, values, times, err);
}

void sf_machine_close_perf(struct sf_machine *m, struct sf_perf_group *group)
{
    if (group)
        m->ops->close_perf(m->self, group);
}

enum sf_status sf_machine_get_pages(struct sf_machine *m, const struct sf_page_request *request,
                                    struct sf_pages **out, struct sf_error *err)
{
    return m->ops->get_pages(m->self, request, out, err);
}

enum sf_status sf_machine_check_pages(struct sf_machine *m, const struct sf_pages *pages,
                                      size_t first, size_t count, struct sf_error *err)
{
    return m->ops->check_pages(m->self, pages, first, count, err);
}

enum sf_status sf_machine_swap_pages(struct sf_machine *m, struct sf_pages *pages, size_t a,
                                     size_t b, struct sf_error *err)
{
    return m->ops->swap_pages(m->self, pages, a, b, err);
}

void sf_machine_release_pages(struct sf_machine *m, struct sf_pages *pages, size_t keep)
{
    if (pages)
        m->ops->release_pages(m->self, pages, keep);
}

enum sf_status sf_machine_physical_addresses(struct sf_machine *m, const void *start, size_t count,
                                             uint64_t *out, struct sf_error *err)
{
    return m->ops->physical_addresses(m->self, start, count, out, err);
}

enum sf_status sf_machine_process_pages(struct sf_machine *m, pid_t pid, uint64_t **physical,
                                        size_t *count, struct sf_error *err)
{
    return m->ops->process_pages(m->self, pid, physical, count, err);
}

enum sf_status sf_machine_pin(struct sf_machine *m, int cpu, struct sf_error *err)
{
    return m->ops->pin(m->self, cpu, err);
}

void sf_machine_touch(struct sf_machine *m, const struct sf_pages *pages, enum sf_touch_mode mode,
                      const struct sf_touch *lines, size_t count)
{
    uint64_t accesses = 0;
    for (size_t i = 0; i < count; i++)
        accesses += lines[i].times;
    tally(&m->accesses, accesses);
    m->ops->touch(m->self, pages, mode, lines, count);
}

uint64_t sf_machine_time_reload(struct sf_machine *m, const struct sf_pages *pages,
                                struct sf_reload reload)
{
    return m->ops->time_reload ? m->ops->time_reload(m->self, pages, reload) : 0;
}

enum sf_status sf_machine_run_kernel(struct sf_machine *m, struct sf_kernel_run *run,
                                     struct sf_error *err)
{
    return m->ops->run_kernel(m->self, run, err);
}

enum sf_status sf_machine_run_crew(struct sf_machine *m, const struct sf_crew *crew,
                                   struct sf_error *err)
{
    return m->ops->run_crew(m->self, crew, err);
}

uint64_t sf_machine_now_ns(struct sf_machine *m)
{
    return m->ops->now_ns(m->self);
}

uint64_t sf_machine_now_tsc(struct sf_machine *m)
{
    return m->ops->now_tsc(m->self);
}
