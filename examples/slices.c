/* Finds the lines of a buffer that lie in one L3 slice.
 *
 *   cc slices.c $(pkg-config --cflags --libs sfkit) -o slices
 *   sudo sfmap solve && sudo ./slices
 *
 * Root is needed only to learn the buffer's physical addresses. */
#include <sfkit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 2 << 20, WANTED = 4 };

static enum sf_status show(const struct sf_slices *slices, char *buffer, struct sf_error *err)
{
    uint8_t slice;
    void *lines[WANTED];
    size_t found;
    if (sf_slice_of_pointer(slices, buffer, &slice, err) != SF_OK ||
        sf_lines_in_slice(slices, buffer, BYTES, slice, lines, WANTED, &found, err) != SF_OK)
        return err->status;

    printf("%zu of the buffer's lines are in slice %u of %u, starting with:\n", found, slice,
           sf_slices_count(slices));
    for (size_t i = 0; i < found && i < WANTED; i++)
        printf("  buffer + %td\n", (char *)lines[i] - buffer);
    return SF_OK;
}

int main(void)
{
    /* The kernel may move ordinary pages; use hugetlb pages where the answer has to last. */
    char *buffer = aligned_alloc(BYTES, BYTES);
    if (!buffer)
        return EXIT_FAILURE;
    memset(buffer, 1, BYTES); /* a page has no physical address until it is written */

    struct sf_slices *slices = NULL;
    struct sf_error err;
    enum sf_status status = sf_slices_open(NULL, "host", &slices, &err);
    if (status == SF_OK)
        status = show(slices, buffer, &err);
    if (status != SF_OK)
        fprintf(stderr, "slices: %s\n", err.message);
    sf_slices_close(slices);
    free(buffer);
    return status == SF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
