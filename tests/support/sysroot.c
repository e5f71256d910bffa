#include "tests/support/sysroot.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

char test_root[64];

int test_root_make(void **state)
{
    (void)state;
    snprintf(test_root, sizeof test_root, "/tmp/sfkit-root-XXXXXX");
    return mkdtemp(test_root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where)
{
    (void)about, (void)kind, (void)where;
    return remove(path);
}

int test_root_remove(void **state)
{
    (void)state;
    return nftw(test_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

SF_PRINTF(5, 0)
static void put(int flags, uint64_t offset, const void *data, size_t length, const char *format,
                va_list arguments)
{
    char name[256], path[PATH_MAX];
    vsnprintf(name, sizeof name, format, arguments);
    assert_ok(
        sf_path(path, &test_err, "%s%.*s", test_root, (int)(strrchr(name, '/') - name), name));
    assert_ok(sf_make_folders(path, &test_err));
    assert_ok(sf_path(path, &test_err, "%s%s", test_root, name));

    const int fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
    assert_int_equal(pwrite(fd, data, length, (off_t)offset), length);
    close(fd);
}

void test_put(const char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(O_TRUNC, 0, text, strlen(text), format, arguments);
    va_end(arguments);
}

void test_put_at(uint64_t offset, const void *data, size_t length, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(0, offset, data, length, format, arguments);
    va_end(arguments);
}

uint64_t test_peek(const char *name, uint64_t offset, size_t length)
{
    char path[PATH_MAX];
    uint64_t value = 0;
    assert_ok(sf_path(path, &test_err, "%s%s", test_root, name));
    const int fd = open(path, O_RDONLY);
    assert_int_equal(pread(fd, &value, length, (off_t)offset), length);
    close(fd);
    return value;
}
