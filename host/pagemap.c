#include "host/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/order.h"
#include "machine/memory.h"

#define PRESENT (UINT64_C(1) << 63)
#define FRAME_NUMBER ((UINT64_C(1) << 55) - 1)

enum { HUGE_FRAMES = SF_HUGE_BYTES / SF_SMALL_BYTES };

/* `process` is a pid or "self". */
static enum sf_status open_proc(const char *process, const char *name, FILE **file,
                                struct sf_error *err)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/%s", process, name);
    *file = fopen(path, "re");
    if (*file)
        return SF_OK;
    if (errno == ENOENT && strcmp(process, "self") != 0)
        return sf_fail(err, SF_INVALID, "there is no process %s", process);
    if (errno == ENOENT)
        return sf_fail(err, SF_UNAVAILABLE, "%s does not exist; mount /proc", path);
    return sf_fail_errno(err, "cannot open %s", path);
}

/* Gives 0 for a frame that is not resident. */
static enum sf_status read_frames(FILE *pagemap, uintptr_t start, size_t count, uint64_t *out,
                                  struct sf_error *err)
{
    for (size_t done = 0; done < count;) {
        off_t at = (off_t)((start / SF_SMALL_BYTES + done) * sizeof *out);
        ssize_t got = pread(fileno(pagemap), out + done, (count - done) * sizeof *out, at);
        if (got < 0)
            return sf_fail_errno(err, "cannot read pagemap");
        if (got == 0)
            return sf_fail(err, SF_INVALID, "0x%" PRIxPTR " is outside the address space", start);
        done += (size_t)got / sizeof *out;
    }
    for (size_t i = 0; i < count; i++) {
        /* Without CAP_SYS_ADMIN the read still succeeds, but every frame number is 0. */
        if (out[i] & PRESENT && !(out[i] & FRAME_NUMBER))
            return sf_fail(err, SF_DENIED,
                           "/proc/self/pagemap hides physical addresses from a process without "
                           "CAP_SYS_ADMIN; run as root");
        out[i] = out[i] & PRESENT ? (out[i] & FRAME_NUMBER) * SF_SMALL_BYTES : 0;
    }
    return SF_OK;
}

/* Gives 0 unless the page is resident, aligned and in one piece. Only hugetlb has pages above
 * 2 MiB, and it never splits them, so their first 2 MiB speak for the rest. */
static enum sf_status read_page(FILE *pagemap, uintptr_t start, size_t bytes, uint64_t *physical,
                                struct sf_error *err)
{
    uint64_t frames[HUGE_FRAMES];
    SF_TRY(read_frames(pagemap, start, HUGE_FRAMES, frames, err));
    *physical = frames[0] % bytes == 0 ? frames[0] : 0;
    for (size_t i = 1; i < HUGE_FRAMES; i++)
        if (frames[i] != frames[0] + i * SF_SMALL_BYTES)
            *physical = 0;
    return SF_OK;
}

static enum sf_status read_own_pages(uintptr_t start, size_t page_bytes, size_t count,
                                     uint64_t *out, struct sf_error *err)
{
    FILE *pagemap;
    SF_TRY(open_proc("self", "pagemap", &pagemap, err));
    enum sf_status status = SF_OK;
    if (page_bytes == SF_SMALL_BYTES)
        status = read_frames(pagemap, start, count, out, err);
    else
        for (size_t i = 0; i < count && status == SF_OK; i++)
            status = read_page(pagemap, start + i * page_bytes, page_bytes, &out[i], err);
    fclose(pagemap);
    return status;
}

enum sf_status sf_host_physical_addresses(void *self, const void *start, size_t count,
                                          uint64_t *out, struct sf_error *err)
{
    (void)self;
    SF_TRY(read_own_pages((uintptr_t)start, SF_SMALL_BYTES, count, out, err));
    for (size_t i = 0; i < count; i++)
        if (!out[i])
            return sf_fail(err, SF_INVALID,
                           "the page at 0x%" PRIxPTR " is not resident; write to it first",
                           (uintptr_t)start + i * SF_SMALL_BYTES);
    return SF_OK;
}

