#include "host/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/memfd.h>
#include <numa.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "host/supply.h"

/* Newer than some C libraries that we build on; an older kernel answers EINVAL. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#define MAX_BYTES (UINT64_C(1) << 46)

enum { BATCH = 512 };

struct host_pages {
    struct sf_pages is;
    int file;     /* -1 for private memory */
    char *spare;  /* private memory: where a page waits during a swap */
    bool *seam;   /* whether a swap has cut the mapping just before each slot */
    size_t seams; /* each costs one of the process's limited mappings */
    size_t max_seams;
};

static bool is_hugetlb(enum sf_page_size size)
{
    return size == SF_PAGE_2M || size == SF_PAGE_1G;
}

static char *slot(const struct sf_pages *pages, size_t index)
{
    return (char *)pages->data + index * pages->page_bytes;
}

/* Address space only, aligned so that huge pages fit. NULL on failure. */
static char *reserve(size_t bytes, size_t alignment)
{
    char *area = mmap(NULL, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)area % alignment;
    if (lead)
        munmap(area, lead);
    munmap(area + lead + bytes, alignment - lead);
    return area + lead;
}

/* Reserves no hugetlb pages: that would ignore the node, and all are faulted in at once anyway. */
static enum sf_status map_slots(struct host_pages *p, size_t first, size_t count, uint64_t offset,
                                int extra_flags, struct sf_error *err)
{
    size_t bytes = count * p->is.page_bytes;
    int flags = p->file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED | MAP_NORESERVE;
    if (mmap(slot(&p->is, first), bytes, PROT_READ | PROT_WRITE, flags | extra_flags | MAP_FIXED,
             p->file, (off_t)offset) == MAP_FAILED)
        return sf_fail_errno(err, "cannot map %zu bytes", bytes);
    if (!is_hugetlb(p->is.size)) /* a kernel that refuses shows in fault_in() */
        madvise(slot(&p->is, first), bytes,
                p->is.size == SF_PAGE_THP ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return SF_OK;
}

/* hugetlb pages always come from a file, because mremap() cannot move them before Linux 5.16. */
static enum sf_status make_file(struct host_pages *p, struct sf_error *err)
{
    unsigned kind = p->is.size == SF_PAGE_2M   ? MFD_HUGETLB | MFD_HUGE_2MB
                    : p->is.size == SF_PAGE_1G ? MFD_HUGETLB | MFD_HUGE_1GB
                                               : 0;
    p->file = memfd_create("sfkit-pool", MFD_CLOEXEC | kind);
    if (p->file < 0 || ftruncate(p->file, (off_t)(p->is.count * p->is.page_bytes)) != 0)
        return sf_fail_errno(err, "cannot make a file in memory for %zu pages", p->is.count);
    p->is.file_offsets = calloc(p->is.count, sizeof *p->is.file_offsets);
    if (!p->is.file_offsets)
        return sf_fail_memory(err);
    for (size_t i = 0; i < p->is.count; i++)
        p->is.file_offsets[i] = i * p->is.page_bytes;
    return SF_OK;
}

/* Containers often forbid the NUMA calls, which does no harm where there is one node. */
static bool has_choice_of_nodes(void)
{
    return numa_max_node() > 0;
}

static enum sf_status bind_to_node(const struct sf_pages *pages, struct sf_error *err)
{
    if (pages->node < 0 || (pages->node == 0 && !has_choice_of_nodes()))
        return SF_OK;
    struct bitmask *nodes = numa_bitmask_setbit(numa_allocate_nodemask(), (unsigned)pages->node);
    enum sf_status status = SF_OK;
    if (mbind(pages->data, pages->count * pages->page_bytes, MPOL_BIND, nodes->maskp,
              nodes->size + 1, 0) != 0)
        status = errno == EINVAL
                     ? sf_fail(err, SF_UNAVAILABLE,
                               "node %d has no memory that this cpuset may use", pages->node)
                     : sf_fail_errno(err, "cannot bind memory to node %d", pages->node);
    numa_bitmask_free(nodes);
    return status;
}

static enum sf_status check_node(const struct sf_pages *pages, struct sf_error *err)
{
    if (pages->node < 0 || !has_choice_of_nodes())
        return SF_OK;
    for (size_t i = 0; i < pages->count; i++) {
        int node;
        if (get_mempolicy(&node, NULL, 0, slot(pages, i), MPOL_F_NODE | MPOL_F_ADDR) != 0)
            return sf_fail_errno(err, "cannot tell which node a page is on");
        if (node != pages->node)
            return sf_fail(err, SF_UNAVAILABLE, "the kernel gave a page of node %d, not node %d",
                           node, pages->node);
    }
    return SF_OK;
}

/* After a store to its first byte, the last one is resident only if the page is huge. */
static bool is_huge(char *page)
{
    unsigned char resident;
    return mincore(page + SF_HUGE_BYTES - SF_SMALL_BYTES, 1, &resident) == 0 && resident & 1;
}

/* Where a store of ours to a hugetlb page would raise SIGBUS, the kernel's gives EFAULT. */
static bool fault_in(const struct sf_pages *pages, size_t index, int zeros)
{
    char *page = slot(pages, index);
    if (is_hugetlb(pages->size))
        return read(zeros, page, 1) == 1;
    *(volatile char *)page = 0;
    return pages->size == SF_PAGE_4K || is_huge(page) ||
           madvise(page, SF_HUGE_BYTES, MADV_COLLAPSE) == 0;
}

static void give_back(struct host_pages *p, size_t keep)
{
    struct sf_pages *pages = &p->is;
    if (keep >= pages->count)
        return;
    if (pages->data)
        munmap(slot(pages, keep), (pages->count - keep) * pages->page_bytes);
    for (size_t i = keep; keep && pages->file_offsets && i < pages->count; i++)
        fallocate(p->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)pages->file_offsets[i], (off_t)pages->page_bytes);
    pages->count = keep;
}

