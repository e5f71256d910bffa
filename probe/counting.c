#include "probe/counting.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "probe/recorder.h"

/* Counts are 64 bits wide under perf_event, so boxes can be summed before they are subtracted. */
struct reading {
    bool taken[SF_SCOPE_COUNT];
    uint64_t faults[SF_SCOPE_COUNT]; /* so far: a region that sees this rise is spoiled */
    uint64_t values[SF_MAX_PROBE_EVENTS];
    size_t socket_reader;
};

struct sf_thread_counting {
    struct sf_counting *shared;
    struct sf_counters *own; /* NULL if there is none */
    uint64_t faults;
    uint64_t *columns;
    struct reading *begun; /* by depth; mapped, since calloc() would clear megabytes a thread */
};

static const size_t begun_bytes = (1 + SF_MAX_DEPTH) * sizeof(struct reading);

enum sf_scope sf_counting_scope(const struct sf_counting *counting, size_t event)
{
    return event < counting->thread_event_count ? SF_SCOPE_THREAD : SF_SCOPE_SOCKET;
}

static enum sf_scope scope_of_unit(enum sf_unit unit)
{
    return unit == SF_UNIT_CHA || unit == SF_UNIT_IMC ? SF_SCOPE_SOCKET : SF_SCOPE_THREAD;
}

/* event_count if it is not there. */
static size_t index_of(const struct sf_counting *counting, const struct sf_event *event)
{
    size_t i = 0;
    while (i < counting->event_count && (counting->events[i].unit != event->unit ||
                                         strcmp(counting->events[i].name, event->name) != 0))
        i++;
    return i;
}

static void take_events(struct sf_counting *counting, const struct sf_event_set *set,
                        enum sf_scope scope)
{
    for (size_t i = 0; i < set->count; i++)
        if (scope_of_unit(set->events[i].unit) == scope &&
            index_of(counting, &set->events[i]) == counting->event_count)
            counting->events[counting->event_count++] = set->events[i];
}

static enum sf_status open_thread(struct sf_counting *counting, struct sf_counters **out,
                                  struct sf_error *err)
{
    struct sf_event_set set = { .events = counting->events, .count = counting->thread_event_count };
    struct sf_perf_target self = { .pid = 0, .cpu = -1 };
    struct sf_counters_request request = { .sets = &set, .set_count = 1, .task = &self };
    return set.count ? sf_counters_open(counting->platform, &request, out, err) : SF_OK;
}

static enum sf_status open_sockets(struct sf_counting *counting, struct sf_error *err)
{
    const struct sf_topology *topology = &counting->machine->is.topology;
    struct sf_event_set set = { .events = counting->events + counting->thread_event_count,
                                .count = counting->event_count - counting->thread_event_count };
    if (!set.count)
        return SF_OK;
    int *sockets = calloc(topology->socket_count, sizeof *sockets);
    if (!sockets)
        return sf_fail_memory(err);
    struct sf_counters_request request = { .sets = &set, .set_count = 1, .sockets = sockets };
    for (size_t i = 0; i < counting->platform->socket_count; i++)
        if (counting->platform->sockets[i].cpu >= 0)
            sockets[request.socket_count++] = counting->platform->sockets[i].id;
    enum sf_status status = sf_counters_open(counting->platform, &request, &counting->sockets, err);
    free(sockets);
    return status;
}

/* Either scope goes on if the other is refused. */
static void open_scopes(struct sf_counting *counting, const struct sf_event_set *set)
{
    struct sf_error err;
    struct sf_counters *trial = NULL;
    take_events(counting, set, SF_SCOPE_THREAD);
    counting->thread_event_count = counting->event_count;
    if (open_thread(counting, &trial, &err) != SF_OK) {
        sf_strings_add(&counting->problems, "%s", err.message);
        counting->event_count = counting->thread_event_count = 0;
    }
    sf_counters_close(trial, NULL);

    take_events(counting, set, SF_SCOPE_SOCKET);
    if (open_sockets(counting, &err) != SF_OK) {
        sf_strings_add(&counting->problems, "%s", err.message);
        counting->event_count = counting->thread_event_count;
    }
}

static enum sf_status check_events(const struct sf_event_set *set, struct sf_error *err)
{
    if (set->count > SF_MAX_PROBE_EVENTS)
        return sf_fail(err, SF_INVALID, "%zu events were asked for, and probes count at most %d",
                       set->count, SF_MAX_PROBE_EVENTS);
    for (size_t i = 0; i < set->count; i++)
        if (set->events[i].unit == SF_UNIT_RAPL)
            return sf_fail(err, SF_INVALID, "probes do not measure energy (%s); use sfstat",
                           set->events[i].name);
    return SF_OK;
}

static enum sf_status parse_events(struct sf_counting *counting, const char *text, const char *spec,
                                   struct sf_event_set *set, struct sf_error *err)
{
    SF_TRY(sf_machine_open(&(struct sf_machine_options){ .spec = spec }, &counting->machine, err));
    SF_TRY(sf_platform_open(counting->machine,
                            &(struct sf_platform_options){ .access = SF_ACCESS_PERF },
                            &counting->platform, err));
    SF_TRY(sf_events_of(counting->platform, NULL, text, set, err));
    return check_events(set, err);
}

