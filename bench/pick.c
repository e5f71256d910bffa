/* For 20 unpicked and 20 picked buffers of 4 KiB pages at 95% of the L2, all held at once, prints
 * "unpicked|picked GB/S SECONDS_PICKING". The timing is this program's own, not the picker's. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alarm.h"
#include "host/vectors.h"
#include "machine/machine.h"

enum { BUFFERS = 2 * 20, ROUNDS = 10, PASSES = 100 };

static double gb_per_s(const double *data, size_t bytes)
{
    const struct sf_vector_loops *loops = sf_vector_loops(0);
    uint64_t start = sf_monotonic_ns();
    for (int pass = 0; pass < PASSES; pass++)
        loops->sum(data, bytes / sizeof *data);
    return (double)bytes * PASSES / (double)(sf_monotonic_ns() - start);
}

int main(void)
{
    size_t bytes =
        (size_t)sysconf(_SC_LEVEL2_CACHE_SIZE) * 95 / 100 / SF_LINE_BYTES * SF_LINE_BYTES;
    struct sf_buffer *buffers[BUFFERS];
    struct sf_buffer_report reports[BUFFERS];
    double best[BUFFERS] = { 0 };
    for (int i = 0; i < BUFFERS; i++) {
        struct sf_error err;
        struct sf_buffer_options options = { SF_PAGE_4K, .pool_factor = i < BUFFERS / 2 ? 1 : 4 };
        if (sf_buffer_pick(bytes, &options, &buffers[i], &reports[i], &err) != SF_OK) {
            fprintf(stderr, "pick: %s\n", err.message);
            return 1;
        }
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < BUFFERS; i++)
            best[i] = fmax(best[i], gb_per_s(sf_buffer_data(buffers[i]), bytes));
    for (int i = 0; i < BUFFERS; i++) {
        printf("%s %.1f %.4f\n", i < BUFFERS / 2 ? "unpicked" : "picked", best[i],
               reports[i].seconds);
        sf_buffer_free(buffers[i]);
    }
    return 0;
}
