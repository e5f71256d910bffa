/* Every register that the layout names, and the bits of it that we may ever write. */
#pragma once

#include "counters/generation.h"

/* A counter stands still while these bits of its control are clear. */
struct sf_gate {
    uint64_t address; /* of the control, on the same CPU or device */
    uint64_t bits;    /* 0 for all but the counters that we may write */
};

struct sf_permit {
    uint64_t writable; /* 0 if we only read the register, or the layout does not name it */
    bool socket_wide;  /* any CPU of the socket reaches the same register */
    struct sf_gate gate;
};

struct sf_named_msr {
    uint32_t number;
    struct sf_permit permit;
    const char *part; /* "cha" */
    int box;          /* -1 where there is only one */
    const char *role; /* "control" */
    int index;        /* -1 where there is only one */
};

typedef void sf_msr_visitor(void *context, const struct sf_named_msr *msr);

/* Visits the MSRs of a socket of a known Xeon, for as many slices as its generation can have. */
void sf_named_msrs(const struct sf_platform *platform, int socket, sf_msr_visitor *visit,
                   void *context);

struct sf_permit sf_named_permit(const struct sf_platform *platform, int socket,
                                 const struct sf_register *reg);

/* The bits of a core's control that show a counter of the kernel's, such as the NMI watchdog's.
 * They are known by their overflow interrupt, which only the kernel can take. */
uint64_t sf_kernel_bits(const struct sf_generation_layout *layout, const struct sf_register *reg,
                        uint64_t value);
