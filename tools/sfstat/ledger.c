#include "tools/sfstat/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct baseline {
    uint64_t value, ns, tsc;
};

const char *flag_take(unsigned *flags)
{
    static const char *const names[] = { "disturbed", "reprogrammed", "implausible",
                                         "unconfirmed" };
    if (!*flags)
        return NULL;
    const char *name = names[__builtin_ctz(*flags)];
    *flags &= *flags - 1;
    return name;
}

enum sf_status ledger_open(struct ledger *ledger, size_t column_count, struct sf_error *err)
{
    *ledger = (struct ledger){ .column_count = column_count };
    for (enum span span = 0; span < SPAN_COUNT; span++)
        if (!(ledger->spans[span] = calloc(column_count, sizeof(struct amount))))
            return sf_fail_memory(err);
    ledger->baselines = calloc(column_count, sizeof *ledger->baselines);
    return ledger->baselines ? SF_OK : sf_fail_memory(err);
}

void ledger_close(struct ledger *ledger)
{
    for (enum span span = 0; span < SPAN_COUNT; span++)
        free(ledger->spans[span]);
    free(ledger->baselines);
}

void ledger_clear(struct ledger *ledger, enum span span)
{
    memset(ledger->spans[span], 0, ledger->column_count * sizeof(struct amount));
}

static unsigned judge(struct ledger *ledger, const struct sf_counters *counters,
                      const struct sf_column *column, const struct amount *amount)
{
    struct sf_error *first = ledger->problem.status == SF_OK ? &ledger->problem : NULL;
    if (amount->ns > counters->poll_ns && column->width < 64) {
        sf_error_set(first, SF_DISTURBED,
                     "%s went unread for %.0f s, so it may have wrapped unseen; was sfstat "
                     "stopped, or its output blocked?",
                     column->event->name, (double)amount->ns / SF_NS_PER_S);
        return FLAG_DISTURBED;
    }
    if (sf_column_plausible(column, amount->count, amount->ns))
        return 0;
    sf_error_set(first, SF_DISTURBED,
                 "%s cannot have counted %" PRIu64 " in %" PRIu64 " ns; did another program "
                 "reset it?",
                 column->event->name, amount->count, amount->ns);
    return FLAG_IMPLAUSIBLE;
}

static void add(struct amount *sum, const struct amount *more)
{
    sum->count += more->count;
    sum->ns += more->ns;
    sum->tsc += more->tsc;
    sum->end_ns = more->end_ns;
    sum->flags |= more->flags;
}

unsigned ledger_enter(struct ledger *ledger, const struct sf_counters *counters,
                      const struct reading *reading)
{
    unsigned flags = 0;
    for (size_t i = 0; i < counters->column_count; i++) {
        const struct sf_column *column = &counters->columns[i];
        if (column->set != reading->set)
            continue;
        const struct baseline before = ledger->baselines[i];
        const struct baseline now = { reading->values[i], reading->ns[column->reader],
                                      reading->tsc[column->reader] };
        ledger->baselines[i] = now;
        if (reading->kind == READING_OPENS)
            continue;

        struct amount amount = { .count = sf_delta(before.value, now.value, column->width),
                                 .ns = now.ns - before.ns,
                                 .tsc = now.tsc - before.tsc,
                                 .end_ns = now.ns };
        amount.flags = judge(ledger, counters, column, &amount);
        if (reading->disturbed[column->reader])
            amount.flags |= column->counter < 0 ? FLAG_DISTURBED : FLAG_REPROGRAMMED;
        for (enum span span = 0; span < SPAN_COUNT; span++)
            add(&ledger->spans[span][i], &amount);
        flags |= amount.flags;
    }
    return flags;
}
