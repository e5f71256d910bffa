#include <stdio.h>
#include <string.h>

#include "report/table.h"
#include "tools/sfinfo/commands.h"
#include "tools/sfinfo/describe.h"
#include "tools/sfinfo/findings.h"

static struct examination examination;

static const struct cli_option options[] = {
    { .more = sfinfo_options },
    { .name = "write",
      .set = cli_flag,
      .target = &examination.try_writing,
      .help = "also program a counter, read it back and restore it" },
    { .more = cli_access_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo [COMMAND] [OPTION]...\n"
             "Say what this machine is, and what it lacks.\n"
             "\n"
             "  doctor      every missing prerequisite, with its remedy (the default)\n"
             "  topology    sockets, slices, memory channels and NUMA nodes\n"
             "  identity    the string that stamps every dump and map store\n"
             "  events      the events that can be counted here\n"
             "  layout      a PMU's units and registers, in the order of a dump's columns\n"
             "  selftest    drive known traffic and check each kind of counter\n"
             "  restore     put back the registers that a killed run left changed\n"
             "  allowlist   the lines that msr-safe needs\n"
             "  capture     save what a bug report needs; --sysroot replays it\n"
             "\n"
             "Each has its own --help. These are doctor's options:",
    .options = options,
    .footer = "Doctor exits with status 3 if slices cannot be mapped and counted here.",
};

/* Only a finding's first line has its state and its title. */
struct lines {
    struct sf_table *table;
    const char *state, *title;
};

static void add_line(struct lines *lines, const char *prefix, const char *text)
{
    sf_table_cell(lines->table, "%s", lines->state);
    sf_table_cell(lines->table, "%s", lines->title);
    sf_table_cell(lines->table, "%s%s", prefix, text);
    lines->state = lines->title = "";
}

/* Like strsep(), for a separator of several characters. */
static char *take_until(char **rest, const char *separator)
{
    char *part = *rest, *end = strstr(part, separator);
    *rest = end ? end + strlen(separator) : NULL;
    if (end)
        *end = '\0';
    return part;
}

/* A cause that was given before is not repeated. Any other gets a line, and its remedy the next. */
static void add_cause(struct lines *lines, const struct findings *all, const struct finding *found,
                      char *cause)
{
    for (const struct finding *earlier = all->at; cause[0] && earlier < found; earlier++) {
        if (strstr(earlier->detail.message, cause)) {
            add_line(lines, "as for ", earlier->title);
            return;
        }
    }
    while (cause)
        add_line(lines, "", take_until(&cause, "; "));
}

static enum sf_status print_findings(const struct findings *all, struct sf_error *err)
{
    struct sf_table *table = sf_table_new("<state|<prerequisite|<cause and remedy");
    for (const struct finding *found = all->at; found < all->at + all->count; found++) {
        const bool missing = found->state == FINDING_MISSING;
        struct lines lines = { table, missing ? "MISSING" : findings_state_name(found->state),
                               found->title };
        struct sf_error detail = found->detail;
        for (char *causes = detail.message; causes;)
            add_cause(&lines, all, found, take_until(&causes, "; also, "));
    }
    return sf_table_print(table, stdout, err);
}

static enum sf_status print_report(const struct examination *exam, const struct findings *all,
                                   struct sf_error *err)
{
    static const char *const verdicts[] = {
        [FINDING_OK] = "Ready. 'sfinfo selftest' checks that the counters answer as they should.",
        [FINDING_MISSING] =
            "Not ready to map slices or count evictions. sfstat and sftest's timings "
            "do without,\nand every tool runs anywhere with --machine sim:skx24.",
        [FINDING_UNKNOWN] = "Nothing rules this machine out, but a capture cannot tell the rest.",
    };
    SF_TRY(sfinfo_print_heading(exam->machine, err));
    const char *access = findings_access(exam);
    if (access)
        printf("Access path: %s\n", access);
    putchar('\n');
    SF_TRY(print_findings(all, err));
    printf("\n%s\n", verdicts[all->overall]);
    return SF_OK;
}

/* Names them on stderr too, where a script's log will have them. */
static enum sf_status fail_if_not_ready(const struct findings *all, struct sf_error *err)
{
    const char *separator = " ";
    if (all->overall != FINDING_MISSING)
        return SF_OK;
    sf_error_set(err, SF_UNAVAILABLE, "missing:");
    for (const struct finding *found = all->at; found < all->at + all->count; found++) {
        if (found->state == FINDING_MISSING) {
            sf_error_set(err, SF_UNAVAILABLE, "%s%s%s", err->message, separator, found->title);
            separator = ", ";
        }
    }
    return SF_UNAVAILABLE;
}

static enum sf_status diagnose(struct examination *exam, struct sf_error *err)
{
    struct findings all;
    SF_TRY(findings_prepare(exam, err));
    findings_gather(exam, &all);
    SF_TRY(cli.json ? cli_print_json(exam->machine->is.simulated, findings_json(exam, &all), err)
                    : print_report(exam, &all, err));
    return fail_if_not_ready(&all, err);
}

int sfinfo_doctor(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(diagnose(&examination, &err), &err);
}
