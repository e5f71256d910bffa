/* A scratch folder that stands in for "/". */
#pragma once

#include "tests/support/unit.h"

/* Its path, good between these two, which are a cmocka test's setup and teardown. */
extern char test_root[64];
int test_root_make(void **state);
int test_root_remove(void **state);

#define rooted_test(test) cmocka_unit_test_setup_teardown(test, test_root_make, test_root_remove)

/* Each takes a path below the root, starting with a slash, and makes its folders. */
void test_put(const char *text, const char *format, ...) SF_PRINTF(2, 3);
void test_put_at(uint64_t offset, const void *data, size_t length, const char *format, ...)
    SF_PRINTF(4, 5);

/* Little-endian, from a file below the root. */
uint64_t test_peek(const char *name, uint64_t offset, size_t length);
