/* The kernels' inner loops, once for each width of vector. */
#pragma once

#include <stddef.h>

/* `data` is aligned to a cache line, and `count` doubles fill whole lines. */
struct sf_vector_loops {
    const char *instructions;
    double (*sum)(const double *data, size_t count);
    void (*increment)(double *data, size_t count);
};

/* Those that this processor can run, widest first; NULL past the last. */
const struct sf_vector_loops *sf_vector_loops(size_t index);
