/* What sfmap's commands share. */
#pragma once

#include "mapping/campaign.h"
#include "mapping/coverage.h"
#include "mapping/shelf.h"
#include "tools/cli/tool.h"

int sfmap_build(int argc, char **argv);
int sfmap_solve(int argc, char **argv);
int sfmap_verify(int argc, char **argv);
int sfmap_query(int argc, char **argv);
int sfmap_show(int argc, char **argv);
int sfmap_import(int argc, char **argv);
int sfmap_export(int argc, char **argv);

/* ---- options.c ---- */

struct sfmap_options {
    struct sf_campaign_options campaign;
    uint64_t pages;   /* 0 if not given */
    int socket, node; /* -1 likewise */
};

extern struct sfmap_options sfmap;

extern const struct cli_option sfmap_store_options[];   /* --dir, --machine, --json */
extern const struct cli_option sfmap_place_options[];   /* --socket, --node */
extern const struct cli_option sfmap_measure_options[]; /* all those, and how to measure */

/* The row for --pages, which each command explains in its own way. */
#define SFMAP_PAGES_OPTION(text)                                                                   \
    {                                                                                              \
        .name = "pages", .argument = "N", .set = cli_number, .target = &sfmap.pages, .min = 1,     \
        .max = SF_POOL_MAX_PAGES, .help = (text)                                                   \
    }

/* ---- nodes.c: the NUMA nodes that --socket and --node select. ---- */

/* Those that have memory and a CPU that we may run on; at least one. The caller frees *nodes. */
enum sf_status sfmap_nodes(struct sf_platform **platform, int **nodes, size_t *count,
                           struct sf_error *err);
/* Those in the store, for a command that needs no hardware. */
enum sf_status sfmap_shelf(struct sf_shelf *shelf, struct sf_error *err);

/* Solves each node's hash, calls `then` if it is not NULL, and adds to `summaries`. */
typedef enum sf_status sfmap_sequel(void *context, struct sf_campaign *campaign,
                                    struct sf_error *err);
enum sf_status sfmap_solve_nodes(sfmap_sequel *then, void *context, json_t *summaries,
                                 struct sf_error *err);

/* ---- summary.c: a node's summary is gathered as JSON, and printed from that. ---- */

json_t *sfmap_summarise(const struct sf_store *store, const struct sf_hash *hash,
                        const struct sf_census *census);
json_t *sfmap_summarise_campaign(const struct sf_campaign *campaign);
/* The sum of one member over a list of summaries. */
json_int_t sfmap_total(const json_t *nodes, const char *key);

void sfmap_print_node(const json_t *node);
void sfmap_print_hash(const json_t *node);
enum sf_status sfmap_print_lines(const json_t *node, struct sf_error *err);
/* "label  path", with nothing in it that could steer a terminal. */
void sfmap_print_path(const char *label, const char *path);

/* Adds what the run cost to `result` and releases it, printing it all under --json. */
enum sf_status sfmap_print_cost(json_t *result, struct sf_error *err);

json_t *sfmap_bits(uint64_t mask); /* their numbers, as a list */
char *sfmap_format_bits(char text[static 256], const json_t *bits);
