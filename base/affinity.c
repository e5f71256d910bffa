#include "base/affinity.h"

#include <sched.h>

#include "base/parse.h"

static cpu_set_t started_with[(SF_MAX_CPU_ID + 1) / CPU_SETSIZE];
static bool remembered;

void sf_affinity_remember(void)
{
    if (!remembered)
        remembered = sched_getaffinity(0, sizeof started_with, started_with) == 0;
}

__attribute__((constructor)) static void remember_on_load(void)
{
    sf_affinity_remember();
}

bool sf_affinity_had(int cpu)
{
    return CPU_ISSET_S(cpu, sizeof started_with, started_with);
}

void sf_affinity_restore(void)
{
    if (remembered)
        sched_setaffinity(0, sizeof started_with, started_with);
}
