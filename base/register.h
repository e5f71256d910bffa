/* The name of one hardware register, whichever space it lies in. */
#pragma once

#include <stdint.h>

enum sf_space { SF_SPACE_MSR, SF_SPACE_PCI, SF_SPACE_MMIO };

struct sf_pci_address {
    uint32_t segment; /* domains above 0xffff exist */
    uint8_t bus, device, function;
};

struct sf_pci_function {
    struct sf_pci_address address;
    uint16_t vendor, id;
    int node; /* -1 if the firmware does not say */
};

struct sf_register {
    enum sf_space space;
    unsigned bytes;            /* MSR 8; configuration space 4; MMIO 4 or 8 */
    int cpu;                   /* MSR only */
    struct sf_pci_address pci; /* configuration space only */
    uint64_t address;          /* MSR number, configuration offset or physical address */
};

static inline struct sf_register sf_msr(int cpu, uint32_t number)
{
    return (struct sf_register){ .space = SF_SPACE_MSR, .bytes = 8, .cpu = cpu, .address = number };
}

static inline struct sf_register sf_config(struct sf_pci_address pci, uint16_t offset)
{
    return (struct sf_register){ .space = SF_SPACE_PCI, .bytes = 4, .pci = pci, .address = offset };
}

static inline struct sf_register sf_mmio(uint64_t physical, unsigned bytes)
{
    return (struct sf_register){ .space = SF_SPACE_MMIO, .bytes = bytes, .address = physical };
}

/* For messages: "MSR 0xe01 on CPU 3", "offset 0xd8 of 0000:3a:0a.2". Returns `text`. */
char *sf_register_name(const struct sf_register *reg, char text[static 64]);

/* For qsort() and bsearch(), also of structures that start with such an address. */
int sf_compare_pci_addresses(const void *a, const void *b);
