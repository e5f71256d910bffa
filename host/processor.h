/* Which processor this is. */
#pragma once

#include <hwloc.h>

#include "machine/description.h"

/* From the files under `root`, else from what hwloc knows. `hwloc` may be NULL. */
void sf_host_identify(const char *root, hwloc_topology_t hwloc, struct sf_processor *out);

/* The texts of those files; "" for one that is absent. */
struct sf_processor_files {
    const char *cpuinfo, *modalias, *sysinfo, *service_levels;
};

void sf_processor_parse(const struct sf_processor_files *files, hwloc_topology_t hwloc,
                        struct sf_processor *out);

/* The trimmed value of the first "key : value" line; "" and false if there is none. */
bool sf_proc_field(const char *text, const char *key, char *value, size_t size);
