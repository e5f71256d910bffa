/* A buffer of 4 KiB pages that fits the L2 without conflicts. It needs no privilege.
 *
 *     cc pick.c $(pkg-config --cflags --libs sfkit) -o pick && ./pick
 */
#include <stdio.h>
#include <unistd.h>

#include <sfkit.h>

int main(void)
{
    size_t bytes = (size_t)sysconf(_SC_LEVEL2_CACHE_SIZE) / 100 * 95;
    struct sf_buffer_options options = { .page_size = SF_PAGE_4K };
    struct sf_buffer *buffer;
    struct sf_buffer_report report;
    struct sf_error err;
    if (sf_buffer_pick(bytes, &options, &buffer, &report, &err) != SF_OK) {
        fprintf(stderr, "pick: %s\n", err.message);
        return 1;
    }
    printf("%zu bytes at %p: %.1f GB/s as they came, %.1f GB/s after %.2f s of picking\n", bytes,
           sf_buffer_data(buffer), report.gb_per_s_before, report.gb_per_s_after, report.seconds);
    sf_buffer_free(buffer);
    return 0;
}