/* Stops at the first page that the kernel does not give, and keeps those before it. */
static enum sf_status populate(struct host_pages *p, struct sf_error *err)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (zeros < 0)
        return sf_fail_errno(err, "cannot open /dev/zero");
    size_t had = 0;
    while (had < p->is.count && !sf_interrupt_signal() && fault_in(&p->is, had, zeros))
        had++;
    close(zeros);
    give_back(p, had);
    return sf_interrupt_check(err);
}

static enum sf_status make_slots(struct host_pages *p, bool inheritable, struct sf_error *err)
{
    struct sf_pages *pages = &p->is;
    if (inheritable || is_hugetlb(pages->size))
        SF_TRY(make_file(p, err));
    else if (!(p->spare = reserve(pages->page_bytes, pages->page_bytes)))
        return sf_fail_errno(err, "cannot reserve address space");
    pages->fd = inheritable ? p->file : -1;
    pages->data = reserve(pages->count * pages->page_bytes, pages->page_bytes);
    if (!pages->data)
        return sf_fail_errno(err, "cannot reserve address space for %zu pages", pages->count);
    p->seam = calloc(pages->count + 1, sizeof *p->seam);
    if (!p->seam)
        return sf_fail_memory(err);
    SF_TRY(map_slots(p, 0, pages->count, 0, 0, err));
    SF_TRY(bind_to_node(pages, err));
    return populate(p, err);
}

static enum sf_status find_physical(struct sf_pages *pages, struct sf_error *err)
{
    pages->physical = calloc(pages->count, sizeof *pages->physical);
    if (!pages->physical)
        return sf_fail_memory(err);
    return sf_host_locate_pages(pages->data, pages->page_bytes, pages->count, pages->physical, err);
}

static size_t fewest(const struct sf_page_request *request)
{
    return request->at_least && request->at_least < request->count ? request->at_least
                                                                   : request->count;
}

static enum sf_status decide_count(const struct sf_page_request *request, size_t mappings,
                                   size_t *count, struct sf_error *err)
{
    size_t page_bytes = sf_page_bytes(request->size), needed = fewest(request);
    if (!needed || needed > MAX_BYTES / page_bytes)
        return sf_fail(err, SF_INVALID, "cannot get %zu pages of %s: ask for 1 to %" PRIu64, needed,
                       sf_page_size_name(request->size), MAX_BYTES / page_bytes);
    size_t supply = is_hugetlb(request->size) ? sf_supply_of_hugetlb(page_bytes, request->node)
                                              : sf_supply_of_memory(request->node) / page_bytes;
    if (supply < needed)
        return sf_failure(sf_supply_fail(request, needed, supply, err));

    /* Optional pages are no use if they cannot be swapped in. */
    size_t useful = MIN(supply, mappings);
    *count = MIN(request->count, useful);
    if (*count < needed)
        *count = needed;
    return SF_OK;
}

enum sf_status sf_host_get_pages(void *self, const struct sf_page_request *request,
                                 struct sf_pages **out, struct sf_error *err)
{
    enum sf_status visible = sf_host_check_frame_numbers(request->need_physical ? err : NULL);
    if (visible != SF_OK && request->need_physical)
        return visible;
    size_t count = 0, mappings = sf_supply_of_mappings();
    SF_TRY(decide_count(request, mappings, &count, err));

    struct host_pages *p = malloc(sizeof *p);
    if (!p)
        return sf_fail_memory(err);
    *p = (struct host_pages){ .file = -1, .max_seams = mappings };
    p->is = (struct sf_pages){ .size = request->size,
                               .page_bytes = sf_page_bytes(request->size),
                               .count = count,
                               .node = request->node };

