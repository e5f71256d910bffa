/* libpci, made to return its errors instead of printing them and exiting. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/register.h"

/* Every function under `root`, in no order; none if it has no PCI. The caller frees them. */
enum sf_status sf_libpci_scan(const char *root, struct sf_pci_function **functions, size_t *count,
                              struct sf_error *err);

/* One function's configuration space. Once open it needs no lock and no allocation. */
struct pci_dev;

enum sf_status sf_libpci_open(const char *root, struct sf_pci_address address, bool writable,
                              struct pci_dev **out, struct sf_error *err);
void sf_libpci_close(struct pci_dev *device); /* takes NULL */

/* These give 0, an errno, or ENODATA beyond the part that the kernel shows us. */
int sf_libpci_read(struct pci_dev *device, unsigned offset, uint32_t *value);
int sf_libpci_write(struct pci_dev *device, unsigned offset, uint32_t value);
