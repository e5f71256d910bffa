#include "tools/sfstat/child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alarm.h"
#include "base/order.h"
#include "base/system.h"

/* A look walks the process's page tables, so looks grow rarer and never take over 2% of the run. */
enum { FIRST_LOOK_NS = 2 * 1000 * 1000, REST_FOR_EACH_NS = 50, MAX_DEPTH = 8 };

static bool add_pages(struct page_list *list, const uint64_t *physical, size_t count)
{
    uint64_t *grown = reallocarray(list->physical, list->count + count + 1, sizeof *grown);
    if (!grown)
        return false;
    if (count > 0)
        memcpy(grown + list->count, physical, count * sizeof *grown);
    *list = (struct page_list){ grown, list->count + count };
    return true;
}

/* Descendants too, as a program is often started by a script or a launcher. */
static bool collect(struct sf_machine *machine, pid_t pid, int depth, struct page_list *list)
{
    uint64_t *physical;
    size_t count;
    if (sf_machine_process_pages(machine, pid, &physical, &count, NULL) != SF_OK)
        return false;
    const bool added = add_pages(list, physical, count);
    free(physical);

    char path[64], children[4096];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    sf_system_head("", path, children, sizeof children);
    for (char *next = children; depth < MAX_DEPTH && (pid = (pid_t)strtol(next, &next, 10)) > 0;)
        if (*next == ' ') /* or the buffer has cut it short */
            collect(machine, pid, depth + 1, list);
    return added;
}

static void look(struct child *child)
{
    struct page_list all = { 0 }, spare;
    if (collect(child->machine, child->command.pid, 0, &all)) {
        qsort(all.physical, all.count, sizeof *all.physical, sf_compare_addresses);
        size_t kept = 0;
        for (size_t i = 0; i < all.count; i++)
            if (i == 0 || all.physical[i] != all.physical[i - 1])
                all.physical[kept++] = all.physical[i];
        all.count = kept;

        if (all.count >= child->pages.count) {
            spare = child->pages;
            child->pages = all;
            all = spare;
        }
    }
    free(all.physical);
}

static void *watch_pages(void *argument)
{
    struct child *child = argument;
    sf_machine_pin(child->machine, -1, NULL);
    for (uint64_t due = child->start_ns + FIRST_LOOK_NS;;) {
        sf_alarm_sleep_until(&child->ended, due);
        if (sf_alarm_rung(&child->ended))
            return NULL;
        const uint64_t before = sf_thread_cpu_ns();
        look(child);
        const uint64_t rest = (sf_thread_cpu_ns() - before) * REST_FOR_EACH_NS;
        const uint64_t now = sf_monotonic_ns(), share = (now - child->start_ns) / 4;
        due = now + MAX(rest, share);
    }
}

static void *await_end(void *argument)
{
    struct child *child = argument;
    sf_machine_pin(child->machine, -1, NULL);
    child->exit_status = sf_command_wait(&child->command);
    child->ns = sf_monotonic_ns() - child->start_ns;
    sf_alarm_ring(&child->ended);
    return NULL;
}

enum sf_status child_prepare(struct child *child, struct sf_machine *machine, char **argv,
                             bool wants_pages, struct sf_error *err)
{
    *child = (struct child){ .command.argv = argv, .machine = machine, .wants_pages = wants_pages };
    if (wants_pages)
        SF_TRY(sf_machine_check(machine, SF_NEED_FRAME_NUMBERS, err));
    return sf_command_prepare(&child->command, err);
}

static enum sf_status start_thread(struct child *child, pthread_t *thread, void *(*work)(void *),
                                   bool *started, struct sf_error *err)
{
    errno = pthread_create(thread, NULL, work, child);
    *started = errno == 0;
    return *started ? SF_OK : sf_fail_errno(err, "cannot start a thread to watch the command");
}

enum sf_status child_start(struct child *child, struct sf_error *err)
{
    child->start_ns = sf_monotonic_ns();
    SF_TRY(sf_command_start(&child->command, err));
    SF_TRY(start_thread(child, &child->waiter, await_end, &child->waiting, err));
    if (child->wants_pages)
        SF_TRY(start_thread(child, &child->watcher, watch_pages, &child->watching, err));
    return SF_OK;
}

void child_finish(struct child *child)
{
    if (child->finished)
        return;
    child->finished = true;
    if (child->waiting)
        pthread_join(child->waiter, NULL);
    else
        child->exit_status = sf_command_wait(&child->command);
    if (child->watching)
        pthread_join(child->watcher, NULL);
}
