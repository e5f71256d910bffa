#include "counters/counters.h"

#include <inttypes.h>

#include "base/array.h"
#include "counters/plan.h"
#include "counters/request.h"

/* ---- How fast a counter can run. ---- */

/* Well above any part: an occupancy event adds up to 100 a cycle, and a socket draws under 1 kW. */
#define MOST_EVENTS_PER_NS 512.0
#define MOST_JOULES_PER_NS 2000e-9

static double most_per_ns(const struct sf_column *column)
{
    return column->event->unit == SF_UNIT_RAPL && column->scale > 0
               ? MOST_JOULES_PER_NS / column->scale
               : MOST_EVENTS_PER_NS;
}

bool sf_column_plausible(const struct sf_column *column, uint64_t delta, uint64_t ns)
{
    const double slack_ns = 1e8; /* a reader may be held up between the clock and the counter */
    if (column->event->unit == SF_UNIT_PERF || column->box < 0)
        return delta <= INT64_MAX; /* any unit, or any number of threads */
    return (double)delta <= most_per_ns(column) * ((double)ns + slack_ns);
}

static uint64_t poll_interval(const struct sf_counters *counters)
{
    double ns = 24 * 3600e9; /* for counters that never wrap */
    for (size_t i = 0; i < counters->column_count; i++) {
        const struct sf_column *column = &counters->columns[i];
        const double half_a_wrap_ns = (double)SF_BIT(column->width - 1) / most_per_ns(column);
        if (column->width < 64 && half_a_wrap_ns < ns)
            ns = half_a_wrap_ns;
    }
    return (uint64_t)ns;
}

/* ---- Opening. ---- */

/* What the sets call for, taken together. */
struct demand {
    bool of_cpus, of_sockets;   /* some event is counted there */
    bool cpu_pmu, socket_boxes; /* and it needs a control that another run could write */
};

static enum sf_status copy_sets(struct sf_counters *counters,
                                const struct sf_counters_request *request, struct demand *demand,
                                struct sf_error *err)
{
    struct sf_session *session = counters->session;
    for (size_t set = 0; set < request->set_count; set++) {
        if (!SF_APPEND(session->sets, session->set_count, (struct sf_event_set){ 0 }))
            return sf_fail_memory(err);
        for (size_t i = 0; i < request->sets[set].count; i++) {
            const struct sf_event *event = &request->sets[set].events[i];
            if (!SF_APPEND(session->sets[set].events, session->sets[set].count, *event))
                return sf_fail_memory(err);
            const bool socket_wide = sf_plan_socket_wide(counters->platform, event);
            demand->of_sockets |= socket_wide;
            demand->of_cpus |= !socket_wide;
            demand->socket_boxes |= event->unit == SF_UNIT_CHA || event->unit == SF_UNIT_IMC;
            demand->cpu_pmu |= event->unit == SF_UNIT_CORE || event->unit == SF_UNIT_FIXED;
        }
    }
    return SF_OK;
}

/* One of the CPUs asked for if there is one, since the caller will be running there anyway. */
static enum sf_status socket_reader(const struct sf_topology *topology,
                                    const struct sf_counters_request *request, int socket,
                                    struct sf_reader *out, struct sf_error *err)
{
    const struct sf_cpu *cpu;
    SF_TRY(sf_topology_find_cpu(topology, socket, -1, &cpu, err));
    *out = (struct sf_reader){ cpu->id, socket, .socket_wide = true };
    for (size_t i = request->cpu_count; i-- > 0;)
        if (sf_topology_cpu(topology, request->cpus[i])->socket == socket)
            out->cpu = request->cpus[i];
    return SF_OK;
}

