#include "base/register.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/order.h"

char *sf_register_name(const struct sf_register *reg, char text[static 64])
{
    if (reg->space == SF_SPACE_MSR)
        snprintf(text, 64, "MSR 0x%" PRIx64 " on CPU %d", reg->address, reg->cpu);
    else if (reg->space == SF_SPACE_PCI)
        snprintf(text, 64, "offset 0x%" PRIx64 " of %04" PRIx32 ":%02x:%02x.%x", reg->address,
                 reg->pci.segment, reg->pci.bus, reg->pci.device, reg->pci.function);
    else
        snprintf(text, 64, "MMIO address 0x%" PRIx64, reg->address);
    return text;
}

static uint64_t rank(const struct sf_pci_address *pci)
{
    return (uint64_t)pci->segment << 24 | pci->bus << 16 | pci->device << 8 | pci->function;
}

int sf_compare_pci_addresses(const void *a, const void *b)
{
    return SF_ORDER(rank(a), rank(b));
}
