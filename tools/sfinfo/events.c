/* sfinfo events: the names that -c takes on this machine. */
#include "counters/listing.h"
#include "tools/sfinfo/commands.h"

static bool all;

static const struct cli_option options[] = {
    { "all", 0, NULL, "also those that cannot be counted here, with the reason", .set = cli_flag,
      .target = &all },
    { .more = cli_perfmon_options },
    { .more = sfinfo_options },
    { .more = cli_access_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo events [WORD] [OPTION]...\n"
             "Lists the presets and events that this machine has, or those that mention WORD.",
    .options = options,
    .max_operands = 1,
};

int sfinfo_events(int argc, char **argv)
{
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    const char *word = arguments.operand_count ? arguments.operands[0] : NULL;
    struct sf_platform *platform = NULL;
    struct sf_catalog *catalog = NULL;
    json_t *listing = NULL;
    struct sf_error err;

    enum sf_status status = cli_open_platform(&platform, &err);
    if (status == SF_OK)
        status = sf_catalog_open(platform, cli.perfmon, &catalog, &err);
    if (status == SF_OK) /* a capture can count nothing, so the question is what its Xeon has */
        status = sf_listing_make(catalog, word, all || cli.machine.sysroot, &listing, &err);
    if (status == SF_OK)
        status = cli.json ? cli_print_json(platform->machine->is.simulated, listing, &err)
                          : sf_listing_print(listing, stdout, &err);
    sf_catalog_close(catalog);
    return cli_finish(status, &err);
}
