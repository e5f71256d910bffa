#include "tools/cli/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "report/text.h"

struct cli_common cli;
static struct sf_machine *machine;
static struct sf_platform *platform;

/* Options may come first, as in "sfmap --machine sim:skx24 verify", so a command's name is sought
 * among all the words that are not an option's value. `flags` are those that take none. */
static const struct cli_command *take_command(const struct cli_command *commands, int *argc,
                                              char **argv)
{
    static const char *const flags[] = { "--all",     "--exhaustive", "--force",     "--help",
                                         "--json",    "--offsets",    "--overwrite", "--pick",
                                         "--profile", "--verbose",    "-v",          "--version",
                                         "--wait",    "--write" };
    for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0; i++) {
        for (const struct cli_command *command = commands; command->name; command++) {
            if (strcmp(argv[i], command->name) == 0) {
                memmove(argv + i, argv + i + 1, (size_t)((*argc)-- - i) * sizeof *argv);
                cli.command = command->name;
                return command;
            }
        }
        if (argv[i][0] != '-')
            break;
        bool takes_value = !strchr(argv[i], '=') && i + 1 < *argc && argv[i + 1][0] != '-';
        for (size_t flag = 0; flag < SF_COUNT(flags); flag++)
            takes_value &= strcmp(argv[i], flags[flag]) != 0;
        i += takes_value;
    }
    return commands;
}

/* Were stdout closed, the next file opened would take its number and receive our output, and that
 * may be a register device. What holds the number instead still fails every read and write. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
            exit(CLI_FAILED);
}

int cli_main(const char *tool, const struct cli_command *commands, int argc, char **argv)
{
    reserve_standard_streams();
    cli.tool = cli.dump.kind = tool;
    cli.dump.command = argv;
    sf_interrupt_catch();

    /* Parsing rearranges this copy, and the dump records the original. */
    static char **words;
    size_t size = ((size_t)argc + 1) * sizeof *argv;
    words = malloc(size);
    if (!words) {
        cli_note("out of memory");
        return CLI_FAILED;
    }
    memcpy(words, argv, size);
    const struct cli_command *command = take_command(commands, &argc, words);
    return command->main(argc, words);
}

enum sf_status cli_open_machine(struct sf_machine **out, struct sf_error *err)
{
    if (!machine)
        SF_TRY(sf_machine_open(&cli.machine, &machine, err));
    *out = machine;
    return SF_OK;
}

static void note_wait(const char *why)
{
    cli_note("waiting: %s", why);
}

enum sf_status cli_open_platform(struct sf_platform **out, struct sf_error *err)
{
    if (!platform) {
        SF_TRY(cli_open_machine(&machine, err));
        cli.platform.on_wait = note_wait;
        SF_TRY(sf_platform_open(machine, &cli.platform, &platform, err));
        for (size_t i = 0; i < platform->warnings.count; i++)
            cli_note("%s", platform->warnings.items[i]);
    }
    *out = platform;
    return SF_OK;
}

void cli_note(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* Messages quote files and arguments, which must not steer the terminal. */
    struct sf_text text = { 0 };
    sf_text_printf(&text, "%s: ", cli.tool);
    for (char *rest = message; rest;) {
        sf_text_visible(&text, strsep(&rest, "\n"));
        sf_text_put(&text, "\n");
    }
    fflush(stdout);
    sf_text_flush(&text, STDERR_FILENO, "stderr", NULL);
    sf_text_free(&text);
}

enum sf_status cli_print_json(bool simulated, json_t *object, struct sf_error *err)
{
    json_t *whole = json_pack("{sb}", "simulated", simulated);
    struct sf_text line = { .failed = json_object_update_missing(whole, object) != 0 };
    sf_text_json(&line, whole);
    sf_text_put(&line, "\n");
    json_decref(whole);
    json_decref(object);

    fflush(stdout);
    enum sf_status status = sf_text_flush(&line, STDOUT_FILENO, "the output", err);
    sf_text_free(&line);
    return status;
}

static int exit_status(enum sf_status status)
{
    switch (status) {
    case SF_OK:
        return CLI_DONE;
    case SF_INVALID:
        return CLI_MISUSE;
    case SF_UNAVAILABLE:
    case SF_DENIED:
    case SF_BUSY:
        return CLI_CANNOT;
    default:
        return CLI_FAILED;
    }
}

static void print_profile(void)
{
    struct sf_error err;
    if (sf_probe_report(stderr, SF_PROBE_TABLE, SF_SINCE_START, &err) != SF_OK)
        cli_note("%s", err.message);
}

int cli_finish(enum sf_status status, const struct sf_error *err)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_note("cannot write the output: %s", strerror(errno));
        if (status == SF_OK) {
            status = SF_IO;
            err = NULL;
        }
    }
    if (status != SF_OK && err)
        cli_note("%s", err->message);
    if (cli.profile)
        print_profile();
    if (platform)
        sf_platform_close(platform);
    sf_machine_close(machine);
    platform = NULL;
    machine = NULL;
    return exit_status(status);
}
