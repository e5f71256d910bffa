#include "counters/layout.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "counters/discovery.h"
#include "counters/spelling.h"

#define CRAY_X2 "cray-x2"

static void add_registers(struct sf_layout_unit *unit, enum sf_register_kind kind, const char *name,
                          struct sf_register_row row)
{
    struct sf_register_list *list = &unit->registers[kind];
    for (unsigned i = 0; i < row.count; i++) {
        struct sf_unit_register *reg = &list->at[list->count++];
        reg->offset = sf_row_offset(row, i);
        if (row.step)
            snprintf(reg->name, sizeof reg->name, "%s%u", name, i);
        else
            snprintf(reg->name, sizeof reg->name, "%s", name);
    }
}

static enum sf_status add_instance(struct sf_layout_unit *unit, struct sf_instance instance,
                                   struct sf_error *err)
{
    return SF_APPEND(unit->instances, unit->instance_count, instance) ? SF_OK : sf_fail_memory(err);
}

size_t sf_layout_span(const struct sf_layout_unit *unit, enum sf_register_kind kind)
{
    const bool shared = kind == SF_CONTROL && unit->shared_controls;
    return unit->registers[kind].count * (shared ? 1 : unit->instance_count);
}

static void number_registers(struct sf_layout *layout)
{
    for (struct sf_layout_unit *unit = layout->units; unit < layout->units + layout->unit_count;
         unit++) {
        for (enum sf_register_kind kind = 0; kind < SF_REGISTER_KINDS; kind++) {
            unit->registers[kind].first = layout->totals[kind];
            layout->totals[kind] += sf_layout_span(unit, kind);
        }
    }
}

/* ---- The Cray X2, numbered as in libpfm. ---- */

static enum sf_status describe_cray_x2(struct sf_layout *layout, struct sf_error *err)
{
    static const struct {
        const char *name;
        int chips;
        unsigned counters;
    } kinds[] = { { "cpu", 1, 32 }, { "cache", 1, 16 }, { "memory", 16, 28 } };
    static const char *const controls[] = { "control", "events", "enable" };

    *layout = (struct sf_layout){
        CRAY_X2, "Cray X2",
        .caveat = "This is a description only: nothing in sfkit can drive that machine."
    };
    for (size_t k = 0; k < SF_COUNT(kinds); k++) {
        struct sf_layout_unit *unit = &layout->units[layout->unit_count++];
        *unit = (struct sf_layout_unit){ kinds[k].name, .width = 63, .choices = 4,
                                         .shared_controls = true };
        add_registers(unit, SF_COUNTER, "counter",
                      (struct sf_register_row){ .step = 1, .count = kinds[k].counters });
        for (size_t i = 0; i < SF_COUNT(controls); i++)
            add_registers(unit, SF_CONTROL, controls[i], (struct sf_register_row){ .count = 1 });
        for (int chip = 0; chip < kinds[k].chips; chip++)
            SF_TRY(add_instance(
                unit, (struct sf_instance){ -1, .number = kinds[k].chips > 1 ? chip : -1 }, err));
    }
    number_registers(layout);
    return SF_OK;
}

/* ---- The Xeons, from the rows that drive them. ---- */

static void describe_boxes(struct sf_layout *layout, const struct sf_generation_layout *xeon)
{
    *layout = (struct sf_layout){ xeon->key, xeon->name, .drivable = true };
    for (enum sf_unit u = 0; u < SF_UNIT_PERF; u++) {
        const struct sf_box_layout *box = xeon->units[u];
        struct sf_layout_unit *unit = &layout->units[layout->unit_count++];
        *unit = (struct sf_layout_unit){ sf_unit_name(u), .width = box->width };
        add_registers(unit, SF_COUNTER, "counter", box->counters);
        add_registers(unit, SF_COUNTER, "clock", box->clock_counter);
        add_registers(unit, SF_CONTROL, "control", box->controls);
        add_registers(unit, SF_CONTROL, "clock_control", box->clock_control);
        add_registers(unit, SF_CONTROL, "filter", box->filters);
        add_registers(unit, SF_CONTROL, "box_control", box->box_control);
    }
}

static enum sf_status add_cpu(struct sf_layout *layout, int cpu, struct sf_error *err)
{
    const struct sf_instance instance = { -1, cpu, true, sf_msr(cpu, 0) };
    SF_TRY(add_instance(&layout->units[SF_UNIT_CORE], instance, err));
    return add_instance(&layout->units[SF_UNIT_FIXED], instance, err);
}

/* `found` is NULL where we have no way to the channels' registers. */
static enum sf_status add_socket(struct sf_layout *layout, const struct sf_generation_layout *xeon,
                                 struct sf_socket socket, const struct sf_channel *found,
                                 struct sf_error *err)
{
    const struct sf_box_layout *cha = xeon->units[SF_UNIT_CHA];
    if (!socket.slices || !socket.channels)
        layout->caveat = "Where the number of boxes is not known, it is that of the largest part.";
    for (unsigned i = 0; i < (socket.slices ? socket.slices : cha->most_boxes); i++) {
        const struct sf_instance box = { socket.id, (int)i, true, sf_msr(0, sf_box_base(cha, i)) };
        SF_TRY(add_instance(&layout->units[SF_UNIT_CHA], box, err));
    }
    const unsigned most_channels = xeon->units[SF_UNIT_IMC]->most_boxes;
    for (unsigned i = 0; i < (socket.channels ? socket.channels : most_channels); i++) {
        struct sf_instance box = { socket.id, .number = (int)i };
        if (found && socket.channels)
            box = (struct sf_instance){ socket.id, (int)found[i].number, true, found[i].base };
        SF_TRY(add_instance(&layout->units[SF_UNIT_IMC], box, err));
    }
    return add_instance(&layout->units[SF_UNIT_RAPL],
                        (struct sf_instance){ socket.id, -1, true, sf_msr(0, 0) }, err);
}

