/* This computer, or a capture of one, behind the machine interface. */
#pragma once

#include "machine/machine.h"

/* Fills in ops, self and `is`, and opens no device. `machine` must stay where it is. Whenever ops
 * is set, also after a failure, the caller ends it with ops->close and sf_topology_free().
 *
 * With a sysroot, or where hwloc's variables select another machine's topology, nothing live is
 * touched or reported, and a prerequisite that the capture is silent on is SF_INCONCLUSIVE. */
enum sf_status sf_host_open(const char *sysroot, struct sf_machine *machine, struct sf_error *err);
