/* Times begin-and-end pairs and their baselines in turns, on as many threads as OpenMP gives.
 * Prints a line of JSON for each thread: the nanoseconds a pair of each kind, in its median round.
 */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <time.h>

#include "sfkit.h"

enum { PAIRS = 1000, REPEATS = 4, ROUNDS = 201 };

#define PAIR(name) SF_PROBE_BEGIN(name), SF_PROBE_END(name)
#define FIVE(p) PAIR(p "0"), PAIR(p "1"), PAIR(p "2"), PAIR(p "3"), PAIR(p "4")
#define X25(p) FIVE(p "0"), FIVE(p "1"), FIVE(p "2"), FIVE(p "3"), FIVE(p "4")
#define X125(p) X25(p "0"), X25(p "1"), X25(p "2"), X25(p "3"), X25(p "4")
#define X500(p) X125(p "0"), X125(p "1"), X125(p "2"), X125(p "3")

static double monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void tsc_reads(void)
{
    for (int i = 0; i < PAIRS; i++)
        __asm__ volatile("rdtsc; rdtsc" : : : "rax", "rdx");
}

static void monotonic_reads(void)
{
    struct timespec now;
    for (int i = 0; i < 2 * PAIRS; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void one_probe(void)
{
    for (int i = 0; i < PAIRS; i++)
        PAIR("one");
}

static void scoped_probe(void)
{
    for (int i = 0; i < PAIRS; i++) {
        SF_PROBE("scoped");
    }
}

/* NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity) */
static void thousand_probes(void)
{
    X500("a"), X500("b");
}

static void computed_name(void)
{
    static const char *volatile name = "computed";
    for (int i = 0; i < PAIRS; i++)
        PAIR(name);
}

/* The least that a marker by name does if it shares a table: lock, look up, read the clock. */
static void locked_lookups(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Thread_local struct timespec now;
    for (int i = 0; i < 2 * PAIRS; i++) {
        pthread_mutex_lock(&lock);
        hsearch((ENTRY){ .key = "one" }, ENTER);
        pthread_mutex_unlock(&lock);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} kinds[] = {
    { "tsc", tsc_reads },         { "monotonic", monotonic_reads }, { "one", one_probe },
    { "scoped", scoped_probe },   { "thousand", thousand_probes },  { "computed", computed_name },
    { "locked", locked_lookups },
};

enum { KINDS = sizeof kinds / sizeof *kinds };

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void time_every_kind(void)
{
    double ns[KINDS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int kind = 0; kind < KINDS; kind++) {
            kinds[kind].run();
            double start = monotonic_ns();
            for (int i = 0; i < REPEATS; i++)
                kinds[kind].run();
            ns[kind][round] = (monotonic_ns() - start) / (PAIRS * REPEATS);
        }
    }
#pragma omp critical
    for (int kind = 0; kind < KINDS; kind++) {
        qsort(ns[kind], ROUNDS, sizeof **ns, ascending);
        printf("%s\"%s\": %.2f%s", kind ? "" : "{", kinds[kind].name, ns[kind][ROUNDS / 2],
               kind + 1 < KINDS ? ", " : "}\n");
    }
}

int main(void)
{
    hcreate(64);
#pragma omp parallel
    time_every_kind();
    return 0;
}
