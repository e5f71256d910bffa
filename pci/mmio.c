#include "pci/mmio.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/system.h"

/* One page at a time, because a single refused page fails a whole mapping. */
struct page {
    uint64_t physical;
    char *mapped;
    struct page *next;
};

struct sf_mmio {
    const char *root;
    size_t page_bytes;
    pthread_mutex_t lock; /* for opening and adding; the list is read without it */
    int fd;
    struct page *_Atomic pages;
};

struct sf_mmio *sf_mmio_new(const char *root)
{
    struct sf_mmio *mmio = malloc(sizeof *mmio);
    if (mmio)
        *mmio = (struct sf_mmio){
            .root = root, .page_bytes = getpagesize(), .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1
        };
    return mmio;
}

void sf_mmio_free(struct sf_mmio *mmio)
{
    if (!mmio)
        return;
    for (struct page *page = mmio->pages, *next; page; page = next) {
        next = page->next;
        munmap(page->mapped, mmio->page_bytes);
        free(page);
    }
    if (mmio->fd >= 0)
        close(mmio->fd);
    free(mmio);
}

static const char *open_remedy(const char *root, int cause)
{
    if (cause == ENOENT || cause == ENXIO)
        return "; the kernel lacks CONFIG_DEVMEM, or a container hides it; use --access perf";
    if (cause != EACCES && cause != EPERM)
        return sf_descriptors_remedy(cause);
    if (geteuid() != 0)
        return "; run with sudo";
    if (sf_system_check_lockdown(root, NULL) != SF_OK)
        return ": kernel lockdown forbids it; " SF_LOCKDOWN_REMEDY;
    return "; it needs CAP_SYS_RAWIO and a kernel without lockdown";
}

static enum sf_status open_device(struct sf_mmio *mmio, struct sf_error *err)
{
    if (mmio->fd >= 0)
        return SF_OK;
    char path[PATH_MAX];
    SF_TRY(sf_path(path, err, "%s/dev/mem", mmio->root));
    do
        mmio->fd = open(path, O_RDWR | O_SYNC | O_CLOEXEC); /* O_SYNC makes it uncached */
    while (sf_descriptors_retry(mmio->fd));
    if (mmio->fd >= 0)
        return SF_OK;

    const int cause = errno;
    return sf_fail(err, cause == EACCES || cause == EPERM ? SF_DENIED : SF_UNAVAILABLE,
                   "cannot open /dev/mem: %s%s", strerror(cause), open_remedy(mmio->root, cause));
}

enum sf_status sf_mmio_check(struct sf_mmio *mmio, struct sf_error *err)
{
    pthread_mutex_lock(&mmio->lock);
    enum sf_status status = open_device(mmio, err);
    pthread_mutex_unlock(&mmio->lock);
    return status;
}

static struct page *find_page(const struct sf_mmio *mmio, uint64_t physical)
{
    struct page *page = mmio->pages;
    while (page && page->physical != physical)
        page = page->next;
    return page;
}

static enum sf_status add_page(struct sf_mmio *mmio, uint64_t physical, struct page **out,
                               struct sf_error *err)
{
    SF_TRY(open_device(mmio, err));
    void *mapped =
        mmap(NULL, mmio->page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, mmio->fd, (off_t)physical);
    if (mapped == MAP_FAILED && errno == EPERM)
        return sf_fail(err, SF_DENIED,
                       "/dev/mem refuses this range: %s; boot with iomem=relaxed, or use "
                       "--access perf",
                       strerror(errno));
    if (mapped == MAP_FAILED)
        return sf_fail_errno(err, "cannot map /dev/mem");

    struct page *page = malloc(sizeof *page);
    if (!page) {
        munmap(mapped, mmio->page_bytes);
        return sf_fail_memory(err);
    }
    *page = (struct page){ .physical = physical, .mapped = mapped, .next = mmio->pages };
    mmio->pages = page;
    *out = page;
    return SF_OK;
}

enum sf_status sf_mmio_map(struct sf_mmio *mmio, uint64_t physical, volatile void **out,
                           struct sf_error *err)
{
    const uint64_t offset = physical & (mmio->page_bytes - 1);
    struct page *page = find_page(mmio, physical - offset);
    if (!page) {
        pthread_mutex_lock(&mmio->lock);
        enum sf_status status = add_page(mmio, physical - offset, &page, err);
        pthread_mutex_unlock(&mmio->lock);
        SF_TRY(status);
    }
    *out = page->mapped + offset;
    return SF_OK;
}

static enum sf_status map_register(struct sf_mmio *mmio, uint64_t physical, unsigned bytes,
                                   volatile void **out, struct sf_error *err)
{
    if ((bytes != 4 && bytes != 8) || physical % bytes != 0)
        return sf_fail(err, SF_INVALID, "it is not an aligned register of 4 or 8 bytes");
    return sf_mmio_map(mmio, physical, out, err);
}

enum sf_status sf_mmio_read(struct sf_mmio *mmio, uint64_t physical, unsigned bytes,
                            uint64_t *value, struct sf_error *err)
{
    volatile void *at;
    SF_TRY(map_register(mmio, physical, bytes, &at, err));
    *value = bytes == 8 ? *(volatile uint64_t *)at : *(volatile uint32_t *)at;
    return SF_OK;
}

enum sf_status sf_mmio_write(struct sf_mmio *mmio, uint64_t physical, unsigned bytes,
                             uint64_t value, struct sf_error *err)
{
    volatile void *at;
    SF_TRY(map_register(mmio, physical, bytes, &at, err));
    if (bytes == 8)
        *(volatile uint64_t *)at = value;
    else
        *(volatile uint32_t *)at = value;
    return SF_OK;
}
