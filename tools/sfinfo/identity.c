#include <unistd.h>

#include "report/text.h"
#include "tools/sfinfo/commands.h"
#include "tools/sfinfo/describe.h"

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo identity [OPTION]...\n"
             "Print the processor's identity, which stamps every dump and map store:\n"
             "GenuineIntel-6-55-4 on x86, or IBM,3906,704,M03,3.5,002f on IBM Z.",
    .options = sfinfo_options,
};

static enum sf_status print_identity(struct sf_error *err)
{
    struct sf_machine *machine;
    SF_TRY(cli_open_machine(&machine, err));
    const struct sf_processor *processor = &machine->is.processor;
    if (!processor->identity[0])
        return sf_fail(err, SF_UNAVAILABLE,
                       "neither /proc/cpuinfo nor /proc/sysinfo names the processor");
    if (cli.json)
        return cli_print_json(machine->is.simulated, sfinfo_processor_json(processor), err);

    struct sf_text text = { 0 };
    sf_text_visible(&text, processor->identity);
    sf_text_put(&text, machine->is.simulated ? " (simulated)\n" : "\n");
    enum sf_status status = sf_text_flush(&text, STDOUT_FILENO, "the output", err);
    sf_text_free(&text);
    return status;
}

int sfinfo_identity(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(print_identity(&err), &err);
}
