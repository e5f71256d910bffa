/* Any PMU as units, instances and registers, with one flat numbering for its counters and another
 * for its controls. A dump's columns come in the order of the counters' numbers. */
#pragma once

#include "counters/generation.h"

enum sf_register_kind { SF_COUNTER, SF_CONTROL, SF_REGISTER_KINDS };
enum { SF_LAYOUT_NAME_BYTES = 64, SF_LAYOUT_UNIT_REGISTERS = 32 };

/* One CPU, box or chip. */
struct sf_instance {
    int socket;  /* -1 where that says nothing */
    int number;  /* -1 where it is the only one of its socket */
    bool placed; /* whether `base` is known */
    struct sf_register base;
};

struct sf_layout_unit {
    const char *name;
    unsigned width;       /* of its counters */
    unsigned choices;     /* of events for each counter; 0 where a code selects them */
    bool shared_controls; /* one group of them for all instances */
    struct sf_instance *instances;
    size_t instance_count;
    struct sf_register_list {
        struct sf_unit_register {
            char name[24];
            uint32_t offset;
        } at[SF_LAYOUT_UNIT_REGISTERS];
        size_t count; /* in each instance */
        size_t first; /* flat number */
    } registers[SF_REGISTER_KINDS];
};

struct sf_layout {
    const char *name, *title;
    const char *caveat; /* NULL, or what the reader must not take it for */
    bool drivable;
    struct sf_layout_unit units[SF_UNIT_COUNT];
    size_t unit_count;
    size_t totals[SF_REGISTER_KINDS];
};

/* `name` is "cray-x2" or a Xeon's, as in "skx". Even after a failure, sf_layout_free() follows. */
enum sf_status sf_layout_named(const char *name, struct sf_layout *out, struct sf_error *err);
/* With this machine's own CPUs, sockets and boxes. */
enum sf_status sf_layout_of(const struct sf_platform *platform, struct sf_layout *out,
                            struct sf_error *err);
void sf_layout_free(struct sf_layout *layout);

/* How many numbers of that kind the unit takes up. */
size_t sf_layout_span(const struct sf_layout_unit *unit, enum sf_register_kind kind);

struct sf_layout_place {
    enum sf_register_kind kind;
    size_t number;
    const struct sf_layout_unit *unit;
    const struct sf_instance *instance; /* NULL for a shared control */
    const struct sf_unit_register *reg;
    char name[SF_LAYOUT_NAME_BYTES]; /* "s0.cha3.counter2", "memory.enable" */
};

/* The two ways. Each is SF_INVALID if there is no such register. */
enum sf_status sf_layout_at(const struct sf_layout *layout, enum sf_register_kind kind,
                            size_t number, struct sf_layout_place *out, struct sf_error *err);
enum sf_status sf_layout_find(const struct sf_layout *layout, const char *name,
                              struct sf_layout_place *out, struct sf_error *err);
