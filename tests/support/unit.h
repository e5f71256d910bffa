/* What every cmocka program needs. They run from the root of the checkout. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "machine/machine.h"

/* Pass it to every call, and the assertions below show its message. */
extern struct sf_error test_err;

#define assert_ok(call) test_expect(call, SF_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) test_expect(call, status, words, __FILE__, __LINE__)

void test_expect(enum sf_status got, enum sf_status expected, const char *words, const char *file,
                 int line);

struct sf_machine *test_machine(const char *format, ...) SF_PRINTF(1, 2);

/* A path under ../shared/data, good until the next call. Skips the test if it is not there. */
const char *test_data(const char *name);

/* Straight from the kernel, as a check on host/. */
uint64_t test_physical_address(const void *pointer);
