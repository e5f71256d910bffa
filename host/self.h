/* What `self` is in the host's operations. Private to host/. */
#pragma once

#include <hwloc.h>

#include "machine/machine.h"
#include "msr/msr.h"
#include "pci/config.h"

struct sf_host {
    const struct sf_description *is;
    char *root; /* put before every path: "" for this computer */
    bool live;
    hwloc_topology_t hwloc; /* NULL for a capture without a topology */

    enum sf_msr_driver driver;
    struct sf_msrs *msrs[2]; /* by driver */
    struct sf_mmio *mmio;
    struct sf_pci *pci;
};

#define SF_HOST_CAPTURED                                                                           \
    "--sysroot or hwloc's variables name a capture of a machine, which cannot be measured"

static inline enum sf_status sf_host_need_live(const struct sf_host *host, struct sf_error *err)
{
    return host->live ? SF_OK : sf_fail(err, SF_UNAVAILABLE, SF_HOST_CAPTURED);
}
