/* What opening a platform found out, and the steps that find it. Discovery only reads. */
#pragma once

#include "counters/generation.h"
#include "counters/perf_pmu.h"

enum { SF_VENDOR_INTEL = 0x8086 };

enum sf_route { SF_ROUTE_NONE, SF_ROUTE_REGISTERS, SF_ROUTE_PERF };

struct sf_channel {
    unsigned number;         /* a missing channel leaves a gap */
    struct sf_register base; /* the layout's offsets count from here */
};

struct sf_socket_boxes {
    struct sf_channel *channels;
    size_t channel_count;
    struct sf_register *switches; /* each freezes many boxes at once */
    size_t switch_count;
    unsigned listed_slices; /* by the discovery tables */
};

struct sf_box_pmu {
    unsigned number;
    struct sf_perf_pmu pmu;
};

struct sf_unit_access {
    enum sf_route route;
    struct sf_error refusal; /* why there is no route */
    struct sf_box_pmu *pmus; /* the kernel's, by ascending box, whichever the route */
    size_t pmu_count;
    bool generic; /* they come from a kernel that does not know this processor */
};

struct sf_ubox {
    struct sf_pci_address address;
    int socket;
};

struct sf_discovery {
    const struct sf_generation_layout *layout; /* NULL unless it is a Xeon that we know */
    struct sf_unit_access units[SF_UNIT_COUNT];
    struct sf_socket_boxes *sockets;   /* beside the platform's */
    const struct sf_pci_function *pci; /* the machine's */
    size_t pci_count;
    struct sf_ubox *uboxes; /* none unless they account for every socket */
    size_t ubox_count;
    struct sf_error channel_fault; /* SF_OK unless the channels' registers must not be used */
    bool out_of_memory;            /* in any step */
};

/* ---- The steps, in order. What a step cannot read, it leaves unknown. ---- */

void sf_find_pmus(struct sf_platform *platform);
void sf_find_uboxes(struct sf_platform *platform);
void sf_find_tables(struct sf_platform *platform);
void sf_find_channels(struct sf_platform *platform);
void sf_find_slices(struct sf_platform *platform);

/* The socket that a PCI function serves, by its bus or by its NUMA node; -1 if unknown. */
int sf_socket_by_bus(const struct sf_platform *platform, const struct sf_pci_function *function);
int sf_socket_by_node(const struct sf_platform *platform, const struct sf_pci_function *function);

/* The most CHAs that a socket can have registers for. */
unsigned sf_slice_limit(const struct sf_platform *platform, int socket);

/* ---- What the steps share. ---- */

struct sf_socket_boxes *sf_socket_boxes(const struct sf_platform *platform, int socket);
void sf_add_channel(struct sf_platform *platform, int socket, struct sf_channel channel);
void sf_add_switch(struct sf_platform *platform, int socket, struct sf_register reg);
#define sf_platform_warn(platform, ...)                                                            \
    ((platform)->discovery->out_of_memory |= !sf_strings_add(&(platform)->warnings, __VA_ARGS__))

/* One register. All ones, which is what an absent device answers, is a failure. */
enum sf_status sf_read_present(struct sf_machine *machine, struct sf_register reg, uint64_t *value,
                               struct sf_error *err);

static inline bool sf_is_intel(const struct sf_pci_function *function, uint16_t id)
{
    return id != 0 && function->vendor == SF_VENDOR_INTEL && function->id == id;
}

/* A box's control, filter or box control. Outside MSR space they have 32 bits. */
static inline struct sf_register sf_box_register(struct sf_register base,
                                                 struct sf_register_row row, unsigned index)
{
    base.address += sf_row_offset(row, index);
    base.bytes = base.space == SF_SPACE_MSR ? 8 : 4;
    return base;
}
