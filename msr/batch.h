/* msr-safe's batch call: many registers, on any CPUs, for one system call. */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>

struct sf_msr_batch_entry {
    uint16_t cpu, is_read;
    int32_t error; /* out: a negated errno */
    uint32_t number;
    uint64_t value, write_mask;
};

struct sf_msr_batch {
    uint32_t count, version;
    struct sf_msr_batch_entry *entries;
};

_Static_assert(sizeof(struct sf_msr_batch_entry) == 32, "as the driver lays it out");

#define SF_MSR_BATCH_CALL _IOWR('c', 0xa2, struct sf_msr_batch)
#define SF_MSR_BATCH_VERSION 0x010800 /* the release whose layout this is */
