/* Every register that the layout names, and the bits of it that we may ever write. */
#pragma once

#include "counters/generation.h"

struct sf_named_msr {
    uint32_t number;
    uint64_t writable; /* 0 if we only read it */
    bool socket_wide;  /* any CPU of the socket reaches the same register */
    const char *part;  /* "cha" */
    int box;           /* -1 where there is only one */
    const char *role;  /* "control" */
    int index;         /* -1 where there is only one */
};

typedef void sf_msr_visitor(void *context, const struct sf_named_msr *msr);

/* Visits the MSRs of a socket of a known Xeon, for as many slices as its generation can have. */
void sf_named_msrs(const struct sf_platform *platform, int socket, sf_msr_visitor *visit,
                   void *context);

struct sf_permit {
    uint64_t writable; /* 0 unless the layout names the register for this socket */
    bool socket_wide;
};

struct sf_permit sf_named_permit(const struct sf_platform *platform, int socket,
                                 const struct sf_register *reg);

/* The bits of a core's control that show a counter of the kernel's, such as the NMI watchdog's.
 * They are known by their overflow interrupt, which only the kernel can take. */
uint64_t sf_kernel_bits(const struct sf_generation_layout *layout, const struct sf_register *reg,
                        uint64_t value);
