#include "counters/selftest.h"

#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/interrupt.h"
#include "counters/traffic.h"

enum figure { PER_LINE, BUSIEST_PER_LINE, RUNNER_UP, ANSWERING, SLOWEST_GHZ, FASTEST_GHZ, WATTS };

static const char *const figure_names[] = {
    [PER_LINE] = "a line",
    [BUSIEST_PER_LINE] = "a line, in the busiest slice",
    [RUNNER_UP] = "of that in the next slice",
    [ANSWERING] = "of the slices answer",
    [SLOWEST_GHZ] = "GHz",
    [FASTEST_GHZ] = "GHz in the fastest box",
    [WATTS] = "W",
};

/* The bounds are wide: they are to catch a wrong code, box or socket, on any part. The events of
 * one kind of traffic are counted together. */
static const struct expectation {
    enum sf_traffic traffic;
    const char *event;
    enum figure figure;
    double least, most;
    bool may_be_silent;
} expectations[] = {
    { SF_TRAFFIC_LINE, "slice-lookups", BUSIEST_PER_LINE, .least = 0.8, .most = 8 },
    { SF_TRAFFIC_LINE, "slice-lookups", RUNNER_UP, .least = 0, .most = 0.2 },
    { SF_TRAFFIC_PAGE, "slice-lookups", PER_LINE, .least = 0.8, .most = 8 },
    { SF_TRAFFIC_PAGE, "slice-lookups", ANSWERING, .least = 1, .most = INFINITY },
    { SF_TRAFFIC_READ, "instructions", PER_LINE, .least = 0.9, .most = 64 },
    { SF_TRAFFIC_READ, "cycles", SLOWEST_GHZ, .least = 0.4, .most = 6 },
    { SF_TRAFFIC_READ, "ref-cycles", SLOWEST_GHZ, .least = 0.4, .most = 6 },
    { SF_TRAFFIC_READ, "loads", PER_LINE, .least = 0.9, .most = 10 },
    { SF_TRAFFIC_READ, "L1D.REPLACEMENT", PER_LINE, .least = 0.8, .most = 2 },
    { SF_TRAFFIC_READ, "l2-misses", PER_LINE, .least = 0.01, .most = 4 },
    { SF_TRAFFIC_READ, "l2-fills", PER_LINE, .least = 0.8, .most = 2 },
    { SF_TRAFFIC_READ, "LLC_LOOKUP.DATA_READ", PER_LINE, .least = 0.5, .most = 8 },
    { SF_TRAFFIC_READ, "CHA_CLOCKTICKS", SLOWEST_GHZ, .least = 0.4, .most = 6 },
    { SF_TRAFFIC_READ, "CAS_COUNT.RD", PER_LINE, .least = 0.6, .most = 2 },
    { SF_TRAFFIC_READ, "ACT_COUNT.ALL", PER_LINE, .least = 0.002, .most = 2 },
    { SF_TRAFFIC_READ, "DRAM_CLOCKTICKS", FASTEST_GHZ, .least = 0.2, .most = 6 },
    { SF_TRAFFIC_READ, "energy-pkg", WATTS, .least = 5, .most = 1000 },
    { SF_TRAFFIC_READ, "energy-ram", WATTS, .least = 0.1, .most = 500, .may_be_silent = true },
    { SF_TRAFFIC_WRITE, "CAS_COUNT.WR", PER_LINE, .least = 0.6, .most = 2.5 },
    { SF_TRAFFIC_WRITE, "LLC_VICTIMS", PER_LINE, .least = 0.01, .most = 4, .may_be_silent = true },
    { SF_TRAFFIC_CROWD, "SF_EVICTION", PER_LINE, .least = 1e-4, .most = 2, .may_be_silent = true },
};

/* The checks of one kind of traffic. */
struct round {
    struct sf_platform *platform;
    const struct sf_socket *socket;
    enum sf_traffic traffic;
    struct sf_event_set parts[SF_COUNT(expectations)]; /* the events behind each expectation */
    struct sf_event_set all;
    struct sf_counters *counters;
    struct sf_traffic_counts counts;
};

static bool has_event(const struct sf_event_set *set, const struct sf_event *event)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->events[i].name, event->name) == 0)
            return true;
    return false;
}

