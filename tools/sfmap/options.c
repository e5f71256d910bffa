#include "tools/sfmap/sfmap.h"

static void note(const char *message)
{
    cli_note("%s", message);
}

struct sfmap_options sfmap = {
    .campaign = { .or_transparent = true, .note = note },
    .socket = -1,
    .node = -1,
};

static enum sf_status set_page_size(const struct cli_option *option, const char *text,
                                    struct sf_error *err)
{
    SF_TRY(cli_page_size(option, text, err));
    sfmap.campaign.or_transparent = false;
    if (sfmap.campaign.page_size == SF_PAGE_4K)
        return sf_fail(err, SF_INVALID, "mapping needs huge pages: 2M, 1G or thp");
    return SF_OK;
}

const struct cli_option sfmap_store_options[] = {
    { .name = "dir",
      .argument = "DIR",
      .set = cli_text,
      .target = &sfmap.campaign.dir,
      .help = "the map store (default: $SFKIT_DIR, a checkout's maps/, or this node's own)" },
    { .more = cli_common_options },
    { 0 },
};

const struct cli_option sfmap_place_options[] = {
    { .name = "socket",
      .argument = "ID",
      .set = cli_id,
      .target = &sfmap.socket,
      .help = "only this socket (default: every one)" },
    { .name = "node",
      .argument = "ID",
      .set = cli_id,
      .target = &sfmap.node,
      .help = "only this NUMA node" },
    { 0 },
};

const struct cli_option sfmap_measure_options[] = {
    { .name = "page-size",
      .argument = "SIZE",
      .set = set_page_size,
      .target = &sfmap.campaign.page_size,
      .help = "2M, 1G or thp (default: 2M, or thp if too few of those are free)" },
    { .name = "exhaustive",
      .set = cli_flag,
      .target = &sfmap.campaign.exhaustive,
      .help = "use the classic method, one line at a time: about 6 s a page" },
    { .more = sfmap_place_options },
    { .more = sfmap_store_options },
    { .more = cli_access_options },
    { .more = cli_profile_options },
    { 0 },
};
