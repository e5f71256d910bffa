/* This computer's pages. Each function is the machine operation of the same name, and ignores
 * `self`. hugetlb and inheritable pages are shared memory; the others are private. */
#pragma once

#include "host/pagemap.h"
#include "machine/memory.h"

enum sf_status sf_host_get_pages(void *self, const struct sf_page_request *request,
                                 struct sf_pages **out, struct sf_error *err);
enum sf_status sf_host_check_pages(void *self, const struct sf_pages *pages, size_t first,
                                   size_t count, struct sf_error *err);
enum sf_status sf_host_swap_pages(void *self, struct sf_pages *pages, size_t a, size_t b,
                                  struct sf_error *err);
void sf_host_release_pages(void *self, struct sf_pages *pages, size_t keep);

/* SF_NEED_HUGE_PAGES. */
enum sf_status sf_host_check_huge_pages(struct sf_error *err);
