/* What the four tools share: their common options, their messages and their way out. */
#pragma once

#include <jansson.h>

#include "counters/platform.h"
#include "report/dump.h"
#include "tools/cli/options.h"

enum { CLI_DONE, CLI_FAILED, CLI_MISUSE, CLI_CANNOT }; /* exit statuses */

/* Filled in by the tables below. */
struct cli_common {
    const char *tool, *command; /* the command is NULL unless it was named */
    struct sf_machine_options machine;
    struct sf_platform_options platform;
    struct sf_dump_options dump; /* path is NULL without -o */
    const char *perfmon;
    bool json, profile;
};

extern struct cli_common cli;

extern const struct cli_option cli_common_options[];  /* --machine, --json: every command */
extern const struct cli_option cli_access_options[];  /* --access, --force, --wait, --slices, … */
extern const struct cli_option cli_dump_options[];    /* -o, --overwrite, --tag */
extern const struct cli_option cli_perfmon_options[]; /* --perfmon */
extern const struct cli_option cli_profile_options[]; /* --profile */

struct cli_command {
    const char *name; /* NULL ends the list */
    int (*main)(int argc, char **argv);
};

/* A tool's whole main(): catches signals, then runs the command that the first operand names, or
 * else the first in the list. */
int cli_main(const char *tool, const struct cli_command *commands, int argc, char **argv);

/* Open what the options name. They are closed by cli_finish(). Opening the platform opens the
 * machine too, and prints the platform's warnings. */
enum sf_status cli_open_machine(struct sf_machine **out, struct sf_error *err);
enum sf_status cli_open_platform(struct sf_platform **out, struct sf_error *err);

/* "tool: …" on stderr. */
void cli_note(const char *format, ...) SF_PRINTF(1, 2);

/* Prints one line of JSON with "simulated" first, and releases `object`. */
enum sf_status cli_print_json(bool simulated, json_t *object, struct sf_error *err);

/* Reports the error if there is one, prints the profile if asked, closes the machine, checks that
 * stdout took everything, and gives the exit status. */
int cli_finish(enum sf_status status, const struct sf_error *err);
