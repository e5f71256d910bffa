#include <stdio.h>

#include "counters/listing.h"
#include "tools/cli/tool.h"
#include "tools/sfstat/measure.h"

static enum sf_status list_events(const struct sf_platform *platform,
                                  const struct sf_catalog *catalog, struct sf_error *err)
{
    json_t *listing;
    SF_TRY(sf_listing_make(catalog, NULL, false, &listing, err));
    if (cli.json)
        return cli_print_json(platform->machine->is.simulated, listing, err);
    puts("Usage: sfstat [-c EVENTS]... [interval [count]]; 'sfstat --help' has the options.\n"
         "EVENTS, separated by commas: PRESET, NAME[:u|:k], UNIT/FIELD=VALUE,.../, or cpustat's\n"
         "picN=NAME with the attributes sys, nouser, umask=, cmask=, inv and edge.\n");
    return sf_listing_print(listing, stdout, err);
}

static int sfstat(int argc, char **argv)
{
    const struct options *options = options_parse(argc, argv);
    struct sf_platform *platform = NULL;
    struct sf_catalog *catalog = NULL;
    struct selection selection = { 0 };
    struct sf_error err;
    int command_status = 0;

    enum sf_status status = cli_open_platform(&platform, &err);
    if (status == SF_OK)
        status = sf_catalog_open(platform, cli.perfmon, &catalog, &err);
    if (status == SF_OK && options->list_events) {
        status = list_events(platform, catalog, &err);
    } else if (status == SF_OK) {
        status = selection_make(&selection, platform, catalog, options, &err);
        if (status == SF_OK)
            status = measure(platform, &selection, options, &command_status, &err);
    }
    selection_free(&selection);
    sf_catalog_close(catalog);

    const int own_status = cli_finish(status, &err);
    return command_status ? command_status : own_status;
}

int main(int argc, char **argv)
{
    static const struct cli_command commands[] = { { "sample", sfstat }, { 0 } };
    return cli_main("sfstat", commands, argc, argv);
}
