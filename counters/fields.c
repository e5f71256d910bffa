#include "counters/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "counters/generation.h"
#include "counters/perf_pmu.h"
#include "counters/spelling.h"

enum word { CONTROL, FILTER0, FILTER1 };
enum { CORE = 1 << SF_UNIT_CORE, CHA = 1 << SF_UNIT_CHA, ANY_UNIT = CORE | CHA | 1 << SF_UNIT_IMC };
enum { HSX = 1 << SF_GEN_HSX, SKX = 1 << SF_GEN_SKX, ICX = 1 << SF_GEN_ICX };
enum { SPR_ON = 1 << SF_GEN_SPR | 1 << SF_GEN_GNR, ALWAYS = HSX | SKX | ICX | SPR_ON };

#define BITS(high, low) (UINT64_MAX >> (63 - (high)) & UINT64_MAX << (low))

/* Named as in perf. Of a field's bits, a generation has those that its layout allows. */
static const struct field {
    const char *name;
    unsigned units, generations;
    enum word word;
    uint64_t bits;
} fields[] = {
    { "event", ANY_UNIT, ALWAYS, CONTROL, BITS(7, 0) },
    { "umask", ANY_UNIT, ALWAYS, CONTROL, BITS(15, 8) | BITS(63, 32) },
    { "umask_ext", CHA, ALWAYS, CONTROL, BITS(63, 32) },
    { "edge", ANY_UNIT, ALWAYS, CONTROL, BITS(18, 18) },
    { "inv", ANY_UNIT, ALWAYS, CONTROL, BITS(23, 23) },
    { "cmask", ANY_UNIT, ALWAYS, CONTROL, BITS(31, 24) },
    { "thresh", ANY_UNIT, ALWAYS, CONTROL, BITS(31, 24) },
    { "any", CORE, ALWAYS, CONTROL, BITS(21, 21) },
    { "tid_en", CHA, ALWAYS, CONTROL, BITS(19, 19) | BITS(16, 16) },
    { "filter0", CHA, ALWAYS, FILTER0, BITS(31, 0) },
    { "filter1", CHA, ALWAYS, FILTER1, BITS(31, 0) },
    { "filter_tid", CHA, ALWAYS, FILTER0, BITS(9, 0) },
    { "filter_state", CHA, HSX | SKX, FILTER0, BITS(26, 17) },
    { "filter_nid", CHA, HSX, FILTER1, BITS(15, 0) },
    { "filter_opc", CHA, HSX, FILTER1, BITS(28, 20) },
    { "filter_rem", CHA, SKX, FILTER1, BITS(0, 0) },
    { "filter_loc", CHA, SKX, FILTER1, BITS(1, 1) },
    { "filter_all_op", CHA, SKX, FILTER1, BITS(3, 3) },
    { "filter_nm", CHA, SKX, FILTER1, BITS(4, 4) },
    { "filter_not_nm", CHA, SKX, FILTER1, BITS(5, 5) },
    { "filter_opc0", CHA, SKX, FILTER1, BITS(18, 9) },
    { "filter_opc1", CHA, SKX, FILTER1, BITS(28, 19) },
    { "config", ANY_UNIT, ALWAYS, CONTROL, BITS(63, 0) },
};

/* CHA events that only some counters can count. */
static const struct {
    unsigned generations;
    uint8_t code;
    uint32_t counters;
} constraints[] = {
    { ALWAYS, 0x11, 1 }, { ALWAYS, 0x36, 1 }, { HSX | SKX, 0x3b, 1 }, { HSX, 0x01, 1 },
    { HSX, 0x09, 1 },    { HSX, 0x38, 3 },    { HSX, 0x3e, 1 },
};

/* CHA events that obey a filter, and the value with which they count everything. */
static const struct {
    unsigned generations;
    uint8_t code;
    unsigned filter;
    uint64_t value;
} default_filters[] = {
    { HSX, 0x34, 0, 0x00fe0000 }, /* LLC_LOOKUP: every state */
    { SKX, 0x34, 0, 0x01e20000 }, /* the five states of the LLC */
    { SKX, 0x35, 1, 0x3b },       /* TOR_INSERTS and TOR_OCCUPANCY: every request */
    { SKX, 0x36, 1, 0x3b },
};

