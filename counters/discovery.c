#include "counters/discovery.h"

#include "base/array.h"

struct sf_socket_boxes *sf_socket_boxes(const struct sf_platform *platform, int socket)
{
    const struct sf_socket *found = sf_platform_socket(platform, socket);
    return found ? &platform->discovery->sockets[found - platform->sockets] : NULL;
}

void sf_add_channel(struct sf_platform *platform, int socket, struct sf_channel channel)
{
    struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    if (!SF_APPEND(boxes->channels, boxes->channel_count, channel))
        platform->discovery->out_of_memory = true;
}

void sf_add_switch(struct sf_platform *platform, int socket, struct sf_register reg)
{
    struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    for (size_t i = 0; i < boxes->switch_count; i++)
        if (boxes->switches[i].space == reg.space && boxes->switches[i].address == reg.address)
            return;
    if (!SF_APPEND(boxes->switches, boxes->switch_count, reg))
        platform->discovery->out_of_memory = true;
}

enum sf_status sf_read_present(struct sf_machine *machine, struct sf_register reg, uint64_t *value,
                               struct sf_error *err)
{
    char name[64];
    SF_TRY(sf_machine_read_registers(machine, &reg, 1, value, err));
    if (*value == UINT64_MAX >> (64 - 8 * reg.bytes))
        return sf_fail(err, SF_IO, "%s reads as all ones: its device is hidden or gone",
                       sf_register_name(&reg, name));
    return SF_OK;
}
