/* sfmap build: a map for each of a number of pages. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/sfmap/sfmap.h"

enum { DEFAULT_PAGES = 256 };

static const struct cli_option options[] = {
    SFMAP_PAGES_OPTION("2 MiB pages to map, shared among the nodes (default: 256 on each)"),
    { .more = sfmap_measure_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap [build] [OPTION]...\n"
             "Finds the L3 slice of every cache line of some huge pages, and stores their maps.",
    .options = options,
    .footer = "Other commands, each with its own --help:\n"
              "  solve    find the hash for all of memory, and store only that\n"
              "  verify   check the store against the machine\n"
              "  query    print the slices of physical addresses\n"
              "  show     print lines per slice, balance and the solved masks\n"
              "  import   check and take in a table pair, or other tools' maps\n"
              "  export   write the hash as a table pair",
};

/* Shares are whole pages of the size in use, so that no 1 GiB page is taken for a part of it. */
static size_t share_of(size_t left, size_t nodes)
{
    const size_t unit = sf_page_bytes(sfmap.campaign.page_size) / SF_HUGE_BYTES;
    if (!sfmap.pages)
        return MAX(unit, DEFAULT_PAGES);
    const size_t share = (left + unit * nodes - 1) / (unit * nodes) * unit;
    return MIN(share, left);
}

static enum sf_status build_node(struct sf_platform *platform, int node, size_t pages,
                                 json_t *summaries, struct sf_error *err)
{
    SF_PROBE("build");
    struct sf_campaign campaign;
    enum sf_status status = sf_campaign_open(&campaign, platform, node, &sfmap.campaign, pages,
                                             sfmap.pages ? pages : 1, NULL, err);
    if (status == SF_OK)
        status = sf_campaign_build(&campaign, pages, err);
    if (status == SF_OK || status == SF_INCONCLUSIVE)
        json_array_append_new(summaries, sfmap_summarise_campaign(&campaign));
    return sf_campaign_close(&campaign, status, err);
}

static enum sf_status print_node(const json_t *node, struct sf_error *err)
{
    json_int_t pages, measured, identified, reused;
    const char *size;
    json_unpack((json_t *)node, "{sI sI sI sI ss}", "pages", &pages, "measured", &measured,
                "identified", &identified, "reused", &reused, "page_size", &size);
    sfmap_print_node(node);
    printf("Maps    %lld, from %s pages: %lld measured in full, %lld identified, %lld reused\n",
           pages, size, measured, identified, reused);
    sfmap_print_hash(node);
    return sfmap_print_lines(node, err);
}

static enum sf_status report(json_t *summaries, struct sf_error *err)
{
    for (size_t i = 0; !cli.json && i < json_array_size(summaries); i++)
        SF_TRY(print_node(json_array_get(summaries, i), err));

    static const char *const totals[] = { "pages", "measured", "identified", "reused", "refused" };
    json_t *result = json_object();
    for (size_t i = 0; i < SF_COUNT(totals); i++)
        json_object_set_new(result, totals[i], json_integer(sfmap_total(summaries, totals[i])));
    json_object_set(result, "nodes", summaries);
    return sfmap_print_cost(result, err);
}

static enum sf_status build(json_t *summaries, struct sf_error *err)
{
    struct sf_platform *platform;
    int *nodes = NULL;
    size_t count = 0, left = sfmap.pages;
    enum sf_status status = sfmap_nodes(&platform, &nodes, &count, err);
    for (size_t i = 0; i < count && status == SF_OK && (left || !sfmap.pages); i++) {
        const size_t pages = share_of(left, count - i);
        status = build_node(platform, nodes[i], pages, summaries, err);
        left -= sfmap.pages ? pages : 0;
    }
    free(nodes);

    if (status == SF_OK || status == SF_INCONCLUSIVE)
        SF_TRY(report(summaries, err));
    if (status == SF_OK && sfmap_total(summaries, "refused"))
        return sf_fail(err, SF_INCONCLUSIVE,
                       "%lld of the pages could not be told, and have no map; try again when the "
                       "machine is quieter",
                       sfmap_total(summaries, "refused"));
    return status;
}

int sfmap_build(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    struct sf_error err;
    json_t *summaries = json_array();
    enum sf_status status = build(summaries, &err);
    json_decref(summaries);
    return cli_finish(status, &err);
}
