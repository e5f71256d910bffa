#include "report/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/alarm.h"

enum { BAR_WIDTH = 30, REDRAW_NS = 100000000 };

struct sf_progress sf_progress_start(const char *label, size_t total)
{
    return (struct sf_progress){ .label = label, .total = total, .shown = isatty(STDERR_FILENO) };
}

void sf_progress_update(struct sf_progress *progress, size_t done)
{
    if (!progress->shown || progress->total == 0)
        return;
    uint64_t now = sf_monotonic_ns();
    if (progress->drawn_ns && now - progress->drawn_ns < REDRAW_NS)
        return;
    progress->drawn_ns = now;

    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < done * BAR_WIDTH / progress->total ? '#' : '.';
    fprintf(stderr, "\r%s [%s] %zu/%zu\033[K", progress->label, bar, done, progress->total);
}

void sf_progress_clear(struct sf_progress *progress)
{
    if (progress->drawn_ns)
        fputs("\r\033[K", stderr);
    progress->drawn_ns = 0;
}
