/* dgemm N ROUNDS: multiplies two matrices with the system's BLAS, and prints a digest of every bit
 * of the product and the seconds that the quickest round took. */
#include <cblas.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double *matrix(size_t count)
{
    double *values = malloc(count * sizeof *values);
    if (!values)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = drand48() - 0.5;
    return values;
}

int main(int argc, char **argv)
{
    int n = argc == 3 ? atoi(argv[1]) : 0;
    if (n <= 0)
        return 2;
    size_t count = (size_t)n * (size_t)n;
    double *a = matrix(count), *b = matrix(count), *c = matrix(count), best = 1e9;
    for (int round = atoi(argv[2]); round > 0; round--) {
        double start = now();
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
        double seconds = now() - start;
        best = seconds < best ? seconds : best;
    }
    uint64_t digest = 0, bits;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, &c[i], sizeof bits);
        digest = (digest ^ bits) * UINT64_C(0x100000001b3);
    }
    printf("%016" PRIx64 " %.6f\n", digest, best);
    free(a);
    free(b);
    free(c);
    return 0;
}
