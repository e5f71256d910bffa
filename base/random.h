/* SplitMix64: seeded, so that the same seed gives the same run everywhere. */
#pragma once

#include <stdint.h>

struct sf_random {
    uint64_t state;
};

static inline uint64_t sf_random_next(struct sf_random *random)
{
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline uint64_t sf_random_below(struct sf_random *random, uint64_t bound)
{
    return (uint64_t)((__uint128_t)sf_random_next(random) * bound >> 64);
}

/* In [0, 1). */
static inline double sf_random_fraction(struct sf_random *random)
{
    return (double)(sf_random_next(random) >> 11) * 0x1p-53;
}
