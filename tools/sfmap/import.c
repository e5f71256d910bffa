/* sfmap import: other tools' maps and tables, once the machine has confirmed them. */
#include "mapping/import.h"

#include <stdio.h>

#include "tools/sfmap/sfmap.h"

static const struct cli_option options[] = {
    SFMAP_PAGES_OPTION("most 2 MiB pages to hold at once for the check (default: 4096)"),
    { .more = sfmap_measure_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap import PATH [OPTION]...\n"
             "Checks a table pair, or a folder of PADDR_ maps, against this machine, and stores\n"
             "what is right. To read a table without checking it, use 'sfmap query --hash'.",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
};

static enum sf_status judge(void *import, struct sf_campaign *campaign, struct sf_error *err)
{
    return sf_import_judge(import, campaign, err);
}

static enum sf_status report(const struct sf_import *import, json_t *summaries,
                             struct sf_error *err)
{
    const size_t unchecked = import->table ? 0 : import->count - import->agreed - import->wrong;
    if (!cli.json && import->table)
        printf("Table   right on %zu and wrong on %zu of the pages that span the proven memory\n",
               import->agreed, import->wrong);
    else if (!cli.json)
        printf("Maps    %zu imported, %zu wrong, %zu outside the proven memory\n", import->agreed,
               import->wrong, unchecked);
    SF_TRY(sfmap_print_cost(json_pack("{sI sI sI sO}", "pages", (json_int_t)import->agreed,
                                      "wrong_pages", (json_int_t)import->wrong, "unchecked_pages",
                                      (json_int_t)unchecked, "nodes", summaries),
                            err));

    if (import->table && import->wrong)
        return sf_fail(err, SF_MISMATCH,
                       "the table is not this machine's; the store has the machine's own hash");
    if (import->table && !import->agreed)
        return sf_fail(err, SF_INCONCLUSIVE, "the table covers none of the proven memory");
    if (import->wrong || unchecked)
        return sf_fail(err, SF_MISMATCH, "%zu of the %zu maps were not imported",
                       import->wrong + unchecked, import->count);
    return SF_OK;
}

int sfmap_import(int argc, char **argv)
{
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    struct sf_error err;
    struct sf_import import;
    json_t *summaries = json_array();
    enum sf_status status = sf_import_read(arguments.operands[0], &import, &err);
    if (status == SF_OK)
        status = sfmap_solve_nodes(judge, &import, summaries, &err);
    if (status == SF_OK)
        status = report(&import, summaries, &err);
    sf_import_free(&import);
    json_decref(summaries);
    return cli_finish(status, &err);
}
