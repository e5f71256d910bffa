#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/selftest.h"
#include "report/json.h"
#include "report/table.h"
#include "tools/sfinfo/commands.h"

static const struct cli_syntax syntax = {
    .usage =
        "Usage: sfinfo selftest [OPTION]...\n"
        "Drive known traffic through each socket, and check that every kind of counter answers\n"
        "as it should. It takes seconds, and wants a machine that is otherwise idle.",
    .options = (const struct cli_option[]){ { .more = cli_common_options },
                                            { .more = cli_access_options },
                                            { 0 } },
    .footer = "It exits with status 1 if a counter answers wrongly.",
};

static const char *const verdicts[] = {
    [SF_CHECK_PASSED] = "ok",
    [SF_CHECK_FAILED] = "wrong",
    [SF_CHECK_UNDECIDED] = "undecided",
    [SF_CHECK_SKIPPED] = "skipped",
};

static json_t *check_json(const struct sf_check *check)
{
    return json_pack("{si ss ss ss so so so ss sb so}", "socket", check->socket, "event",
                     check->event, "traffic", check->traffic, "figure", check->figure, "value",
                     sf_json_real(check->value), "least", sf_json_real(check->least), "most",
                     isinf(check->most) ? json_null() : sf_json_real(check->most), "verdict",
                     verdicts[check->verdict], "unconfirmed", check->unconfirmed, "reason",
                     sf_json_text(check->reason.message));
}

static enum sf_status print_json(const struct sf_platform *platform, const struct sf_checks *checks,
                                 size_t wrong, struct sf_error *err)
{
    json_t *list = json_array();
    for (size_t i = 0; i < checks->count; i++)
        json_array_append_new(list, check_json(&checks->at[i]));
    return cli_print_json(platform->machine->is.simulated,
                          json_pack("{ss ss sI so}", "generation", platform->generation_name,
                                    "access", sf_access_name(platform->access), "wrong",
                                    (json_int_t)wrong, "checks", list),
                          err);
}

static enum sf_status print_table(const struct sf_platform *platform,
                                  const struct sf_checks *checks, struct sf_error *err)
{
    printf("%s%s, %s access\n\n", platform->machine->is.simulated ? "simulated " : "",
           platform->generation_name, sf_access_name(platform->access));
    struct sf_table *table =
        sf_table_new("socket|<traffic|<event|value|<figure|<expected|<verdict");
    for (const struct sf_check *check = checks->at; check < checks->at + checks->count; check++) {
        sf_table_cell(table, "%d", check->socket);
        sf_table_cell(table, "%s", check->traffic);
        sf_table_cell(table, "%s", check->event);
        sf_table_real(table, check->value, 3);
        sf_table_cell(table, "%s", check->figure);
        if (isinf(check->most))
            sf_table_cell(table, "%g or more", check->least);
        else
            sf_table_cell(table, "%g to %g", check->least, check->most);
        sf_table_cell(table, "%s%s", verdicts[check->verdict],
                      check->unconfirmed ? " (unconfirmed code)" : "");
    }
    SF_TRY(sf_table_print(table, stdout, err));
    for (size_t i = 0; i < checks->count && checks->at[i].socket == checks->at[0].socket; i++)
        if (checks->at[i].verdict == SF_CHECK_SKIPPED)
            cli_note("skipped: %s", checks->at[i].reason.message);
    return SF_OK;
}

static enum sf_status report(const struct sf_platform *platform, const struct sf_checks *checks,
                             struct sf_error *err)
{
    size_t wrong = 0;
    for (size_t i = 0; i < checks->count; i++)
        wrong += checks->at[i].verdict == SF_CHECK_FAILED;
    SF_TRY(cli.json ? print_json(platform, checks, wrong, err)
                    : print_table(platform, checks, err));
    if (wrong == 0)
        return SF_OK;
    return sf_fail(err, SF_MISMATCH,
                   "%zu of %zu checks went wrong; if the machine was idle, do not trust those "
                   "events, and report this with 'sfinfo capture'",
                   wrong, checks->count);
}

static enum sf_status selftest(struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(cli_open_platform(&platform, err));
    SF_TRY(sf_platform_need(platform, SF_UNIT_CHA, err));

    struct sf_checks checks = { 0 };
    enum sf_status status = SF_OK;
    for (size_t s = 0; status == SF_OK && s < platform->socket_count; s++)
        if (platform->sockets[s].cpu >= 0)
            status = sf_selftest(platform, platform->sockets[s].id, &checks, err);
        else
            cli_note("skipped socket %d: it is outside this cpuset", platform->sockets[s].id);
    if (status == SF_OK)
        status = report(platform, &checks, err);
    free(checks.at);
    return status;
}

int sfinfo_selftest(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(selftest(&err), &err);
}
