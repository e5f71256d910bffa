#include "tools/cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/tool.h"

enum { MAX_ROWS = 96, FIRST_LONG_ONLY = 256, HELP_COLUMN = 26, HELP_WIDTH = 80 };

struct rows {
    const struct cli_option *at[MAX_ROWS];
    size_t count;
};

static const struct cli_option own_options[] = {
    { .name = "help", .help = "print this help" },
    { .name = "version", .help = "print the version" },
    { 0 },
};

static void flatten(const struct cli_option *table, struct rows *rows)
{
    for (; table && (table->help || table->more || table->set); table++) {
        if (table->more)
            flatten(table->more, rows);
        else if (rows->count < MAX_ROWS)
            rows->at[rows->count++] = table;
    }
}

static bool is_heading(const struct cli_option *row)
{
    return !row->name && !row->letter;
}

void cli_print_wrapped(const char *text, int column, int indent, int width)
{
    for (bool first = true; *(text += strspn(text, " ")); first = false) {
        const int length = (int)strcspn(text, " ");
        if (!first && column + 1 + length > width)
            column = printf("\n%*s%.*s", indent, "", length, text) - 1;
        else
            column += printf("%s%.*s", first ? "" : " ", length, text);
        text += length;
    }
    putchar('\n');
}

static void print_option(const struct cli_option *row)
{
    int column =
        row->letter ? printf("  -%c%s", row->letter, row->name ? ", " : "") : printf("%6s", "");
    if (row->name)
        column += printf("--%s", row->name);
    if (row->argument)
        column += printf(" %s", row->argument);
    if (column > HELP_COLUMN - 2)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    cli_print_wrapped(row->help, HELP_COLUMN, HELP_COLUMN, HELP_WIDTH);
}

static void print_paragraph(const char *text)
{
    printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
}

static void print_help(const struct cli_syntax *syntax, const struct rows *rows)
{
    print_paragraph(syntax->usage);
    for (size_t i = 0; i < rows->count; i++) {
        if (i == 0 || is_heading(rows->at[i]))
            putchar('\n');
        if (is_heading(rows->at[i]))
            print_paragraph(rows->at[i]->help);
        else if (rows->at[i]->help)
            print_option(rows->at[i]);
    }
    if (syntax->footer) {
        putchar('\n');
        print_paragraph(syntax->footer);
    }
}

void cli_misuse(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cli_note("%s", message);
    fprintf(stderr, "Try '%s%s%s --help'.\n", cli.tool, cli.command ? " " : "",
            cli.command ? cli.command : "");
    exit(CLI_MISUSE);
}

static int code_of(const struct rows *rows, size_t index)
{
    return rows->at[index]->letter ? rows->at[index]->letter : FIRST_LONG_ONLY + (int)index;
}

struct getopt_tables {
    char letters[2 * MAX_ROWS + 3];
    struct option names[MAX_ROWS + 1];
};

static void fill_getopt_tables(const struct rows *rows, struct getopt_tables *tables)
{
    /* Operands come back in order, and a missing argument apart from an unknown option. */
    char *letter = stpcpy(tables->letters, "-:");
    struct option *name = tables->names;
    bool h_taken = false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct cli_option *row = rows->at[i];
        h_taken |= row->letter == 'h';
        if (row->letter)
            *letter++ = row->letter;
        if (row->letter && row->argument)
            *letter++ = ':';
        if (row->name)
            *name++ = (struct option){ row->name, row->argument != NULL, NULL, code_of(rows, i) };
    }
    if (!h_taken)
        *letter = 'h';
}

static const struct cli_option *find_row(const struct rows *rows, int code)
{
    for (size_t i = 0; i < rows->count; i++)
        if (code_of(rows, i) == code)
            return rows->at[i];
    return code == 'h' ? &own_options[0] : NULL; /* a -h that the tool leaves to us */
}

static void apply(const struct cli_syntax *syntax, const struct rows *rows, int code)
{
    const struct cli_option *row = find_row(rows, code);
    struct sf_error err;
    if (row == &own_options[0] || row == &own_options[1]) {
        if (row == &own_options[0])
            print_help(syntax, rows);
        else
            printf("%s (sfkit) %s\n", cli.tool, SFKIT_VERSION);
        exit(cli_finish(SF_OK, NULL));
    }
    if (row->set(row, optarg, &err) == SF_OK)
        return;
    if (row->name)
        cli_misuse("--%s: %s", row->name, err.message);
    cli_misuse("-%c: %s", row->letter, err.message);
}

struct cli_arguments cli_parse(const struct cli_syntax *syntax, int argc, char **argv)
{
    struct rows rows = { 0 };
    flatten(syntax->options, &rows);
    flatten(own_options, &rows);
    struct getopt_tables tables = { 0 };
    fill_getopt_tables(&rows, &tables);

    /* Operands move down over the words that are already dealt with. */
    struct cli_arguments found = { .operands = argv + 1 };
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == 1)
            found.operands[found.operand_count++] = optarg;
        else if (code == ':')
            cli_misuse("%s needs a value", argv[optind - 1]);
        else if (code == '?' && optopt != 0 && !find_row(&rows, optopt))
            cli_misuse("unknown option -%c", optopt);
        else if (code == '?')
            cli_misuse("%s %s", optopt ? "no value can follow in" : "unknown or ambiguous option",
                       argv[optind - 1]);
        else
            apply(syntax, &rows, code);
    }
    if (syntax->takes_command && optind < argc)
        found.command = argv + optind;
    else if (syntax->takes_command && strcmp(argv[argc - 1], "--") == 0)
        cli_misuse("a command must follow --");
    while (!found.command && optind < argc)
        found.operands[found.operand_count++] = argv[optind++];

    if (found.operand_count > syntax->max_operands)
        cli_misuse("unexpected argument '%s'%s", found.operands[syntax->max_operands],
                   syntax->takes_command ? "; put -- before a command" : "");
    if (found.operand_count < syntax->min_operands)
        cli_misuse("an argument is missing\n%.*s", (int)strcspn(syntax->usage, "\n"),
                   syntax->usage);
    return found;
}
