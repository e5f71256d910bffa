/* What `sftest run` shares with every process of its COMMAND, through a file in memory. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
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

static inline uint64_t sf_own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
