/* One run of the COMMAND: how long it took, how it ended, and the pages that it held. */
#pragma once

#include <pthread.h>

#include "base/command.h"
#include "machine/machine.h"

struct page_list {
    uint64_t *physical; /* ascending */
    size_t count;
};

struct child {
    struct sf_command command;
    struct sf_machine *machine;
    bool wants_pages;
    struct sf_alarm ended; /* rings when it has, or when there is no more reason to watch it */

    /* After child_finish(). */
    int exit_status;
    uint64_t ns;
    struct page_list pages; /* the most that it and its descendants were seen to hold at once */

    bool waiting, watching, finished;
    pthread_t waiter, watcher;
    uint64_t start_ns;
};

/* Holds it before its exec. After a success, child_finish() follows whatever happens. */
enum sf_status child_prepare(struct child *child, struct sf_machine *machine, char **argv,
                             bool wants_pages, struct sf_error *err);
enum sf_status child_start(struct child *child, struct sf_error *err);
/* Waits for its end; may be repeated. The caller frees pages.physical. */
void child_finish(struct child *child);
