/* lookup TABLE DIR COUNT: nanoseconds an address, for a loop over the masks and for the library. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alarm.h"
#include "base/random.h"
#include "base/table_pair.h"

enum { MASKS = 14, TRIES = 9, ADDRESSES_A_TRY = 1 << 22 };

static struct sf_table_pair pair;
static struct sf_slices *table, *store;

/* The baseline is given the popcnt instruction, which the library does without. */
#ifdef __x86_64__
__attribute__((target("popcnt")))
#endif
static void
by_masks(const uint64_t *addresses, size_t count, uint8_t *out)
{
    const uint64_t last = (UINT64_C(1) << pair.index_bits) - 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t index = addresses[i] >> 6 & last;
        for (unsigned k = 0; k < MASKS; k++)
            index ^= (uint64_t)__builtin_parityll(addresses[i] & pair.masks[k]) << k;
        out[i] = pair.base[index];
    }
}

static void by_table(const uint64_t *addresses, size_t count, uint8_t *out)
{
    sf_slices_of(table, addresses, count, out);
}

static void by_store(const uint64_t *addresses, size_t count, uint8_t *out)
{
    sf_slices_of(store, addresses, count, out);
}

static void one_by_one(const uint64_t *addresses, size_t count, uint8_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = sf_slice_of(store, addresses[i]);
}

static double best_ns(void (*look_up)(const uint64_t *, size_t, uint8_t *),
                      const uint64_t *addresses, size_t count, uint8_t *out)
{
    const size_t passes = ADDRESSES_A_TRY / count + 1;
    uint64_t best = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        const uint64_t start = sf_monotonic_ns();
        for (size_t pass = 0; pass < passes; pass++)
            look_up(addresses, count, out);
        const uint64_t taken = sf_monotonic_ns() - start;
        best = taken < best ? taken : best;
    }
    return (double)best / (double)(passes * count);
}

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "lookup: %s\n", message);
    exit(1);
}

int main(int argc, char **argv)
{
    struct sf_error err = { .message = "usage: lookup TABLE DIR COUNT" };
    const size_t count = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (!count || sf_table_pair_read(argv[1], &pair, &err) != SF_OK ||
        sf_slices_open_table(argv[1], &table, &err) != SF_OK ||
        sf_slices_open(argv[2], NULL, &store, &err) != SF_OK)
        fail(err.message);

    uint64_t *addresses = calloc(count, sizeof *addresses);
    uint8_t *expected = malloc(count), *found = malloc(count);
    if (!addresses || !expected || !found)
        fail("out of memory");
    struct sf_random random = { count };
    for (size_t i = 0; i < count; i++)
        addresses[i] = sf_random_below(&random, UINT64_C(192) << 30);

    printf("%.3f", best_ns(by_masks, addresses, count, expected));
    void (*const ours[])(const uint64_t *, size_t, uint8_t *) = { by_table, by_store, one_by_one };
    for (size_t i = 0; i < SF_COUNT(ours); i++) {
        printf(" %.3f", best_ns(ours[i], addresses, count, found));
        if (memcmp(expected, found, count) != 0)
            fail("the answers differ");
    }
    putchar('\n');
    free(addresses);
    free(expected);
    free(found);
    return 0;
}
