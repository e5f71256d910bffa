/* Where the firmware put memory-mapped configuration space. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/register.h"

/* Each gives the physical address of a function's 4 KiB, or false if it does not cover it. */

/* From ACPI's MCFG tables, else from /proc/iomem. */
bool sf_ecam_find(const char *root, struct sf_pci_address function, uint64_t *physical);

bool sf_ecam_from_mcfg(const uint8_t *table, size_t length, struct sf_pci_address function,
                       uint64_t *physical);
bool sf_ecam_from_iomem(const char *text, struct sf_pci_address function, uint64_t *physical);
