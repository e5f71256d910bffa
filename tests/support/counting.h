/* A simulated machine with a platform and a session on it, and a way to come between them. */
#pragma once

#include "counters/counters.h"
#include "sim/sim.h"
#include "tests/support/sysroot.h"

enum { RIG_SETS = 4, RIG_COLUMNS = 1 << 13 };

extern struct rig {
    struct sf_machine *machine;
    struct sf_machine_ops ops;          /* the machine's own, which a test may replace */
    const struct sf_machine_ops *plain; /* what they were */
    uint64_t controls;                  /* sf_sim_controls() of the fresh machine */
    struct sf_platform_options options;
    struct sf_platform *platform;
    struct sf_event_set sets[RIG_SETS];
    size_t set_count;
    struct sf_counters *counters;
    uint64_t before[RIG_COLUMNS], after[RIG_COLUMNS];
} rig;

/* Closes everything; so does rig_machine(). As a teardown it also removes test_root. */
void rig_close(void);
int rig_teardown(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, test_root_make, rig_teardown)

/* Each step takes those before it that have not been taken. The spec is what follows "sim:". */
void rig_machine(const char *format, ...) SF_PRINTF(1, 2);
enum sf_status rig_platform(void);
struct sf_event_set *rig_add_set(const char *events);
/* On the first CPU of each socket, and on each socket. `events` may be NULL, or one more set. */
enum sf_status rig_start(const char *events);
/* Closes the session and forgets its sets. */
enum sf_status rig_stop(void);

/* Reads each reader from its own CPU, and ends on the first socket's. */
enum sf_status rig_read(uint64_t *values);
enum sf_status rig_check(void);

/* The sum of after - before over the columns with that role. -1 is any socket or box. */
uint64_t rig_count(enum sf_role role, int socket, int box);

/* Loads and flushes each line of a fresh 2 MiB page of a socket `times` times, between readings. */
void rig_flush_page(int socket, uint32_t times);

uint64_t rig_peek(struct sf_register reg);
void rig_poke(struct sf_register reg, uint64_t value);

#define assert_untouched() assert_int_equal(sf_sim_tally(rig.machine).writes, 0)
#define assert_restored() assert_int_equal(sf_sim_controls(rig.machine), rig.controls)
