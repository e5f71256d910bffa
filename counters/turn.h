/* All that one reader does while one set has its turn: the controls that it sets and watches, the
 * counter registers that it reads, and its perf_event groups. */
#pragma once

#include "counters/guard.h"

/* What some bits of a control register are to hold. */
struct sf_setting {
    uint64_t mask, value;
    uint64_t watched; /* of the mask: those that read back */
    bool blind;       /* written even if it seems right, since a freeze may not read back */
};

/* A column that is read from one register, or from two where configuration space splits it. */
struct sf_tap {
    size_t column;
    uint64_t mask;
    uint64_t high; /* a split counter's upper half, as last seen */
};

struct sf_group {
    struct sf_perf_target target;
    uint32_t family; /* events of one family can be read in one call */
    struct sf_perf_event *events;
    size_t *columns;
    size_t count;
    const char *name; /* of its first event */
    struct sf_perf_group *open;
    struct sf_perf_times times; /* at the last read */
    uint64_t lost_ns;           /* at the last check */
};

/* Starts as { 0 }. Registers lie in arrays of their own, ready for one call to the machine. */
struct sf_turn {
    struct sf_register *controls;
    struct sf_setting *settings; /* beside the controls */
    size_t control_count;
    struct sf_register *counters;
    size_t counter_count;
    struct sf_tap *taps;
    size_t tap_count;
    struct sf_group *groups;
    size_t group_count;
    uint64_t *scratch;
};

enum sf_status sf_turn_add_setting(struct sf_turn *turn, struct sf_register control,
                                   struct sf_setting setting, struct sf_error *err);
enum sf_status sf_turn_add_counter(struct sf_turn *turn, struct sf_register counter, unsigned width,
                                   size_t column, struct sf_error *err);
enum sf_status sf_turn_add_event(struct sf_turn *turn, const struct sf_perf_target *target,
                                 uint32_t family, const struct sf_perf_event *event,
                                 const char *name, size_t column, struct sf_error *err);

/* After the last addition: opens the groups, stopped, and saves the registers. Writes none. */
enum sf_status sf_turn_prepare(struct sf_turn *turn, const struct sf_platform *platform,
                               struct sf_guard *guard, int socket, struct sf_error *err);
void sf_turn_free(struct sf_turn *turn, struct sf_machine *machine);

/* Writes the controls and reads them back. */
enum sf_status sf_turn_program(struct sf_turn *turn, const struct sf_platform *platform,
                               struct sf_error *err);
enum sf_status sf_turn_enable(struct sf_turn *turn, struct sf_machine *machine, bool on,
                              struct sf_error *err);
/* Just after enabling: SF_BUSY if the kernel has no room for a group. */
enum sf_status sf_turn_check_started(struct sf_turn *turn, struct sf_machine *machine,
                                     struct sf_error *err);
enum sf_status sf_turn_read(struct sf_turn *turn, struct sf_machine *machine, uint64_t *values,
                            struct sf_error *err);
enum sf_status sf_turn_check(struct sf_turn *turn, struct sf_machine *machine,
                             struct sf_error *err);
