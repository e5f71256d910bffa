#include "host/touch.h"

#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>

#include "host/clock.h"

enum {
    FRAME_LINES = SF_SMALL_BYTES / SF_LINE_BYTES,
    CROWDING_ROUNDS = 3, /* replacement is only roughly LRU, so one round may spare a line */
};

static bool has_clflushopt;

/* Once only: under a hypervisor CPUID takes microseconds. */
static void ask_the_processor(void)
{
    unsigned eax, ebx, ecx, edx;
    has_clflushopt = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_CLFLUSHOPT;
}

static inline void load(const char *line)
{
    (void)*(const volatile char *)line;
}

/* Either is ordered after earlier accesses to its own line; only clflush waits for other flushes.
 */
static inline void flush(const char *line, bool weakly_ordered)
{
    if (weakly_ordered)
        __asm__ volatile("clflushopt %0" : : "m"(*line) : "memory");
    else
        __asm__ volatile("clflush %0" : : "m"(*line) : "memory");
}

/* lfence too, so that no later load starts, even speculatively, before the flushes are done. */
static inline void fence(void)
{
    _mm_mfence();
    _mm_lfence();
}

static void run_round(const char *data, enum sf_touch_mode mode, const struct sf_touch *lines,
                      size_t count)
{
    bool weakly_ordered = has_clflushopt;
    for (size_t i = 0; i < count; i++) {
        const char *line = data + lines[i].offset;
        switch (mode) {
        case SF_TOUCH_INTERLEAVED:
            load(line);
            flush(line, weakly_ordered);
            break;
        case SF_TOUCH_SERIAL:
            load(line);
            fence();
            flush(line, false);
            fence();
            break;
        case SF_TOUCH_FLUSH:
            flush(line, weakly_ordered);
            break;
        case SF_TOUCH_LOAD:
            load(line);
            break;
        }
    }
    if (mode != SF_TOUCH_SERIAL)
        fence();
}

void sf_host_touch(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                   const struct sf_touch *lines, size_t count)
{
    (void)self;
    static pthread_once_t asked = PTHREAD_ONCE_INIT;
    pthread_once(&asked, ask_the_processor);

    for (uint32_t round = 0;; round++) {
        while (count && lines[count - 1].times <= round)
            count--;
        if (!count)
            return;
        run_round(pages->data, mode, lines, count);
    }
}

__attribute__((no_sanitize("address", "undefined"))) static void load_frame(const char *frame)
{
#pragma GCC unroll 8
    for (size_t line = 0; line < FRAME_LINES; line++)
        (void)*(const volatile char *)(frame + line * SF_LINE_BYTES);
}

/* Each load waits for the one before, in an order that no prefetcher follows: the triangular
 * numbers visit every line once. */
__attribute__((no_sanitize("address", "undefined"))) static void chase_frame(const char *frame)
{
    size_t zero = 0;
    for (size_t i = 0; i < FRAME_LINES; i++) {
        size_t line = i * (i + 1) / 2 % FRAME_LINES;
        zero = *(const volatile unsigned char *)(frame + line * SF_LINE_BYTES + zero);
        __asm__ volatile("and $0, %0" : "+r"(zero));
    }
}

uint64_t sf_host_time_reload(void *self, const struct sf_pages *pages, struct sf_reload reload)
{
    (void)self;
    const char *data = pages->data, *page = data + reload.page * SF_SMALL_BYTES;
    load_frame(page);
    fence();
    for (int round = 0; round < CROWDING_ROUNDS; round++)
        for (size_t slot = reload.first; slot < reload.first + reload.count; slot++)
            if (slot != reload.except)
                load_frame(data + slot * SF_SMALL_BYTES);
    fence();
    uint64_t start = sf_host_tsc();
    fence();
    chase_frame(page);
    fence();
    return sf_host_tsc() - start;
}
