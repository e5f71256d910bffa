/* Memory channels that are PCI functions, or lie in a window that a PCI function points to. */
#include "counters/discovery.h"

static bool has_channel(const struct sf_socket_boxes *boxes, unsigned number)
{
    for (size_t i = 0; i < boxes->channel_count; i++)
        if (boxes->channels[i].number == number)
            return true;
    return false;
}

/* Counts under the wrong socket's name would be worse than none. */
static void add(struct sf_platform *platform, const struct sf_pci_function *function,
                struct sf_channel channel)
{
    const int socket = sf_socket_by_bus(platform, function);
    const struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    const struct sf_pci_address *at = &function->address;
    if (socket < 0 || (boxes && has_channel(boxes, channel.number)))
        sf_error_set(&platform->discovery->channel_fault, SF_UNAVAILABLE,
                     "neither the Ubox nor the NUMA node tells which socket has the memory "
                     "controller at %04x:%02x:%02x.%x",
                     at->segment, at->bus, at->device, at->function);
    else if (boxes)
        sf_add_channel(platform, socket, channel);
}

static void add_function(struct sf_platform *platform, const struct sf_pci_function *function)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    for (unsigned n = 0; n < layout->units[SF_UNIT_IMC]->most_boxes; n++) {
        const struct sf_channel_function *expected = &layout->channel_functions[n];
        if (sf_is_intel(function, expected->id) && function->address.device == expected->device &&
            function->address.function == expected->function)
            add(platform, function, (struct sf_channel){ n, sf_config(function->address, 0) });
    }
}

static enum sf_status add_window(struct sf_platform *platform,
                                 const struct sf_pci_function *function, struct sf_error *err)
{
    enum { WINDOW_BASE = 0xd0 };
    const struct sf_channel_window *window = &platform->discovery->layout->channel_window;
    uint64_t base, bar;
    SF_TRY(
        sf_read_present(platform->machine, sf_config(function->address, WINDOW_BASE), &base, err));
    base = (base & 0x1fffffff) << 23;
    if (base == 0)
        return sf_fail(err, SF_UNAVAILABLE, "the firmware gave the memory controllers no address");

    for (unsigned controller = 0; controller < window->bars.count; controller++) {
        const uint16_t offset = sf_row_offset(window->bars, controller);
        SF_TRY(sf_read_present(platform->machine, sf_config(function->address, offset), &bar, err));
        const uint64_t first = base + ((bar & 0x7ff) << 12) + window->channels.base;
        for (unsigned c = 0; c < window->channels.count; c++) {
            const struct sf_channel channel = { controller * window->channels.count + c,
                                                sf_mmio(first + c * window->channels.step, 4) };
            /* A controller that is fused off answers all ones. Without /dev/mem we cannot ask. */
            uint64_t control = 0;
            sf_machine_read_registers(platform->machine, &channel.base, 1, &control, NULL);
            if (control != UINT32_MAX)
                add(platform, function, channel);
        }
    }
    return SF_OK;
}

static bool some_socket_has(const struct sf_platform *platform, unsigned number)
{
    for (size_t s = 0; s < platform->socket_count; s++)
        if (has_channel(&platform->discovery->sockets[s], number))
            return true;
    return false;
}

static void name_missing_functions(struct sf_platform *platform, size_t s)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct sf_socket_boxes *boxes = &platform->discovery->sockets[s];
    for (unsigned n = 0; boxes->channel_count && n < layout->units[SF_UNIT_IMC]->most_boxes; n++) {
        const struct sf_channel_function *expected = &layout->channel_functions[n];
        if (!has_channel(boxes, n) && (!layout->channels_vary || some_socket_has(platform, n)))
            sf_platform_warn(platform,
                             "socket %d: memory channel %u (PCI function 8086:%04x at %02x.%x) is "
                             "missing, so any traffic on it goes uncounted",
                             platform->sockets[s].id, n, expected->id, expected->device,
                             expected->function);
    }
}

void sf_find_channels(struct sf_platform *platform)
{
    struct sf_discovery *found = platform->discovery;
    for (size_t i = 0; i < found->pci_count; i++) {
        if (found->layout->channel_functions)
            add_function(platform, &found->pci[i]);
        else if (sf_is_intel(&found->pci[i], found->layout->channel_window.id))
            add_window(platform, &found->pci[i], &found->channel_fault);
    }
    for (size_t s = 0; found->layout->channel_functions && s < platform->socket_count; s++)
        name_missing_functions(platform, s);
}
