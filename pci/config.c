#include "pci/config.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "pci/ecam.h"
#include "pci/libpci.h"

enum { CONFIG_BYTES = 4096 };

/* The way to one function: once `open`, exactly one of the other two is set. */
struct route {
    _Atomic bool open;
    volatile uint32_t *mapped;
    struct pci_dev *device;
};

struct sf_pci {
    const char *root;
    struct sf_mmio *mmio;
    bool writable;
    pthread_mutex_t lock; /* for scanning, and for opening routes */
    _Atomic bool scanned;
    struct sf_pci_function *functions;
    struct route *routes;
    size_t count;
};

struct sf_pci *sf_pci_new(const char *root, struct sf_mmio *mmio, bool writable)
{
    struct sf_pci *pci = malloc(sizeof *pci);
    if (pci)
        *pci = (struct sf_pci){
            .root = root, .mmio = mmio, .writable = writable, .lock = PTHREAD_MUTEX_INITIALIZER
        };
    return pci;
}

void sf_pci_free(struct sf_pci *pci)
{
    if (!pci)
        return;
    for (size_t i = 0; pci->routes && i < pci->count; i++)
        sf_libpci_close(pci->routes[i].device);
    free(pci->routes);
    free(pci->functions);
    free(pci);
}

static enum sf_status scan(struct sf_pci *pci, struct sf_error *err)
{
    free(pci->functions);
    SF_TRY(sf_libpci_scan(pci->root, &pci->functions, &pci->count, err));
    pci->routes = calloc(pci->count + 1, sizeof *pci->routes);
    if (!pci->routes)
        return sf_fail_memory(err);
    if (pci->count > 0)
        qsort(pci->functions, pci->count, sizeof *pci->functions, sf_compare_pci_addresses);
    pci->scanned = true;
    return SF_OK;
}

enum sf_status sf_pci_list(struct sf_pci *pci, const struct sf_pci_function **functions,
                           size_t *count, struct sf_error *err)
{
    if (!pci->scanned) {
        pthread_mutex_lock(&pci->lock);
        enum sf_status status = pci->scanned ? SF_OK : scan(pci, err);
        pthread_mutex_unlock(&pci->lock);
        SF_TRY(status);
    }
    *functions = pci->functions;
    *count = pci->count;
    return SF_OK;
}

/* A mapping is trusted only if it shows the identity that the kernel gives: with a wrong base,
 * our writes would land in some other device. */
static volatile uint32_t *map_function(struct sf_pci *pci, const struct sf_pci_function *function)
{
    uint64_t physical;
    volatile void *page;
    if (!pci->mmio || sf_mmio_check(pci->mmio, NULL) != SF_OK ||
        !sf_ecam_find(pci->root, function->address, &physical) ||
        sf_mmio_map(pci->mmio, physical, &page, NULL) != SF_OK)
        return NULL;
    volatile uint32_t *registers = page;
    return registers[0] == ((uint32_t)function->id << 16 | function->vendor) ? registers : NULL;
}

static enum sf_status open_route(struct sf_pci *pci, const struct sf_pci_function *function,
                                 struct route *route, struct sf_error *err)
{
    route->mapped = map_function(pci, function);
    /* Reading may still work where writing does not, as in a container's read-only sysfs. */
    if (!route->mapped && !(pci->writable && sf_libpci_open(pci->root, function->address, true,
                                                            &route->device, NULL) == SF_OK))
        SF_TRY(sf_libpci_open(pci->root, function->address, false, &route->device, err));
    route->open = true;
    return SF_OK;
}

static enum sf_status find_route(struct sf_pci *pci, struct sf_pci_address address, uint64_t offset,
                                 struct route **out, struct sf_error *err)
{
    if (offset >= CONFIG_BYTES || offset % 4 != 0)
        return sf_fail(err, SF_INVALID, "it is not an aligned offset within configuration space");

    const struct sf_pci_function *all, key = { .address = address };
    size_t count;
    SF_TRY(sf_pci_list(pci, &all, &count, err));
    const struct sf_pci_function *function =
        count > 0 ? bsearch(&key, all, count, sizeof *all, sf_compare_pci_addresses) : NULL;
    if (!function)
        return sf_fail(err, SF_UNAVAILABLE, "there is no such PCI function");

    struct route *route = *out = &pci->routes[function - all];
    if (route->open)
        return SF_OK;
    pthread_mutex_lock(&pci->lock);
    enum sf_status status = route->open ? SF_OK : open_route(pci, function, route, err);
    pthread_mutex_unlock(&pci->lock);
    return status;
}

static enum sf_status explain(const struct sf_pci *pci, int cause, struct sf_error *err)
{
    if (cause == ENODATA && pci->writable && geteuid() != 0)
        return sf_fail(err, SF_DENIED,
                       "only root sees configuration space beyond 64 bytes; run with sudo");
    if (cause == ENODATA)
        return sf_fail(err, SF_UNAVAILABLE, "its config file in sysfs ends before that offset%s",
                       pci->writable ? ", as it does without CAP_SYS_ADMIN" : "");
    if (cause == EPERM)
        return sf_fail(err, SF_DENIED, "%s: kernel lockdown forbids it; " SF_LOCKDOWN_REMEDY,
                       strerror(cause));
    if (cause == EACCES)
        return sf_fail(err, SF_DENIED, "%s; it takes root and a writable /sys", strerror(cause));
    return sf_fail(err, SF_IO, "%s", strerror(cause));
}

enum sf_status sf_pci_read(struct sf_pci *pci, struct sf_pci_address address, uint64_t offset,
                           uint32_t *value, struct sf_error *err)
{
    struct route *route;
    SF_TRY(find_route(pci, address, offset, &route, err));
    if (route->mapped) {
        *value = route->mapped[offset / 4];
        return SF_OK;
    }
    const int cause = sf_libpci_read(route->device, offset, value);
    return cause == 0 ? SF_OK : explain(pci, cause, err);
}

enum sf_status sf_pci_write(struct sf_pci *pci, struct sf_pci_address address, uint64_t offset,
                            uint32_t value, struct sf_error *err)
{
    struct route *route;
    SF_TRY(find_route(pci, address, offset, &route, err));
    if (route->mapped) {
        route->mapped[offset / 4] = value;
        return SF_OK;
    }
    const int cause = sf_libpci_write(route->device, offset, value);
    return cause == 0 ? SF_OK : explain(pci, cause, err);
}
