/* Physical addresses, from /proc/PID/pagemap. The machine operations ignore `self`. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* One address for each of `count` 4 KiB pages from `start`. SF_DENIED where the kernel hides them,
 * and SF_INVALID if one is not resident. */
enum sf_status sf_host_physical_addresses(void *self, const void *start, size_t count,
                                          uint64_t *out, struct sf_error *err);
enum sf_status sf_host_process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                     struct sf_error *err);

/* The address of each of `count` pages of any size. SF_DISTURBED if one is not resident or not in
 * one piece. */
enum sf_status sf_host_locate_pages(const void *start, size_t page_bytes, size_t count,
                                    uint64_t *out, struct sf_error *err);

/* SF_NEED_FRAME_NUMBERS. */
enum sf_status sf_host_check_frame_numbers(struct sf_error *err);
