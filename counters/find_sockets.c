/* Which socket a PCI function belongs to. */
#include "base/array.h"
#include "counters/discovery.h"

/* The map holds a node id for each of eight packages. Above bit 2 the id register has other
 * fields, which are not zero on large machines. */
static int read_package(struct sf_platform *platform, struct sf_pci_address ubox)
{
    const struct sf_ubox_layout *layout = &platform->discovery->layout->ubox;
    uint64_t node, map;
    if (sf_read_present(platform->machine, sf_config(ubox, layout->node_id), &node, NULL) !=
            SF_OK ||
        sf_read_present(platform->machine, sf_config(ubox, layout->node_map), &map, NULL) != SF_OK)
        return -1;
    for (int package = 0; package < 8; package++)
        if ((map >> 3 * package & 7) == (node & 7))
            return package;
    return -1;
}

/* With one Ubox hidden, its neighbour would seem to own both sockets' buses. */
static bool one_for_each_socket(const struct sf_platform *platform)
{
    const struct sf_discovery *found = platform->discovery;
    for (size_t s = 0; s < platform->socket_count; s++) {
        size_t count = 0;
        for (size_t i = 0; i < found->ubox_count; i++)
            count += found->uboxes[i].socket == platform->sockets[s].id;
        if (count != 1)
            return false;
    }
    return true;
}

/* Good enough to show how many channels a socket has, but never to count on them. */
static int guess_package(const struct sf_platform *platform, const struct sf_pci_function *ubox)
{
    const size_t earlier = platform->discovery->ubox_count;
    const int socket = sf_socket_by_node(platform, ubox);
    return socket < 0 && earlier < platform->socket_count ? platform->sockets[earlier].id : socket;
}

void sf_find_uboxes(struct sf_platform *platform)
{
    struct sf_discovery *found = platform->discovery;
    /* Without configuration space, as in a capture, no channel can be programmed either. */
    const bool readable = sf_machine_check(platform->machine, SF_NEED_PCI_CONFIG, NULL) == SF_OK;
    for (size_t i = 0; i < found->pci_count; i++) {
        const struct sf_pci_function *function = &found->pci[i];
        if (!sf_is_intel(function, found->layout->ubox.id))
            continue;
        const struct sf_ubox ubox = { function->address,
                                      readable ? read_package(platform, function->address)
                                               : guess_package(platform, function) };
        if (!SF_APPEND(found->uboxes, found->ubox_count, ubox))
            found->out_of_memory = true;
    }
    if (!one_for_each_socket(platform))
        found->ubox_count = 0;
}

int sf_socket_by_node(const struct sf_platform *platform, const struct sf_pci_function *function)
{
    /* Firmware may name the node for only some of the functions on a bus. */
    const struct sf_discovery *found = platform->discovery;
    int id = function->node;
    for (size_t i = 0; id < 0 && i < found->pci_count; i++)
        if (found->pci[i].address.segment == function->address.segment &&
            found->pci[i].address.bus == function->address.bus)
            id = found->pci[i].node;

    const struct sf_node *node = sf_topology_node(&platform->machine->is.topology, id);
    if (node)
        return node->socket;
    return platform->socket_count == 1 ? platform->sockets[0].id : -1;
}

int sf_socket_by_bus(const struct sf_platform *platform, const struct sf_pci_function *function)
{
    const struct sf_discovery *found = platform->discovery;
    const int direction = found->layout->ubox.owns_higher_buses ? 1 : -1;
    int socket = -1, nearest = INT32_MAX;
    for (size_t i = 0; i < found->ubox_count; i++) {
        const struct sf_ubox *ubox = &found->uboxes[i];
        const int edge = ubox->address.bus + found->layout->ubox.buses_after;
        const int distance = direction * (function->address.bus - edge);
        if (ubox->address.segment == function->address.segment && distance >= 0 &&
            distance < nearest) {
            nearest = distance;
            socket = ubox->socket;
        }
    }
    return socket >= 0 ? socket : sf_socket_by_node(platform, function);
}
