#include "pci/libpci.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pci/pci.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/system.h"

#define DEVICES "/sys/bus/pci/devices"

/* libpci's handlers take no context, so theirs is kept for each thread. */
static _Thread_local struct trap {
    jmp_buf back;
    char message[256];
} * trap;
static _Thread_local int warned_of;

static PCI_NONRET SF_PRINTF(1, 2) void on_error(char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trap->message, sizeof trap->message, format, arguments);
    va_end(arguments);
    longjmp(trap->back, 1);
}

/* A failed open, read or write is only a warning to libpci, given while errno still says why. */
static void on_warning(char *format, ...)
{
    (void)format;
    warned_of = errno;
}

struct job {
    const char *root;
    struct pci_access *access;
    struct sf_pci_address address;
    struct pci_dev *device;
};

/* Starts libpci and runs `work`. On success the caller ends job->access. */
static enum sf_status run(void (*work)(struct job *), struct job *job, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/sys/bus/pci", job->root));
    job->access = pci_alloc();
    job->access->error = on_error;
    job->access->warning = on_warning;
    job->access->method = PCI_ACCESS_SYS_BUS_PCI;

    struct trap here;
    trap = &here;
    if (setjmp(here.back) != 0) {
        trap = NULL;
        pci_cleanup(job->access);
        return sf_fail(err, SF_IO, "libpci: %s", here.message);
    }
    pci_set_param(job->access, "sysfs.path", path);
    pci_init(job->access);
    work(job);
    trap = NULL;
    return SF_OK;
}

static void scan(struct job *job)
{
    pci_scan_bus(job->access);
    for (struct pci_dev *device = job->access->devices; device; device = device->next)
        pci_fill_info(device, PCI_FILL_IDENT | PCI_FILL_NUMA_NODE);
}

static bool is_stray(const char *name)
{
    unsigned segment;
    int length = 0;
    return name[0] != '.' && (sscanf(name, "%8x:%*2x:%*2x.%*1d%n", &segment, &length) != 1 ||
                              length == 0 || segment > INT_MAX);
}

/* libpci rejects a stray name too, but then loses the folder's handle and descriptor. */
static enum sf_status check_names(const char *root, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s" DEVICES, root));
    DIR *folder = opendir(path);
    if (!folder)
        return sf_fail_errno(err, "cannot list %s", path);
    enum sf_status status = SF_OK;
    for (const struct dirent *entry; status == SF_OK && (entry = readdir(folder));)
        if (is_stray(entry->d_name))
            status = sf_fail(err, SF_INVALID, "%s/%s is not named after a PCI function", path,
                             entry->d_name);
    closedir(folder);
    return status;
}

enum sf_status sf_libpci_scan(const char *root, struct sf_pci_function **functions, size_t *count,
                              struct sf_error *err)
{
    *functions = NULL;
    *count = 0;
    if (!sf_system_has(root, DEVICES))
        return SF_OK;
    SF_TRY(check_names(root, err));
    struct job job = { .root = root };
    SF_TRY(run(scan, &job, err));

    size_t total = 0;
    for (const struct pci_dev *device = job.access->devices; device; device = device->next)
        total++;
    struct sf_pci_function *list = calloc(total + 1, sizeof *list);
    for (const struct pci_dev *device = job.access->devices; list && device; device = device->next)
        list[(*count)++] = (struct sf_pci_function){
            .address = { device->domain, device->bus, device->dev, device->func },
            .vendor = device->vendor_id,
            .id = device->device_id,
            .node = device->known_fields & PCI_FILL_NUMA_NODE ? device->numa_node : -1,
        };
    pci_cleanup(job.access);
    *functions = list;
    return list ? SF_OK : sf_fail_memory(err);
}

static void get_device(struct job *job)
{
    const struct sf_pci_address at = job->address;
    job->device = pci_get_dev(job->access, (int)at.segment, at.bus, at.device, at.function);
}

/* libpci keeps one file open for each pci_access, so every function gets its own. */
enum sf_status sf_libpci_open(const char *root, struct sf_pci_address address, bool writable,
                              struct pci_dev **out, struct sf_error *err)
{
    struct job job = { .root = root, .address = address };
    SF_TRY(run(get_device, &job, err));
    job.access->writeable = writable;

    uint32_t identity;
    int cause;
    do
        errno = cause = sf_libpci_read(job.device, 0, &identity); /* opens the file */
    while (sf_descriptors_retry(job.access->fd));
    if (cause != 0) {
        sf_libpci_close(job.device);
        return sf_fail(err, cause == EACCES ? SF_DENIED : SF_UNAVAILABLE,
                       "cannot open its config file in sysfs: %s%s", strerror(cause),
                       sf_descriptors_remedy(cause));
    }
    fcntl(job.access->fd, F_SETFD, FD_CLOEXEC);
    *out = job.device;
    return SF_OK;
}

void sf_libpci_close(struct pci_dev *device)
{
    if (!device)
        return;
    struct pci_access *access = device->access;
    pci_free_dev(device);
    pci_cleanup(access);
}

/* The block calls, because pci_read_long() turns a failure into all ones. */
int sf_libpci_read(struct pci_dev *device, unsigned offset, uint32_t *value)
{
    warned_of = ENODATA;
    if (!pci_read_block(device, (int)offset, (u8 *)value, sizeof *value))
        return warned_of;
    *value = le32toh(*value);
    return 0;
}

int sf_libpci_write(struct pci_dev *device, unsigned offset, uint32_t value)
{
    if (!device->access->writeable)
        return EACCES;
    value = htole32(value);
    warned_of = ENODATA;
    errno = ENODATA; /* a short write is warned of too, and sets none */
    return pci_write_block(device, (int)offset, (u8 *)&value, sizeof value) ? 0 : warned_of;
}
