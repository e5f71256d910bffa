/* PCI functions and their configuration space: memory-mapped where the kernel allows it, and
 * through libpci elsewhere. Safe on several threads. */
#pragma once

#include <stdbool.h>

#include "base/register.h"
#include "pci/mmio.h"

struct sf_pci;

/* Scans nothing yet. With a NULL `mmio` it always goes through libpci. NULL if out of memory.
 * `root` and `mmio` must outlive it. */
struct sf_pci *sf_pci_new(const char *root, struct sf_mmio *mmio, bool writable);
void sf_pci_free(struct sf_pci *pci);

/* Sorted by address. The list belongs to `pci`. */
enum sf_status sf_pci_list(struct sf_pci *pci, const struct sf_pci_function **functions,
                           size_t *count, struct sf_error *err);

/* A function that was used before takes no lock and no allocation. */
enum sf_status sf_pci_read(struct sf_pci *pci, struct sf_pci_address address, uint64_t offset,
                           uint32_t *value, struct sf_error *err);
enum sf_status sf_pci_write(struct sf_pci *pci, struct sf_pci_address address, uint64_t offset,
                            uint32_t value, struct sf_error *err);
