/* sfmap verify: the store against the machine. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mapping/audit.h"
#include "tools/sfmap/sfmap.h"

enum { FEWEST_PAGES = 64, MOST_PAGES = 4096 };

static const struct cli_option options[] = {
    SFMAP_PAGES_OPTION("2 MiB pages to hold on each node (default: one for each map, 64 to 4096)"),
    { .more = sfmap_measure_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap verify [OPTION]...\n"
             "Measures the stored pages that it can get hold of, checks the others against their\n"
             "checksums and the hash, and sets aside what is wrong.",
    .options = options,
};

static enum sf_status verify_node(struct sf_platform *platform, const struct sf_store *store,
                                  struct sf_audit *audit, struct sf_error *err)
{
    SF_PROBE("verify");
    struct sf_addresses maps;
    SF_TRY(sf_store_list(store, &maps, err));
    free(maps.pages);
    size_t pages = MAX(maps.count, FEWEST_PAGES);
    pages = sfmap.pages ? sfmap.pages : MIN(pages, MOST_PAGES);

    struct sf_campaign campaign;
    enum sf_status status = sf_campaign_open(&campaign, platform, store->identity.node,
                                             &sfmap.campaign, pages, 1, store, err);
    if (status == SF_OK)
        status = sf_audit(&campaign, audit, err);
    status = sf_campaign_close(&campaign, status, err);
    if (status == SF_OK && !cli.json)
        sfmap_print_path("Store", store->folder.path);
    return status;
}

static enum sf_status verify_nodes(struct sf_audit *audit, struct sf_error *err)
{
    struct sf_platform *platform;
    struct sf_shelf shelf = { 0 };
    int *nodes = NULL;
    size_t count = 0, verified = 0;
    enum sf_status status = sfmap_nodes(&platform, &nodes, &count, err);
    if (status == SF_OK) {
        status = sf_shelf_of_platform(platform, sfmap.campaign.dir, &shelf, err);
        status = status == SF_UNAVAILABLE ? SF_INCONCLUSIVE : status;
    }
    sfmap.campaign.dir = shelf.root.path;
    for (size_t i = 0; i < shelf.count; i++) {
        for (size_t j = 0; j < count && status == SF_OK; j++) {
            if (nodes[j] == shelf.stores[i].identity.node) {
                status = verify_node(platform, &shelf.stores[i], audit, err);
                verified++;
            }
        }
    }
    sfmap.campaign.dir = NULL;
    sf_shelf_free(&shelf);
    free(nodes);
    if (status == SF_OK && !verified)
        return sf_fail(err, SF_INCONCLUSIVE, "%s has no maps of the nodes that we may run on",
                       shelf.root.path);
    return status;
}

static enum sf_status report(const struct sf_audit *audit, struct sf_error *err)
{
    if (!cli.json) {
        struct sf_machine *machine;
        SF_TRY(cli_open_machine(&machine, err));
        printf("Maps    %zu\n", audit->pages);
        printf("%7zu agree with the %smachine\n", audit->measured,
               machine->is.simulated ? "simulated " : "");
        printf("%7zu were not measured, and agree with their checksums and the hash\n",
               audit->by_hash);
        printf("%7zu were not measured, and agree with their checksums\n", audit->by_checksum);
        printf("%7zu wrong\n", audit->wrong);
        if (audit->hash_wrong)
            puts("Hash    wrong");
        else if (audit->hash_pages)
            printf("Hash    also holds on %zu pages that have no map\n", audit->hash_pages);
    }
    return sfmap_print_cost(
        json_pack("{sI sI sI sI sI sI sI sb}", "pages", (json_int_t)audit->pages, "wrong_pages",
                  (json_int_t)audit->wrong, "measured", (json_int_t)audit->measured, "by_hash",
                  (json_int_t)audit->by_hash, "by_checksum", (json_int_t)audit->by_checksum,
                  "undecided", (json_int_t)audit->undecided, "hash_pages",
                  (json_int_t)audit->hash_pages, "hash_wrong", audit->hash_wrong),
        err);
}

static enum sf_status verify(struct sf_error *err)
{
    struct sf_audit audit = { 0 };
    SF_TRY(verify_nodes(&audit, err));
    SF_TRY(report(&audit, err));
    if (audit.wrong || audit.hash_wrong)
        return sf_fail(err, SF_MISMATCH,
                       "the store was wrong; 'sfmap' measures again what it lost");
    if (audit.undecided)
        return sf_fail(err, SF_INCONCLUSIVE,
                       "%zu of the pages could not be told; try again when the machine is quieter",
                       audit.undecided);
    if (!audit.measured && !audit.hash_pages)
        cli_note("no page that the store covers was to be had; 1 GiB pages need --page-size 1G");
    return SF_OK;
}

int sfmap_verify(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    struct sf_error err;
    return cli_finish(verify(&err), &err);
}
