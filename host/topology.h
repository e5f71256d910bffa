/* CPUs, sockets, nodes and caches from hwloc, and binding threads to CPUs. */
#pragma once

#include "host/self.h"

/* This computer's, or with a non-empty `root` that capture's. */
enum sf_status sf_host_load_hwloc(const char *root, hwloc_topology_t *out, struct sf_error *err);

/* The processor must be known already. */
enum sf_status sf_host_read_topology(const struct sf_host *host, struct sf_topology *out,
                                     struct sf_error *err);

enum sf_status sf_host_pin(void *self, int cpu, struct sf_error *err);
