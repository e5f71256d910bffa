/* Device registers at physical addresses, through /dev/mem. Safe on several threads. */
#pragma once

#include "base/error.h"

struct sf_mmio;

/* Opens nothing yet. NULL if out of memory. `root` must outlive it. */
struct sf_mmio *sf_mmio_new(const char *root);
void sf_mmio_free(struct sf_mmio *mmio);

/* Whether /dev/mem opens. */
enum sf_status sf_mmio_check(struct sf_mmio *mmio, struct sf_error *err);

/* A pointer that is good to the end of its page, until sf_mmio_free(). A page that was mapped
 * before takes no lock and no allocation. */
enum sf_status sf_mmio_map(struct sf_mmio *mmio, uint64_t physical, volatile void **out,
                           struct sf_error *err);

/* One access of 4 or 8 bytes. */
enum sf_status sf_mmio_read(struct sf_mmio *mmio, uint64_t physical, unsigned bytes,
                            uint64_t *value, struct sf_error *err);
enum sf_status sf_mmio_write(struct sf_mmio *mmio, uint64_t physical, unsigned bytes,
                             uint64_t value, struct sf_error *err);
