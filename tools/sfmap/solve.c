/* sfmap solve: each node's hash, with no maps. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/sfmap/sfmap.h"

enum { FIRST_PAGES = 64, DEFAULT_LIMIT = 4096 };

static const struct cli_option options[] = {
    SFMAP_PAGES_OPTION("most 2 MiB pages to hold at once in the search (default: 4096)"),
    { .more = sfmap_measure_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap solve [OPTION]...\n"
             "Finds each NUMA node's hash for all of its memory, and stores only that.",
    .options = options,
};

enum sf_status sfmap_solve_nodes(sfmap_sequel *then, void *context, json_t *summaries,
                                 struct sf_error *err)
{
    SF_PROBE("solve");
    const size_t limit = sfmap.pages ? sfmap.pages : DEFAULT_LIMIT;
    struct sf_platform *platform;
    int *nodes = NULL;
    size_t count = 0;
    enum sf_status status = sfmap_nodes(&platform, &nodes, &count, err);
    for (size_t i = 0; i < count && status == SF_OK; i++) {
        struct sf_campaign campaign;
        status = sf_campaign_open(&campaign, platform, nodes[i], &sfmap.campaign,
                                  MIN(limit, FIRST_PAGES), 1, NULL, err);
        if (status == SF_OK)
            status = sf_campaign_solve(&campaign, limit, err);
        if (status == SF_OK && then)
            status = then(context, &campaign, err);
        if (status == SF_OK)
            json_array_append_new(summaries, sfmap_summarise_campaign(&campaign));
        status = sf_campaign_close(&campaign, status, err);
    }
    free(nodes);

    for (size_t i = 0; status == SF_OK && !cli.json && i < json_array_size(summaries); i++) {
        sfmap_print_node(json_array_get(summaries, i));
        sfmap_print_hash(json_array_get(summaries, i));
        putchar('\n');
    }
    return status;
}

static enum sf_status solve(json_t *summaries, struct sf_error *err)
{
    SF_TRY(sfmap_solve_nodes(NULL, NULL, summaries, err));
    bool solved = true;
    for (size_t i = 0; i < json_array_size(summaries); i++)
        solved &= json_is_true(
            json_object_get(json_object_get(json_array_get(summaries, i), "hash"), "solved"));

    SF_TRY(sfmap_print_cost(json_pack("{sb sO}", "solved", solved, "nodes", summaries), err));
    if (!solved)
        return sf_fail(err, SF_INCONCLUSIVE,
                       "the pages to be had do not span all of memory. What they prove is stored; "
                       "run again with a larger --pages to add to it");
    return SF_OK;
}

int sfmap_solve(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    struct sf_error err;
    json_t *summaries = json_array();
    enum sf_status status = solve(summaries, &err);
    json_decref(summaries);
    return cli_finish(status, &err);
}
