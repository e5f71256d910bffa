#include "tests/support/unit.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct sf_error test_err;

void test_expect(enum sf_status got, enum sf_status expected, const char *words, const char *file,
                 int line)
{
    if (got == expected && (got == SF_OK || strstr(test_err.message, words)))
        return;
    print_error("expected status %d \"%s\", got %d \"%s\"\n", expected, words, got,
                got == SF_OK ? "" : test_err.message);
    _fail(file, line);
}

const char *test_data(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "../shared/data/%s", name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is not there\n", path);
        skip();
    }
    return path;
}

uint64_t test_physical_address(const void *pointer)
{
    uint64_t entry = 0;
    const int fd = open("/proc/self/pagemap", O_RDONLY);
    assert_int_equal(pread(fd, &entry, 8, (off_t)((uintptr_t)pointer / 4096 * 8)), 8);
    close(fd);
    return entry % (UINT64_C(1) << 55) * 4096 + (uintptr_t)pointer % 4096;
}
