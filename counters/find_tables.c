/* Locates each socket's discovery tables, and takes its CHAs, channels and switches from them. */
#include <inttypes.h>

#include "base/array.h"
#include "base/order.h"
#include "counters/discovery.h"
#include "counters/discovery_table.h"

enum {
    USUAL_DEVICE = 0x09a7,
    FIRST_CAPABILITY = 0x100,
    CONFIG_BYTES = 0x1000,
    VENDOR_CAPABILITY = 0x23, /* DVSEC */
    TABLE_ENTRY = 1,
    FIRST_BAR = 0x10,
};

struct listed_unit {
    int socket;
    struct sf_table_unit unit;
};

struct search {
    struct sf_platform *platform;
    struct listed_unit *units; /* of every table: a socket may have one for each die */
    size_t unit_count, tables;
    uint64_t address; /* of the table being read */
};

/* What cannot be read is 0, which ends a list of capabilities. */
static uint64_t config(const struct search *search, const struct sf_pci_function *function,
                       unsigned offset)
{
    uint64_t value;
    const struct sf_register reg = sf_config(function->address, offset);
    return sf_read_present(search->platform->machine, reg, &value, NULL) == SF_OK ? value : 0;
}

static uint64_t bar_address(const struct search *search, const struct sf_pci_function *function,
                            unsigned index)
{
    const uint64_t low = config(search, function, FIRST_BAR + 4 * index);
    const bool wide = (low & 6) == 4;
    return (low & ~UINT64_C(0xf)) |
           (wide ? config(search, function, FIRST_BAR + 4 * index + 4) << 32 : 0);
}

static enum sf_status read_word(void *context, uint64_t offset, uint64_t *word,
                                struct sf_error *err)
{
    const struct search *search = context;
    const struct sf_register reg = sf_mmio(search->address + offset, 8);
    return sf_machine_read_registers(search->platform->machine, &reg, 1, word, err);
}

static void keep_table(struct search *search, int socket, const struct sf_discovery_table *table)
{
    struct sf_platform *platform = search->platform;
    for (size_t i = 0; i < table->unit_count; i++)
        if (!SF_APPEND(search->units, search->unit_count,
                       (struct listed_unit){ socket, table->units[i] }))
            platform->discovery->out_of_memory = true;

    if (platform->discovery->layout->global.msr || !table->global_control)
        return;
    if (table->global_space == SF_SPACE_MSR)
        sf_add_switch(platform, socket,
                      sf_msr(sf_platform_socket(platform, socket)->cpu, table->global_control));
    else if (table->global_space == SF_SPACE_MMIO)
        sf_add_switch(platform, socket, sf_mmio(table->global_control, 4));
}

static enum sf_status read_table(struct search *search, const struct sf_pci_function *function,
                                 struct sf_error *err)
{
    int socket = sf_socket_by_node(search->platform, function);
    if (socket < 0)
        socket = sf_socket_by_bus(search->platform, function);
    if (socket < 0)
        return sf_fail(err, SF_UNAVAILABLE,
                       "the firmware does not say which socket the discovery table at 0x%" PRIx64
                       " describes; is NUMA turned off?",
                       search->address);

    struct sf_discovery_table table;
    SF_TRY(sf_discovery_table_read(read_word, search, &table, err));
    if (sf_platform_socket(search->platform, socket))
        keep_table(search, socket, &table);
    free(table.units);
    return SF_OK;
}

static void walk_capabilities(struct search *search, const struct sf_pci_function *function)
{
    unsigned at = FIRST_CAPABILITY;
    /* Bounded, since a broken list may loop. */
    for (unsigned n = 0; n < CONFIG_BYTES / 8 && at >= FIRST_CAPABILITY; n++) {
        const uint64_t header = config(search, function, at);
        if ((header & 0xffff) == VENDOR_CAPABILITY && at + 16 <= CONFIG_BYTES &&
            (config(search, function, at + 8) & 0xffff) == TABLE_ENTRY) {
            search->address = bar_address(search, function, config(search, function, at + 12) & 7);
            if (search->address) {
                search->tables++;
                read_table(search, function, &search->platform->discovery->channel_fault);
            }
        }
        at = header >> 20 & 0xffc;
    }
}

static void walk_functions(struct search *search, bool usual)
{
    const struct sf_discovery *found = search->platform->discovery;
    for (size_t i = 0; i < found->pci_count; i++)
        if (found->pci[i].vendor == SF_VENDOR_INTEL && (found->pci[i].id == USUAL_DEVICE) == usual)
            walk_capabilities(search, &found->pci[i]);
}

static int compare_units(const void *left, const void *right)
{
    const struct listed_unit *a = left, *b = right;
    if (a->socket != b->socket)
        return a->socket - b->socket;
    if (a->unit.type != b->unit.type)
        return (int)a->unit.type - (int)b->unit.type;
    if (a->unit.id != b->unit.id)
        return (int)a->unit.id - (int)b->unit.id;
    return SF_ORDER(a->unit.box_control, b->unit.box_control);
}

static void take_channel(struct sf_platform *platform, int socket, const struct sf_table_unit *unit)
{
    const struct sf_box_layout *imc = platform->discovery->layout->units[SF_UNIT_IMC];
    if (unit->space != imc->space || unit->width != imc->width || unit->box_control % 8 != 0 ||
        unit->counters < imc->counters.count || unit->control_offset != imc->controls.first ||
        unit->counter_offset != imc->counters.first) {
        sf_error_set(&platform->discovery->channel_fault, SF_UNAVAILABLE,
                     "the discovery table lays out memory channel %u of socket %d otherwise than "
                     "%s is known to",
                     unit->id, socket, platform->generation_name);
        return;
    }
    /* The ids give the channels' numbers, unless each die's table starts again from 0. */
    const struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    const unsigned next =
        boxes->channel_count ? boxes->channels[boxes->channel_count - 1].number + 1 : 0;
    sf_add_channel(
        platform, socket,
        (struct sf_channel){ unit->id > next ? unit->id : next, sf_mmio(unit->box_control, 4) });
}

void sf_find_tables(struct sf_platform *platform)
{
    struct search search = { .platform = platform };
    walk_functions(&search, true);
    if (search.tables == 0)
        walk_functions(&search, false);
    if (search.unit_count > 0)
        qsort(search.units, search.unit_count, sizeof *search.units, compare_units);

    for (size_t i = 0; i < search.unit_count; i++) {
        const struct listed_unit *listed = &search.units[i];
        if (i > 0 && compare_units(listed - 1, listed) == 0)
            continue;
        if (listed->unit.type == SF_TABLE_CHA)
            sf_socket_boxes(platform, listed->socket)->listed_slices++;
        else if (listed->unit.type == SF_TABLE_IMC)
            take_channel(platform, listed->socket, &listed->unit);
    }
    free(search.units);
}