static enum sf_status list_readers(struct sf_counters *counters,
                                   const struct sf_counters_request *request,
                                   const struct demand *demand, struct sf_error *err)
{
    const struct sf_topology *topology = &counters->platform->machine->is.topology;
    struct sf_session *session = counters->session;
    const size_t most = 1 + request->cpu_count + request->socket_count;
    struct sf_reader *readers = counters->readers = calloc(most, sizeof *readers);
    session->current = calloc(most, sizeof *session->current);
    session->turns = calloc(most, request->set_count * sizeof *session->turns);
    if (!readers || !session->current || !session->turns)
        return sf_fail_memory(err);

    if (demand->of_cpus && request->task)
        readers[counters->reader_count++] = (struct sf_reader){ .cpu = -1, .socket = -1 };
    for (size_t i = 0; demand->of_cpus && !request->task && i < request->cpu_count; i++) {
        const struct sf_cpu *cpu = sf_topology_cpu(topology, request->cpus[i]);
        readers[counters->reader_count++] =
            (struct sf_reader){ .cpu = cpu->id, .socket = cpu->socket };
    }
    for (size_t i = 0; demand->of_sockets && i < request->socket_count; i++)
        SF_TRY(socket_reader(topology, request, request->sockets[i],
                             &readers[counters->reader_count++], err));
    return SF_OK;
}

static enum sf_status lock_sockets(const struct sf_counters *counters, const struct demand *demand,
                                   struct sf_error *err)
{
    const struct sf_platform *platform = counters->platform;
    struct sf_guard *guard = counters->session->guard;
    for (size_t s = 0; s < platform->socket_count; s++) {
        const int socket = platform->sockets[s].id;
        bool needed = false;
        for (size_t r = 0; r < counters->reader_count; r++)
            needed |= counters->readers[r].socket == socket &&
                      (counters->readers[r].socket_wide ? demand->socket_boxes : demand->cpu_pmu);
        if (needed)
            SF_TRY(platform->access == SF_ACCESS_PERF ? sf_guard_share(guard, socket, err)
                                                      : sf_guard_hold(guard, socket, err));
    }
    return SF_OK;
}

/* Every set is programmed once, the first one last. That tries each control before the run begins,
 * and shows other programs all the counters that we will use. */
static enum sf_status start(struct sf_counters *counters, const struct sf_perf_target *task,
                            struct sf_error *err)
{
    const struct sf_platform *platform = counters->platform;
    const struct sf_session *session = counters->session;
    for (size_t r = 0; r < counters->reader_count; r++)
        for (size_t set = 0; set < session->set_count; set++)
            SF_TRY(sf_turn_prepare(sf_session_turn(session, r, set), platform, session->guard,
                                   counters->readers[r].socket, err));
    SF_TRY(sf_guard_commit(session->guard, err));

    for (size_t r = 0; r < counters->reader_count; r++) {
        for (size_t set = session->set_count; set-- > 0;)
            SF_TRY(sf_turn_program(sf_session_turn(session, r, set), platform, err));
        if (!task || !task->on_exec || counters->readers[r].socket_wide)
            SF_TRY(sf_turn_enable(sf_session_turn(session, r, 0), platform->machine, true, err));
        SF_TRY(sf_turn_check_started(sf_session_turn(session, r, 0), platform->machine, err));
    }
    return SF_OK;
}

static enum sf_status build(struct sf_counters *counters, const struct sf_counters_request *request,
                            struct sf_error *err)
{
    struct demand demand = { 0 };
    counters->session = calloc(1, sizeof *counters->session);
    if (!counters->session)
        return sf_fail_memory(err);
    SF_TRY(copy_sets(counters, request, &demand, err));
    SF_TRY(list_readers(counters, request, &demand, err));
    SF_TRY(sf_guard_open(counters->platform, &counters->session->guard, err));
    SF_TRY(lock_sockets(counters, &demand, err));
    SF_TRY(sf_plan_session(counters, request->task, err));
    counters->poll_ns = poll_interval(counters);
    return start(counters, request->task, err);
}

enum sf_status sf_counters_open(struct sf_platform *platform,
                                const struct sf_counters_request *request, struct sf_counters **out,
                                struct sf_error *err)
{
    SF_TRY(sf_request_check(platform, request, err));
    struct sf_counters *counters = calloc(1, sizeof *counters);
    if (!counters)
        return sf_fail_memory(err);
    counters->platform = platform;

    const enum sf_status status = build(counters, request, err);
    struct sf_error left;
    if (status == SF_OK)
        *out = counters;
    else if (sf_counters_close(counters, &left) != SF_OK && err)
        sf_error_set(err, status, "%s; also, %s", err->message, left.message);
    return status;
}

