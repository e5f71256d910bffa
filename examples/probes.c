/* Times the phases of a small solver with probes, and prints the report.
 *
 *     cc -O2 probes.c $(pkg-config --cflags --libs sfkit) -o probes
 *     ./probes
 *     SFKIT_PROBE_EVENTS=page-faults SFKIT_PROBE_DUMP=probes.jsonl ./probes
 */
#include <stdio.h>
#include <stdlib.h>

#include <sfkit.h>

enum { POINTS = 1 << 16, SWEEPS = 200 };

static void smooth(double *to, const double *from)
{
    SF_PROBE("smooth"); /* ends with the function */
    for (int i = 1; i < POINTS - 1; i++)
        to[i] = (from[i - 1] + from[i + 1]) / 2;
}

static double total(const double *grid)
{
    SF_PROBE("total");
    double sum = 0;
    for (int i = 0; i < POINTS; i++)
        sum += grid[i];
    return sum;
}

int main(void)
{
    static double even[POINTS] = { 1 }, odd[POINTS] = { 1 };

    SF_PROBE_BEGIN("solve");
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        smooth(odd, even);
        smooth(even, odd);
    }
    printf("heat: %g\n", total(even));
    SF_PROBE_END("solve");

    struct sf_probe_figures lately;
    struct sf_error err;
    if (sf_probe_read("smooth", SF_LAST_5S, &lately, &err) != SF_OK ||
        sf_probe_report(stdout, SF_PROBE_TABLE, SF_SINCE_START, &err) != SF_OK) {
        fprintf(stderr, "probes: %s\n", err.message);
        return EXIT_FAILURE;
    }
    printf("the slowest recent sweep took %.0f us\n", lately.worst * 1e6);
    return EXIT_SUCCESS;
}