static const struct sf_box_layout *layout_of(enum sf_generation generation, enum sf_unit unit)
{
    return sf_generation_layout(generation)->units[unit];
}

struct sf_event sf_event_blank(enum sf_generation generation, enum sf_unit unit)
{
    unsigned counters = layout_of(generation, unit)->controls.count;
    return (struct sf_event){
        .unit = unit, .counters = (1U << counters) - 1, .user = true, .kernel = true
    };
}

/* The bits of the field that this generation's unit has. */
static uint64_t usable_bits(const struct field *field, enum sf_generation generation,
                            enum sf_unit unit)
{
    if (!(field->units >> unit & 1) || !(field->generations >> generation & 1))
        return 0;
    const struct sf_box_layout *layout = layout_of(generation, unit);
    return field->bits & (field->word == CONTROL ? layout->event_bits
                                                 : layout->filter_bits[field->word - FILTER0]);
}

static const struct field *find_field(const char *name)
{
    for (size_t i = 0; i < SF_COUNT(fields); i++)
        if (sf_name_equal(fields[i].name, name))
            return &fields[i];
    return NULL;
}

bool sf_event_field_exists(const char *field)
{
    return find_field(field) != NULL;
}

static enum sf_status no_such_field(enum sf_generation generation, enum sf_unit unit,
                                    const char *name, struct sf_error *err)
{
    char known[SF_COUNT(fields) * 16] = "";
    size_t used = 0;
    for (size_t i = 0; i < SF_COUNT(fields); i++)
        if (usable_bits(&fields[i], generation, unit))
            used += snprintf(known + used, sizeof known - used, "%s, ", fields[i].name);
    return sf_fail(err, SF_INVALID, "%s events have no field '%.80s' here; they have %sname",
                   sf_unit_name(unit), name, known);
}

enum sf_status sf_event_set_field(struct sf_event *event, enum sf_generation generation,
                                  const char *field, uint64_t value, struct sf_error *err)
{
    const struct field *found = find_field(field);
    uint64_t bits = found ? usable_bits(found, generation, event->unit) : 0;
    if (!bits)
        return no_such_field(generation, event->unit, field, err);

    /* A whole register is given as it is; a field's value is spread over its bits. */
    uint64_t placed = value;
    bool whole = (found->bits & UINT32_MAX) == UINT32_MAX;
    if (whole ? value & ~bits : !sf_bits_deposit(value, bits, &placed))
        return sf_fail(err, SF_INVALID, "%#" PRIx64 " does not fit '%s', whose bits are %#" PRIx64,
                       value, found->name, bits);

    if (value <= UINT8_MAX && sf_name_equal(field, "umask"))
        bits &= UINT32_MAX; /* or it would wipe a umask_ext that came before it */

    uint64_t *word = &event->control;
    if (found->word != CONTROL) {
        word = &event->filters[found->word - FILTER0];
        event->filtered[found->word - FILTER0] = true;
    }
    *word = (*word & ~bits) | placed;
    return SF_OK;
}

void sf_event_apply_rules(struct sf_event *event, enum sf_generation generation)
{
    if (event->unit != SF_UNIT_CHA)
        return;
    const uint8_t code = event->control & 0xff;
    for (size_t i = 0; i < SF_COUNT(constraints); i++)
        if (constraints[i].code == code && constraints[i].generations >> generation & 1)
            event->counters &= constraints[i].counters;

    for (size_t i = 0; i < SF_COUNT(default_filters); i++) {
        if (default_filters[i].code != code || !(default_filters[i].generations >> generation & 1))
            continue;
        unsigned filter = default_filters[i].filter;
        uint64_t chosen = event->filters[filter] & (filter == 0 ? BITS(26, 17) : UINT64_MAX);
        if (!chosen)
            event->filters[filter] |= default_filters[i].value;
        event->filtered[filter] = true;
    }
}