static double figure_of(const struct round *round, size_t index)
{
    const struct sf_counters *counters = round->counters;
    const double lines = (double)round->counts.lines, ns = (double)round->counts.ns;
    /* Under sub-NUMA clustering a node's memory lies behind that cluster's slices only. */
    const size_t clusters =
        sf_topology_clusters(&round->platform->machine->is.topology, round->socket->id);
    const unsigned due = round->socket->slices / (clusters ? clusters : 1);

    double sum = 0, least = INFINITY, most = 0, next = 0, answering = 0;
    for (size_t c = 0; c < counters->column_count; c++) {
        const struct sf_column *column = &counters->columns[c];
        if (!has_event(&round->parts[index], column->event))
            continue;
        const double count =
            (double)round->counts.deltas[c] * (column->scale > 0 ? column->scale : 1);
        sum += count;
        least = fmin(least, count);
        next = fmax(next, fmin(most, count));
        most = fmax(most, count);
        answering += count >= lines / due / 4;
    }
    const double figures[] = {
        [PER_LINE] = sum / lines,      [BUSIEST_PER_LINE] = most / lines, [RUNNER_UP] = next / most,
        [ANSWERING] = answering / due, [SLOWEST_GHZ] = least / ns,        [FASTEST_GHZ] = most / ns,
        [WATTS] = sum / ns * 1e9,
    };
    return figures[expectations[index].figure];
}

static void judge(const struct round *round, size_t index, struct sf_check *check)
{
    check->value = figure_of(round, index);
    if (check->value >= check->least && check->value <= check->most)
        check->verdict = SF_CHECK_PASSED;
    else if (check->value < check->least && expectations[index].may_be_silent)
        check->verdict = SF_CHECK_UNDECIDED;
    else
        check->verdict = SF_CHECK_FAILED;
}

/* Appends the check as skipped, and its events, if this machine has them, to the round's. */
static enum sf_status announce(struct round *round, const struct sf_catalog *catalog, size_t index,
                               struct sf_checks *checks, struct sf_error *err)
{
    const struct expectation *expected = &expectations[index];
    struct sf_check check = { .socket = round->socket->id,
                              .traffic = sf_traffic_name(round->traffic),
                              .figure = figure_names[expected->figure],
                              .value = NAN,
                              .least = expected->least,
                              .most = expected->most,
                              .verdict = SF_CHECK_SKIPPED };
    struct sf_event_set parts;
    if (sf_events_parse(catalog, expected->event, &parts, &check.reason) == SF_OK)
        round->parts[index] = parts;
    parts = round->parts[index];
    snprintf(check.event, sizeof check.event, "%s",
             parts.count == 1 ? parts.events[0].name : expected->event);

    for (size_t i = 0; i < parts.count; i++) {
        check.unconfirmed |= parts.events[i].unconfirmed;
        if (!has_event(&round->all, &parts.events[i]) &&
            !SF_APPEND(round->all.events, round->all.count, parts.events[i]))
            return sf_fail_memory(err);
    }
    return SF_APPEND(checks->at, checks->count, check) ? SF_OK : sf_fail_memory(err);
}

static enum sf_status play(struct round *round, const struct sf_catalog *catalog,
                           struct sf_checks *checks, struct sf_error *err)
{
    size_t next = checks->count;
    for (size_t i = 0; i < SF_COUNT(expectations); i++)
        if (expectations[i].traffic == round->traffic)
            SF_TRY(announce(round, catalog, i, checks, err));
    if (round->all.count == 0)
        return SF_OK;

    const struct sf_counters_request request = { .sets = &round->all,
                                                 .set_count = 1,
                                                 .cpus = &round->socket->cpu,
                                                 .cpu_count = 1,
                                                 .sockets = &round->socket->id,
                                                 .socket_count = 1 };
    SF_TRY(sf_counters_open(round->platform, &request, &round->counters, err));
    SF_TRY(
        sf_traffic_count(round->counters, round->traffic, round->socket->cpu, &round->counts, err));
    for (size_t i = 0; i < SF_COUNT(expectations); i++) {
        if (round->parts[i].count > 0)
            judge(round, i, &checks->at[next]);
        next += expectations[i].traffic == round->traffic;
    }
    return sf_interrupt_check(err);
}

enum sf_status sf_selftest(struct sf_platform *platform, int socket, struct sf_checks *checks,
                           struct sf_error *err)
{
    struct sf_catalog *catalog;
    SF_TRY(sf_catalog_open(platform, NULL, &catalog, err));
    enum sf_status status = SF_OK;
    for (enum sf_traffic traffic = 0; status == SF_OK && traffic < SF_TRAFFIC_COUNT; traffic++) {
        struct round round = { platform, sf_platform_socket(platform, socket), .traffic = traffic };
        status = play(&round, catalog, checks, err);
        const enum sf_status closed = sf_counters_close(round.counters, err);
        status = closed == SF_OK ? status : closed;
        for (size_t i = 0; i < SF_COUNT(expectations); i++)
            sf_event_set_free(&round.parts[i]);
        free(round.all.events);
        free(round.counts.deltas);
    }
    sf_catalog_close(catalog);
    return status;
}