enum sf_status sf_host_locate_pages(const void *start, size_t page_bytes, size_t count,
                                    uint64_t *out, struct sf_error *err)
{
    SF_TRY(read_own_pages((uintptr_t)start, page_bytes, count, out, err));
    for (size_t i = 0; i < count; i++)
        if (!out[i])
            return sf_fail(err, SF_DISTURBED,
                           "the kernel split or took away the page at 0x%" PRIxPTR,
                           (uintptr_t)start + i * page_bytes);
    return SF_OK;
}

enum sf_status sf_host_check_frame_numbers(struct sf_error *err)
{
    uint64_t on_the_stack = 0;
    return sf_host_physical_addresses(NULL, &on_the_stack, 1, &on_the_stack, err);
}

struct page_list {
    uint64_t *physical;
    size_t count;
};

/* Stops at `expected` pages, since a mapping may be terabytes of nothing. */
static enum sf_status collect_mapping(FILE *pagemap, uintptr_t start, uintptr_t end,
                                      size_t expected, struct page_list *list, struct sf_error *err)
{
    size_t full = list->count + expected;
    uint64_t *grown = reallocarray(list->physical, full, sizeof *grown);
    if (!grown)
        return sf_fail_memory(err);
    list->physical = grown;

    start += -start % SF_HUGE_BYTES;
    for (; start + SF_HUGE_BYTES <= end && list->count < full; start += SF_HUGE_BYTES) {
        uint64_t *page = &list->physical[list->count];
        SF_TRY(read_frames(pagemap, start, 1, page, err));
        if (*page)
            SF_TRY(read_page(pagemap, start, SF_HUGE_BYTES, page, err));
        list->count += *page != 0;
    }
    return SF_OK;
}

/* Whether a line of smaps counts memory in huge pages. */
static bool counts_huge_pages(const char *line)
{
    return strstr(line, "HugePages:") || strstr(line, "PmdMapped:") || strstr(line, "_Hugetlb:");
}

static enum sf_status collect_process(FILE *smaps, FILE *pagemap, struct page_list *list,
                                      struct sf_error *err)
{
    enum sf_status status = SF_OK;
    uintptr_t start = 0, end = 0;
    size_t size = 0, expected = 0;
    char *line = NULL, *rest;
    while (status == SF_OK && getline(&line, &size, smaps) > 0) {
        uintptr_t address = strtoull(line, &rest, 16);
        if (*rest == '-') {
            start = address;
            end = strtoull(rest + 1, NULL, 16);
            expected = 0;
        } else if (counts_huge_pages(line)) {
            expected += strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 / SF_HUGE_BYTES;
        } else if (strncmp(line, "VmFlags:", 8) == 0 && expected) { /* a mapping's last line */
            status = collect_mapping(pagemap, start, end, expected, list, err);
        }
    }
    free(line);
    return status;
}

static void sort_without_repeats(struct page_list *list)
{
    if (!list->count)
        return;
    qsort(list->physical, list->count, sizeof *list->physical, sf_compare_addresses);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->physical[i] != list->physical[kept - 1])
            list->physical[kept++] = list->physical[i];
    list->count = kept;
}

enum sf_status sf_host_process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                     struct sf_error *err)
{
    (void)self;
    SF_TRY(sf_host_check_frame_numbers(err));
    char process[16];
    snprintf(process, sizeof process, "%d", pid);
    FILE *smaps, *pagemap;
    SF_TRY(open_proc(process, "smaps", &smaps, err));

    struct page_list list = { 0 };
    enum sf_status status = open_proc(process, "pagemap", &pagemap, err);
    if (status == SF_OK) {
        status = collect_process(smaps, pagemap, &list, err);
        fclose(pagemap);
    }
    fclose(smaps);
    if (status != SF_OK) {
        free(list.physical);
        return status;
    }
    sort_without_repeats(&list);
    *physical = list.physical;
    *count = list.count;
    return SF_OK;
}
