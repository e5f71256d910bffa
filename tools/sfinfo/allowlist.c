#include <inttypes.h>
#include <stdio.h>

#include "counters/named.h"
#include "report/json.h"
#include "tools/sfinfo/commands.h"

static const struct cli_syntax syntax = {
    .usage =
        "Usage: sfinfo allowlist [OPTION]...\n"
        "Print every MSR that sfkit may touch on this kind of Xeon, with the bits that it may\n"
        "write, in the form of msr-safe's allowlist.",
    .options = sfinfo_options,
    .footer =
        "Writing to /dev/cpu/msr_allowlist replaces the whole list, so merge these lines into\n"
        "the site's own.",
};

/* `list` is NULL unless the output is JSON. */
static void show(void *list, const struct sf_named_msr *msr)
{
    char box[16] = "", index[16] = "", name[64];
    if (msr->box >= 0)
        snprintf(box, sizeof box, " %d", msr->box);
    if (msr->index >= 0)
        snprintf(index, sizeof index, " %d", msr->index);
    snprintf(name, sizeof name, "%s%s %s%s", msr->part, box, msr->role, index);

    if (list)
        json_array_append_new(list, json_pack("{so so ss}", "msr", sf_json_address(msr->number),
                                              "write_mask", sf_json_address(msr->permit.writable),
                                              "name", name));
    else
        printf("0x%08" PRIX32 " 0x%016" PRIX64 " # %s\n", msr->number, msr->permit.writable, name);
}

static enum sf_status print_allowlist(struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(cli_open_platform(&platform, err));
    if (platform->generation == SF_GEN_NONE)
        return sf_failure(sf_platform_need(platform, SF_UNIT_CORE, err));
    if (platform->socket_count == 0)
        return sf_fail(err, SF_UNAVAILABLE, "this capture has no topology");
    if (!sf_generation_layout(platform->generation)->global.msr &&
        platform->access != SF_ACCESS_DIRECT)
        cli_note("on %s only root can look up the global control, so the list may lack it",
                 platform->generation_name);

    const bool simulated = platform->machine->is.simulated;
    json_t *list = cli.json ? json_array() : NULL;
    if (cli.json && !list)
        return sf_fail_memory(err);
    if (!cli.json)
        printf("# sfkit " SFKIT_VERSION " on %s%s\n# MSR      write mask\n",
               simulated ? "a simulated " : "", platform->generation_name);
    sf_named_msrs(platform, platform->sockets[0].id, show, list);
    if (!cli.json)
        return SF_OK;
    return cli_print_json(
        simulated, json_pack("{ss so}", "generation", platform->generation_name, "msrs", list),
        err);
}

int sfinfo_allowlist(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(print_allowlist(&err), &err);
}
