/* Drives a simulated machine with bare register numbers, as a user of rdmsr and wrmsr would. */
#pragma once

#include "sim/sim.h"
#include "tests/support/unit.h"

#define BIT(n) (UINT64_C(1) << (n))
#define MS UINT64_C(1000000)

static inline uint64_t get(struct sf_machine *m, struct sf_register reg)
{
    uint64_t value = 0;
    assert_ok(sf_machine_read_registers(m, &reg, 1, &value, &test_err));
    return value;
}

static inline enum sf_status try_get(struct sf_machine *m, struct sf_register reg)
{
    uint64_t value;
    return sf_machine_read_registers(m, &reg, 1, &value, &test_err);
}

static inline enum sf_status try_put(struct sf_machine *m, struct sf_register reg, uint64_t value)
{
    return sf_machine_write_registers(m, &reg, 1, &value, &test_err);
}

static inline void put(struct sf_machine *m, struct sf_register reg, uint64_t value)
{
    assert_ok(try_put(m, reg, value));
}

static inline uint64_t rdmsr(struct sf_machine *m, uint32_t number)
{
    return get(m, sf_msr(0, number));
}

static inline void wrmsr(struct sf_machine *m, uint32_t number, uint64_t value)
{
    put(m, sf_msr(0, number), value);
}

/* Sets counter 0 of each of a Skylake's slices to an event, from zero. */
static inline void watch_slices(struct sf_machine *m, unsigned slices, uint64_t control)
{
    for (unsigned i = 0; i < slices; i++) {
        wrmsr(m, 0xe05 + 0x10 * i, 0x01e20000);
        wrmsr(m, 0xe01 + 0x10 * i, control);
        wrmsr(m, 0xe08 + 0x10 * i, 0);
    }
}

static inline uint64_t slice_count(struct sf_machine *m, unsigned slice)
{
    uint64_t value;
    assert_true(sf_sim_peek(m, sf_msr(0, 0xe08 + 0x10 * slice), &value));
    return value;
}

static inline uint64_t all_slices(struct sf_machine *m, unsigned slices)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < slices; i++)
        sum += slice_count(m, i);
    return sum;
}

static inline struct sf_pages *pages_of(struct sf_machine *m, enum sf_page_size size, size_t count)
{
    struct sf_pages *pages = NULL;
    assert_ok(sf_machine_get_pages(m, &(struct sf_page_request){ .size = size, .count = count },
                                   &pages, &test_err));
    return pages;
}

static inline void finish(struct sf_machine *m, struct sf_pages *pages)
{
    sf_machine_release_pages(m, pages, 0);
    sf_machine_close(m);
}
