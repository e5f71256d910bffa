/* What `sftest run` shares with every process of its COMMAND, through a file in memory. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

/* Holds "VERSION:DESCRIPTOR:DEVICE:INODE" of that file. */
#define SF_LEDGER_VARIABLE "SFKIT_POOL"
enum { SF_LEDGER_VERSION = 1 };

/* A descriptor, and how to tell that the program has not closed it and reused the number. */
struct sf_shared_file {
    uint64_t fd, device, inode;
};

struct sf_ledger_page {
    uint64_t file_offset;
    _Atomic int32_t owner; /* a pid, or 0 */
};

struct sf_ledger {
    struct sf_shared_file pool;
    uint64_t pid_namespace; /* in which the owners are numbered */
    uint64_t page_bytes, page_count, window_pages;
    uint64_t large_bytes; /* smaller requests are none of our business */

    _Atomic uint64_t programs;                   /* that loaded the shim */
    _Atomic uint64_t placed_bytes, missed_bytes; /* of the large requests */
    _Atomic uint64_t moved_bytes;                /* placed, and later moved to ordinary pages */
    _Atomic uint64_t shortages;                  /* requests that found too few free pages */

    struct sf_ledger_page pages[]; /* in the order picked */
};

/* Takes an entry of the environment, as "NAME=VALUE". It runs before the C library is set up. */
static inline bool sf_ledger_parse(const char *entry, struct sf_shared_file *file)
{
    static const char name[] = SF_LEDGER_VARIABLE "=";
    if (strncmp(entry, name, sizeof name - 1) != 0)
        return false;
    uint64_t fields[4] = { 0 };
    const char *at = entry + sizeof name - 1;
    for (size_t i = 0; i < 4; i++) {
        const char *first = at;
        for (; *at >= '0' && *at <= '9'; at++)
            if (__builtin_mul_overflow(fields[i], 10, &fields[i]) ||
                __builtin_add_overflow(fields[i], *at - '0', &fields[i]))
                return false;
        if (at == first || *at++ != (i < 3 ? ':' : '\0'))
            return false;
    }
    *file = (struct sf_shared_file){ fields[1], fields[2], fields[3] };
    return fields[0] == SF_LEDGER_VERSION && file->fd <= INT_MAX;
}

static inline uint64_t sf_own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