    enum sf_status status = make_slots(p, request->inheritable, err);
    size_t had = p->is.count;
    bool too_few = status == SF_OK && had < fewest(request);
    if (status == SF_OK && !too_few)
        status = check_node(&p->is, err);
    if (status == SF_OK && !too_few && visible == SF_OK)
        status = find_physical(&p->is, err);
    if (status != SF_OK || too_few) {
        sf_host_release_pages(self, &p->is, 0);
        return too_few ? sf_failure(sf_supply_fail(request, fewest(request), had, err)) : status;
    }
    *out = &p->is;
    return SF_OK;
}

enum sf_status sf_host_check_pages(void *self, const struct sf_pages *pages, size_t first,
                                   size_t count, struct sf_error *err)
{
    (void)self;
    if (first > pages->count || count > pages->count - first)
        return sf_fail(err, SF_INVALID, "there are only %zu pages to check", pages->count);
    for (size_t end = first + count; pages->physical && first < end; first += BATCH) {
        uint64_t now[BATCH];
        size_t batch = end - first < BATCH ? end - first : BATCH;
        SF_TRY(sf_host_locate_pages(slot(pages, first), pages->page_bytes, batch, now, err));
        for (size_t i = 0; i < batch; i++)
            if (now[i] != pages->physical[first + i])
                return sf_fail(err, SF_DISTURBED,
                               "the kernel moved the page at 0x%" PRIx64 " to 0x%" PRIx64,
                               pages->physical[first + i], now[i]);
    }
    return SF_OK;
}

/* Checked beforehand, because a swap that meets the kernel's limit halfway cannot be undone. */
static enum sf_status cut_out(struct host_pages *p, size_t index, struct sf_error *err)
{
    size_t seams = p->seams + (index > 0 && !p->seam[index]) + !p->seam[index + 1];
    if (seams > p->max_seams)
        return sf_fail(err, SF_UNAVAILABLE,
                       "rearranging %zu pages needs more mappings than a process may have; use "
                       "larger pages, or 'sudo sysctl vm.max_map_count=%zu'",
                       p->is.count, p->is.count + 65530);
    p->seam[index] = p->seam[index + 1] = true;
    p->seams = seams;
    return SF_OK;
}

/* From Linux 5.7 this leaves no hole in which another thread's mmap() could land meanwhile. */
static enum sf_status move_page(char *from, char *to, size_t bytes, struct sf_error *err)
{
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    if (mremap(from, bytes, bytes, flags | MREMAP_DONTUNMAP, to) != MAP_FAILED)
        return SF_OK;
    if (errno != EINVAL || mremap(from, bytes, bytes, flags, to) == MAP_FAILED ||
        mmap(from, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != from)
        return sf_fail_errno(err, "cannot move a page");
    return SF_OK;
}

static void exchange(uint64_t *values, size_t a, size_t b)
{
    if (!values)
        return;
    uint64_t kept = values[a];
    values[a] = values[b];
    values[b] = kept;
}

enum sf_status sf_host_swap_pages(void *self, struct sf_pages *pages, size_t a, size_t b,
                                  struct sf_error *err)
{
    (void)self;
    struct host_pages *p = (struct host_pages *)pages;
    if (a >= pages->count || b >= pages->count)
        return sf_fail(err, SF_INVALID, "there are only %zu pages to swap", pages->count);
    if (a == b)
        return SF_OK;
    SF_TRY(cut_out(p, a, err));
    SF_TRY(cut_out(p, b, err));
    if (p->file >= 0) {
        SF_TRY(map_slots(p, a, 1, pages->file_offsets[b], MAP_POPULATE, err));
        SF_TRY(map_slots(p, b, 1, pages->file_offsets[a], MAP_POPULATE, err));
    } else {
        SF_TRY(move_page(slot(pages, a), p->spare, pages->page_bytes, err));
        SF_TRY(move_page(slot(pages, b), slot(pages, a), pages->page_bytes, err));
        SF_TRY(move_page(p->spare, slot(pages, b), pages->page_bytes, err));
    }
    exchange(pages->file_offsets, a, b);
    exchange(pages->physical, a, b);
    return SF_OK;
}

void sf_host_release_pages(void *self, struct sf_pages *pages, size_t keep)
{
    (void)self;
    struct host_pages *p = (struct host_pages *)pages;
    give_back(p, keep);
    if (keep)
        return;
    if (p->file >= 0)
        close(p->file);
    if (p->spare)
        munmap(p->spare, pages->page_bytes);
    free(p->seam);
    free(pages->physical);
    free(pages->file_offsets);
    free(p);
}

enum sf_status sf_host_check_huge_pages(struct sf_error *err)
{
    if (sf_supply_of_hugetlb(SF_HUGE_BYTES, -1) > 0)
        return SF_OK;
    return sf_supply_fail(&(struct sf_page_request){ .size = SF_PAGE_2M, .node = -1 }, 1, 0, err);
}
