/* One table of options drives both getopt_long and --help. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct cli_option;
typedef enum sf_status cli_setter(const struct cli_option *option, const char *text,
                                  struct sf_error *err);

/* A row with only `help` is a heading, and one with only `more` includes another table. A table
 * ends with { 0 }. */
struct cli_option {
    const char *name; /* without the dashes; NULL for a letter alone */
    char letter;
    const char *argument; /* its name in the help; NULL if it takes none */
    const char *help;
    cli_setter *set;
    void *target;
    uint64_t min, max; /* for cli_number and cli_size */
    const struct cli_option *more;
};

cli_setter cli_flag;      /* bool */
cli_setter cli_text;      /* const char * */
cli_setter cli_number;    /* uint64_t */
cli_setter cli_id;        /* int, such as a socket: start it at -1 for "not given" */
cli_setter cli_size;      /* uint64_t bytes */
cli_setter cli_duration;  /* uint64_t nanoseconds */
cli_setter cli_cpus;      /* struct sf_cpu_list */
cli_setter cli_page_size; /* enum sf_page_size */

struct cli_syntax {
    const char *usage; /* the synopsis and a few lines on what it does */
    const struct cli_option *options;
    const char *footer; /* may be NULL */
    size_t min_operands, max_operands;
    bool takes_command; /* what follows "--" is a COMMAND, not more operands */
};

struct cli_arguments {
    char **operands;
    size_t operand_count;
    char **command; /* ending with NULL; NULL if there is none */
};

/* Adds --help and --version, and exits on those and on misuse. */
struct cli_arguments cli_parse(const struct cli_syntax *syntax, int argc, char **argv);

/* Prints the message and a pointer to --help, and exits with status 2. */
_Noreturn void cli_misuse(const char *format, ...) SF_PRINTF(1, 2);

/* Ends a line of stdout that has reached `column`. Further lines start at `indent`. */
void cli_print_wrapped(const char *text, int column, int indent, int width);