struct sf_counting *sf_counting_open(const char *events, const char *machine)
{
    struct sf_counting *counting = calloc(1, sizeof *counting);
    if (!counting)
        return NULL;
    pthread_mutex_init(&counting->sockets_lock, NULL);

    struct sf_event_set set = { 0 };
    struct sf_error err;
    if (parse_events(counting, events, machine, &set, &err) == SF_OK)
        open_scopes(counting, &set);
    else
        sf_strings_add(&counting->problems, "%s", err.message);
    for (size_t i = 0; i < set.omissions.count; i++)
        sf_strings_add(&counting->problems, "%s", set.omissions.items[i]);
    sf_event_set_free(&set);
    return counting;
}

struct sf_thread_counting *sf_thread_counting_open(struct sf_counting *counting)
{
    size_t socket_columns = counting->sockets ? counting->sockets->column_count : 0;
    struct sf_thread_counting *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->shared = counting;
    thread->columns = calloc(SF_MAX_PROBE_EVENTS + socket_columns, sizeof *thread->columns);
    thread->begun = sf_map_sparse(begun_bytes);
    if (!thread->columns || !thread->begun) {
        sf_thread_counting_close(thread);
        return NULL;
    }
    /* If this thread is refused, its calls show as spoiled. */
    open_thread(counting, &thread->own, NULL);
    return thread;
}

void sf_thread_counting_close(struct sf_thread_counting *thread)
{
    if (!thread)
        return;
    sf_counters_close(thread->own, NULL);
    free(thread->columns);
    if (thread->begun)
        munmap(thread->begun, begun_bytes);
    free(thread);
}

static void read_scope(struct sf_thread_counting *thread, enum sf_scope scope, size_t reader,
                       struct reading *out)
{
    bool own = scope == SF_SCOPE_THREAD;
    struct sf_counters *counters = own ? thread->own : thread->shared->sockets;
    uint64_t *faults = own ? &thread->faults : &thread->shared->socket_faults;

    out->taken[scope] = sf_counters_read(counters, reader, thread->columns, NULL) == SF_OK;
    *faults += sf_counters_check(counters, reader, NULL) != SF_OK;
    out->faults[scope] = *faults;
    for (size_t i = 0; i < counters->column_count; i++)
        if (counters->columns[i].reader == reader)
            out->values[index_of(thread->shared, counters->columns[i].event)] += thread->columns[i];
}

static void read_socket(struct sf_thread_counting *thread, size_t reader, struct reading *out)
{
    struct sf_counting *shared = thread->shared;
    out->socket_reader = reader;
    if (reader >= shared->sockets->reader_count)
        return;
    pthread_mutex_lock(&shared->sockets_lock);
    read_scope(thread, SF_SCOPE_SOCKET, reader, out);
    pthread_mutex_unlock(&shared->sockets_lock);
}

/* Of the socket that this thread is on; reader_count if that has none. */
static size_t local_reader(const struct sf_counting *counting)
{
    const struct sf_counters *sockets = counting->sockets;
    const struct sf_cpu *cpu = sf_topology_cpu(&counting->machine->is.topology, sched_getcpu());
    size_t reader = 0;
    while (reader < sockets->reader_count &&
           !(cpu && sockets->readers[reader].socket == cpu->socket))
        reader++;
    return reader;
}

/* The thread's own counters are read innermost, so that they leave out the slow socket reads. */
void sf_thread_counting_begin(struct sf_thread_counting *thread, size_t depth)
{
    struct reading *begun = &thread->begun[depth];
    *begun = (struct reading){ 0 };
    if (thread->shared->sockets)
        read_socket(thread, local_reader(thread->shared), begun);
    if (thread->own)
        read_scope(thread, SF_SCOPE_THREAD, 0, begun);
}

void sf_thread_counting_end(struct sf_thread_counting *thread, size_t depth,
                            struct sf_probe_counts *into)
{
    const struct reading *begun = &thread->begun[depth];
    struct reading ended = { 0 };
    if (thread->own)
        read_scope(thread, SF_SCOPE_THREAD, 0, &ended);
    if (thread->shared->sockets)
        read_socket(thread, begun->socket_reader, &ended);

    bool sound[SF_SCOPE_COUNT];
    for (enum sf_scope scope = 0; scope < SF_SCOPE_COUNT; scope++) {
        sound[scope] = begun->taken[scope] && ended.taken[scope] &&
                       begun->faults[scope] == ended.faults[scope];
        (sound[scope] ? into->counted : into->spoiled)[scope]++;
    }
    for (size_t i = 0; i < thread->shared->event_count; i++)
        if (sound[sf_counting_scope(thread->shared, i)])
            into->events[i] += ended.values[i] - begun->values[i];
}
