#include "probe/clock.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"

enum { PAIRING_TRIES = 4, SHORTEST_BASELINE_NS = 100000 };

struct sf_instant sf_instant_now(void)
{
    struct sf_instant closest = { 0 };
    sf_ticks least = INT64_MAX;
    for (int i = 0; i < PAIRING_TRIES; i++) {
        sf_ticks before = sf_tsc();
        uint64_t ns = sf_monotonic_ns();
        sf_ticks gap = sf_tsc() - before;
        if (gap < least) {
            least = gap;
            closest = (struct sf_instant){ .ns = ns, .tsc = before + gap / 2 };
        }
    }
    return closest;
}

static bool cpu_promises_invariance(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && edx & 1 << 8;
#else
    return false;
#endif
}

bool sf_tsc_is_invariant(void)
{
    /* The kernel takes the TSC off this list when it sees it drift or differ between CPUs. */
    const char *path = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
    char sources[256];
    return cpu_promises_invariance() &&
           sf_file_read_line(path, sources, sizeof sources, NULL) == SF_OK &&
           strstr(sources, "tsc");
}

double sf_clock_seconds_per_tick(const struct sf_clock *clock)
{
    if (!clock->tsc)
        return 1e-9;
    struct sf_instant now;
    do
        now = sf_instant_now();
    while (now.ns - clock->origin.ns < SHORTEST_BASELINE_NS);
    return 1e-9 * (double)(now.ns - clock->origin.ns) / (double)(now.tsc - clock->origin.tsc);
}
