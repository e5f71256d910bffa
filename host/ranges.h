/* The physical addresses that each NUMA node holds. */
#pragma once

#include "machine/description.h"

/* Gives each node its ranges, where the kernel tells. The nodes own them, also after a failure. */
enum sf_status sf_host_read_ranges(const char *root, struct sf_node *nodes, size_t count,
                                   struct sf_error *err);

/* From the first to the last page of a node's zones, in the text of /proc/zoneinfo. It is empty
 * if the node has no memory. */
struct sf_range sf_zoneinfo_span(const char *text, int node, uint64_t page_bytes);
