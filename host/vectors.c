#include "host/vectors.h"

#include "base/error.h"

/* Two additions start in a cycle and each takes up to four, so eight chains keep the loads busy. */
enum { CHAINS = 8 };

#define UNROLLED _Pragma("GCC unroll 8")

/* Sanitizers would turn a memory benchmark into a benchmark of their shadow memory. */
#define LOOP(isa) __attribute__((target(#isa), aligned(64), no_sanitize("address", "undefined")))

#define DEFINE_LOOPS(isa, bytes)                                                                   \
    typedef double isa##_vector __attribute__((vector_size(bytes), may_alias));                    \
                                                                                                   \
    LOOP(isa) static double sum_##isa(const double *data, size_t count)                            \
    {                                                                                              \
        const isa##_vector *next = (const void *)data, *end = (const void *)(data + count);        \
        const isa##_vector *tail = end - (end - next) % CHAINS;                                    \
        isa##_vector chains[CHAINS] = { 0 }, all = { 0 };                                          \
        for (; next != tail; next += CHAINS) {                                                     \
            UNROLLED for (int i = 0; i < CHAINS; i++) chains[i] += next[i];                        \
        }                                                                                          \
        for (; next != end; next++)                                                                \
            all += *next;                                                                          \
        UNROLLED for (int i = 0; i < CHAINS; i++) all += chains[i];                                \
        double sum = 0;                                                                            \
        UNROLLED for (size_t i = 0; i < sizeof all / sizeof sum; i++) sum += all[i];               \
        return sum;                                                                                \
    }                                                                                              \
                                                                                                   \
    LOOP(isa) static void increment_##isa(double *data, size_t count)                              \
    {                                                                                              \
        isa##_vector *next = (void *)data, *end = (void *)(data + count);                          \
        UNROLLED for (; next != end; next++) *next += 1;                                           \
    }

DEFINE_LOOPS(avx512f, 64)
DEFINE_LOOPS(avx2, 32)
DEFINE_LOOPS(sse2, 16)

const struct sf_vector_loops *sf_vector_loops(size_t index)
{
    static const struct sf_vector_loops loops[] = {
        { "AVX-512", sum_avx512f, increment_avx512f },
        { "AVX2", sum_avx2, increment_avx2 },
        { "SSE2", sum_sse2, increment_sse2 },
    };
    index += __builtin_cpu_supports("avx512f") ? 0 : __builtin_cpu_supports("avx2") ? 1 : 2;
    return index < SF_COUNT(loops) ? &loops[index] : NULL;
}
