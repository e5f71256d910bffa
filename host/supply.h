/* How much the kernel can give, asked beforehand: asking by trying wakes the OOM killer. */
#pragma once

#include "machine/memory.h"

/* Ordinary memory that can be had without swapping, on `node` (-1 for any) and in our cgroup. */
uint64_t sf_supply_of_memory(int node);
/* hugetlb pages that are free and promised to nobody, or that the kernel may make on demand. */
size_t sf_supply_of_hugetlb(size_t page_bytes, int node);
/* Mappings that this process may still make, leaving some for the rest of the program. */
size_t sf_supply_of_mappings(void);

/* Says that `needed` pages of the request's kind were wanted and only `had` were to be had, and
 * what to do about it. */
enum sf_status sf_supply_fail(const struct sf_page_request *request, size_t needed, size_t had,
                              struct sf_error *err);