static enum sf_status no_such_layout(const char *why, enum sf_status status, struct sf_error *err)
{
    char keys[128] = "";
    for (size_t i = 0, used = 0; i < sf_generation_layout_count && used < sizeof keys; i++)
        used += snprintf(keys + used, sizeof keys - used, "%s, ", sf_generation_layouts[i].key);
    return sf_fail(err, status, "there is no layout for '%.100s'; choose from %s" CRAY_X2, why,
                   keys);
}

enum sf_status sf_layout_named(const char *name, struct sf_layout *out, struct sf_error *err)
{
    *out = (struct sf_layout){ 0 };
    if (sf_name_equal(name, CRAY_X2))
        return describe_cray_x2(out, err);
    for (size_t i = 0; i < sf_generation_layout_count; i++) {
        const struct sf_generation_layout *xeon = &sf_generation_layouts[i];
        if (!sf_name_equal(name, xeon->key))
            continue;
        describe_boxes(out, xeon);
        SF_TRY(add_cpu(out, 0, err));
        SF_TRY(add_socket(out, xeon, (struct sf_socket){ 0 }, NULL, err));
        out->caveat = "This is one CPU, and one socket of the largest part.";
        number_registers(out);
        return SF_OK;
    }
    return no_such_layout(name, SF_INVALID, err);
}

enum sf_status sf_layout_of(const struct sf_platform *platform, struct sf_layout *out,
                            struct sf_error *err)
{
    const struct sf_description *machine = &platform->machine->is;
    const struct sf_generation_layout *xeon = sf_generation_identify(&machine->processor);
    *out = (struct sf_layout){ 0 };
    if (!xeon)
        return no_such_layout(machine->processor.identity, SF_UNAVAILABLE, err);

    describe_boxes(out, xeon);
    const bool by_registers = platform->discovery->units[SF_UNIT_IMC].route == SF_ROUTE_REGISTERS;
    for (size_t s = 0; s < platform->socket_count; s++) {
        const struct sf_socket *socket = &platform->sockets[s];
        for (size_t i = 0; i < machine->topology.cpu_count; i++)
            if (machine->topology.cpus[i].socket == socket->id)
                SF_TRY(add_cpu(out, machine->topology.cpus[i].id, err));
        SF_TRY(add_socket(out, xeon, *socket,
                          by_registers ? sf_socket_boxes(platform, socket->id)->channels : NULL,
                          err));
    }
    number_registers(out);
    return SF_OK;
}

void sf_layout_free(struct sf_layout *layout)
{
    for (size_t i = 0; i < layout->unit_count; i++)
        free(layout->units[i].instances);
    *layout = (struct sf_layout){ 0 };
}

/* ---- Look-up. ---- */

static void name_place(struct sf_layout_place *place)
{
    char socket[16] = "", number[16] = "";
    if (place->instance && place->instance->socket >= 0)
        snprintf(socket, sizeof socket, "s%d.", place->instance->socket);
    if (place->instance && place->instance->number >= 0)
        snprintf(number, sizeof number, "%d", place->instance->number);
    snprintf(place->name, sizeof place->name, "%s%s%s.%s", socket, place->unit->name, number,
             place->reg->name);
}

enum sf_status sf_layout_at(const struct sf_layout *layout, enum sf_register_kind kind,
                            size_t number, struct sf_layout_place *out, struct sf_error *err)
{
    for (const struct sf_layout_unit *unit = layout->units;
         unit < layout->units + layout->unit_count; unit++) {
        const struct sf_register_list *list = &unit->registers[kind];
        const size_t within = number - list->first;
        if (within >= sf_layout_span(unit, kind))
            continue;
        *out =
            (struct sf_layout_place){ kind, number, unit, .reg = &list->at[within % list->count] };
        if (kind == SF_COUNTER || !unit->shared_controls)
            out->instance = &unit->instances[within / list->count];
        name_place(out);
        return SF_OK;
    }
    return sf_fail(err, SF_INVALID, "the %s of %s are numbered from 0 to %zu",
                   kind == SF_COUNTER ? "counters" : "controls", layout->name,
                   layout->totals[kind] - 1);
}

enum sf_status sf_layout_find(const struct sf_layout *layout, const char *name,
                              struct sf_layout_place *out, struct sf_error *err)
{
    struct sf_nearest nearest = { .wanted = name };
    for (int pass = 0; pass < 2; pass++) {
        for (enum sf_register_kind kind = 0; kind < SF_REGISTER_KINDS; kind++) {
            for (size_t number = 0; sf_layout_at(layout, kind, number, out, NULL) == SF_OK;
                 number++) {
                if (sf_name_equal(out->name, name))
                    return SF_OK;
                if (pass == 1)
                    sf_nearest_offer(&nearest, out->name);
            }
        }
    }
    return sf_nearest_fail(&nearest, "register", "sfinfo layout --all", err);
}