enum sf_status sf_counters_close(struct sf_counters *counters, struct sf_error *err)
{
    if (!counters)
        return SF_OK;
    struct sf_session *session = counters->session;
    enum sf_status status = SF_OK;
    if (session) {
        /* The groups go first: the lock must outlast them. */
        for (size_t i = 0; i < counters->reader_count * session->set_count; i++)
            sf_turn_free(&session->turns[i], counters->platform->machine);
        status = sf_guard_close(session->guard, err);
        for (size_t set = 0; set < session->set_count; set++)
            free(session->sets[set].events);
        free(session->sets);
        free(session->turns);
        free(session->current);
    }
    free(session);
    free(counters->readers);
    free(counters->columns);
    free(counters);
    return status;
}

/* ---- Counting. ---- */

static struct sf_turn *current_turn(const struct sf_counters *counters, size_t reader)
{
    return sf_session_turn(counters->session, reader, counters->session->current[reader]);
}

enum sf_status sf_counters_read(struct sf_counters *counters, size_t reader, uint64_t *values,
                                struct sf_error *err)
{
    return sf_turn_read(current_turn(counters, reader), counters->platform->machine, values, err);
}

enum sf_status sf_counters_check(struct sf_counters *counters, size_t reader, struct sf_error *err)
{
    return sf_turn_check(current_turn(counters, reader), counters->platform->machine, err);
}

enum sf_status sf_counters_switch(struct sf_counters *counters, size_t reader, size_t set,
                                  struct sf_error *err)
{
    struct sf_machine *machine = counters->platform->machine;
    if (set == counters->session->current[reader])
        return SF_OK;
    SF_TRY(sf_turn_enable(current_turn(counters, reader), machine, false, err));
    counters->session->current[reader] = set;
    SF_TRY(sf_turn_program(current_turn(counters, reader), counters->platform, err));
    return sf_turn_enable(current_turn(counters, reader), machine, true, err);
}

/* ---- Prefetchers. ---- */

enum { CLASSIC_PREFETCHERS = 0xf };

/* Sources disagree on their bits, and a processor rejects the whole write for one that it lacks. */
static void stop_newer_prefetchers(struct sf_machine *machine, const struct sf_register *control,
                                   uint64_t value, uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        const uint64_t tried = value | (bits & -bits);
        if (sf_machine_write_registers(machine, control, 1, &tried, NULL) == SF_OK)
            value = tried;
    }
}

enum sf_status sf_counters_stop_prefetchers(struct sf_counters *counters, int cpu,
                                            struct sf_error *err)
{
    const struct sf_platform *platform = counters->platform;
    struct sf_machine *machine = platform->machine;
    struct sf_guard *guard = counters->session->guard;
    if (platform->access == SF_ACCESS_PERF)
        return sf_fail(err, SF_UNAVAILABLE, "perf_event cannot turn the prefetchers off");
    SF_TRY(sf_topology_check_cpu(&machine->is.topology, cpu, err));

    const int socket = sf_topology_cpu(&machine->is.topology, cpu)->socket;
    const struct sf_register control = sf_msr(cpu, SF_MSR_PREFETCHERS);
    const uint64_t bits = platform->discovery->layout->prefetcher_bits;
    uint64_t before, after;
    SF_TRY(sf_guard_hold(guard, socket, err));
    if (sf_machine_read_registers(machine, &control, 1, &before, err) != SF_OK)
        return SF_DENIED;
    SF_TRY(sf_guard_save(guard, socket, (struct sf_saved){ control, bits, before, bits }, err));
    SF_TRY(sf_guard_commit(guard, err));

    const uint64_t off = before | CLASSIC_PREFETCHERS;
    if (sf_machine_write_registers(machine, &control, 1, &off, err) != SF_OK)
        return SF_DENIED;
    SF_TRY(sf_machine_read_registers(machine, &control, 1, &after, err));
    if (after == off) {
        stop_newer_prefetchers(machine, &control, off, bits & ~off);
        return SF_OK;
    }
    SF_TRY(sf_machine_write_registers(machine, &control, 1, &before, err));
    return sf_fail(err, SF_DENIED,
                   "the prefetchers of CPU %d stay on: MSR 0x%x holds 0x%" PRIx64
                   " after 0x%" PRIx64 " was written",
                   cpu, SF_MSR_PREFETCHERS, after, off);
}
