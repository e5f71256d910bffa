#include "tools/sfmap/sfmap.h"

static const struct cli_command commands[] = {
    { "build", sfmap_build },   { "solve", sfmap_solve },
    { "verify", sfmap_verify }, { "query", sfmap_query },
    { "show", sfmap_show },     { "import", sfmap_import },
    { "export", sfmap_export }, { 0 },
};

int main(int argc, char **argv)
{
    struct sf_progress progress = sf_progress_start("pages", 0);
    sfmap.campaign.progress = &progress;
    int status = cli_main("sfmap", commands, argc, argv);
    sfmap.campaign.progress = NULL;
    return status;
}
