/* sfinfo layout: a PMU's units and registers, and look-ups between names and numbers. */
#include "counters/layout.h"

#include "report/json.h"
#include "report/table.h"
#include "tools/sfinfo/commands.h"

static const char *const kind_names[SF_REGISTER_KINDS] = { "counter", "control" };

static struct {
    int numbers[SF_REGISTER_KINDS];
    const char *name;
    bool all;
} wanted = { .numbers = { -1, -1 } };

static const struct cli_option options[] = {
    { "counter", 0, "N", "name the counter with this number", .set = cli_id,
      .target = &wanted.numbers[SF_COUNTER] },
    { "control", 0, "N", "name the control with this number", .set = cli_id,
      .target = &wanted.numbers[SF_CONTROL] },
    { "register", 0, "NAME", "give the number of a register such as s0.cha3.counter2",
      .set = cli_text, .target = &wanted.name },
    { "all", 0, NULL, "list every register", .set = cli_flag, .target = &wanted.all },
    { .more = sfinfo_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo layout [NAME] [OPTION]...\n"
             "Describes this machine's counters, or those of hsx, bdx, skx, clx, cpx, icx, spr,\n"
             "emr, gnr or cray-x2, under one flat numbering.",
    .options = options,
    .max_operands = 1,
};

/* NULL where it is not known. */
static const char *address_of(const struct sf_layout_place *place, char text[static 64])
{
    if (!place->instance || !place->instance->placed)
        return NULL;
    struct sf_register reg = place->instance->base;
    reg.address += place->reg->offset;
    if (reg.space != SF_SPACE_MSR)
        return sf_register_name(&reg, text);
    snprintf(text, 64, "MSR %#llx", (unsigned long long)reg.address); /* from any of its CPUs */
    return text;
}

static void add_place(json_t *registers, const struct sf_layout_place *place)
{
    char address[64];
    json_array_append_new(registers,
                          json_pack("{ss sI ss ss ss?}", "kind", kind_names[place->kind], "number",
                                    (json_int_t)place->number, "name", place->name, "unit",
                                    place->unit->name, "address", address_of(place, address)));
}

static enum sf_status look_up(const struct sf_layout *layout, json_t *registers,
                              struct sf_error *err)
{
    struct sf_layout_place place;
    for (enum sf_register_kind kind = 0; kind < SF_REGISTER_KINDS; kind++) {
        for (size_t number = 0; wanted.all && number < layout->totals[kind]; number++) {
            SF_TRY(sf_layout_at(layout, kind, number, &place, err));
            add_place(registers, &place);
        }
        if (wanted.numbers[kind] >= 0) {
            SF_TRY(sf_layout_at(layout, kind, wanted.numbers[kind], &place, err));
            add_place(registers, &place);
        }
    }
    if (wanted.name) {
        SF_TRY(sf_layout_find(layout, wanted.name, &place, err));
        add_place(registers, &place);
    }
    return SF_OK;
}

static json_t *json_of(const struct sf_layout *layout, json_t *registers)
{
    json_t *units = json_array();
    for (const struct sf_layout_unit *unit = layout->units;
         unit < layout->units + layout->unit_count; unit++) {
        json_t *object =
            json_pack("{ss sI si so sI sI sI sI}", "name", unit->name, "instances",
                      (json_int_t)unit->instance_count, "width", unit->width, "event_choices",
                      unit->choices ? json_integer(unit->choices) : json_null(), "first_counter",
                      (json_int_t)unit->registers[SF_COUNTER].first, "counters",
                      (json_int_t)sf_layout_span(unit, SF_COUNTER), "first_control",
                      (json_int_t)unit->registers[SF_CONTROL].first, "controls",
                      (json_int_t)sf_layout_span(unit, SF_CONTROL));
        json_array_append_new(units, object);
    }
    return json_pack("{ss ss sb ss? sI sI so sO*}", "name", layout->name, "title", layout->title,
                     "drivable", layout->drivable, "caveat", layout->caveat, "counters",
                     (json_int_t)layout->totals[SF_COUNTER], "controls",
                     (json_int_t)layout->totals[SF_CONTROL], "units", units, "registers",
                     json_array_size(registers) ? registers : NULL);
}

static enum sf_status print_units(const struct sf_layout *layout, struct sf_error *err)
{
    struct sf_table *table =
        sf_table_new("<unit|instances|counters each|bits|<events|counters|controls");
    for (const struct sf_layout_unit *unit = layout->units;
         unit < layout->units + layout->unit_count; unit++) {
        sf_table_cell(table, "%s", unit->name);
        sf_table_cell(table, "%zu", unit->instance_count);
        sf_table_cell(table, "%zu", unit->registers[SF_COUNTER].count);
        sf_table_cell(table, "%u", unit->width);
        if (unit->choices)
            sf_table_cell(table, "%u each", unit->choices);
        else
            sf_table_cell(table, "%s", unit->registers[SF_CONTROL].count > 1 ? "by code" : "fixed");
        for (enum sf_register_kind kind = 0; kind < SF_REGISTER_KINDS; kind++) {
            const size_t first = unit->registers[kind].first, span = sf_layout_span(unit, kind);
            sf_table_cell(table,
                          span > 1 ? "%zu-%zu"
                          : span   ? "%zu"
                                   : "-",
                          first, first + span - 1);
        }
    }
    return sf_table_print(table, stdout, err);
}

static enum sf_status print_registers(const json_t *registers, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("<kind|number|<register|<address");
    for (size_t i = 0; i < json_array_size(registers); i++) {
        const json_t *reg = json_array_get(registers, i);
        const char *address = json_string_value(json_object_get(reg, "address"));
        sf_table_cell(table, "%s", json_string_value(json_object_get(reg, "kind")));
        sf_table_cell(table, "%lld", sf_json_integer_at(reg, "number"));
        sf_table_cell(table, "%s", json_string_value(json_object_get(reg, "name")));
        sf_table_cell(table, "%s", address ? address : "-");
    }
    return sf_table_print(table, stdout, err);
}

static enum sf_status print(const struct sf_layout *layout, bool simulated, json_t *registers,
                            struct sf_error *err)
{
    SF_TRY(look_up(layout, registers, err));
    if (cli.json)
        return cli_print_json(simulated, json_of(layout, registers), err);
    printf("%s%s (%s): %zu counters, %zu controls\n", simulated ? "simulated " : "", layout->title,
           layout->name, layout->totals[SF_COUNTER], layout->totals[SF_CONTROL]);
    if (layout->caveat)
        printf("%s\n", layout->caveat);
    putchar('\n');
    return json_array_size(registers) ? print_registers(registers, err) : print_units(layout, err);
}

int sfinfo_layout(int argc, char **argv)
{
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    struct sf_platform *platform = NULL;
    struct sf_layout layout = { 0 };
    struct sf_error err;

    enum sf_status status = arguments.operand_count
                                ? sf_layout_named(arguments.operands[0], &layout, &err)
                                : cli_open_platform(&platform, &err);
    if (status == SF_OK && platform)
        status = sf_layout_of(platform, &layout, &err);
    json_t *registers = json_array();
    if (status == SF_OK)
        status = print(&layout, platform && platform->machine->is.simulated, registers, &err);
    json_decref(registers);
    sf_layout_free(&layout);
    return cli_finish(status, &err);
}
