/* Finds the folders of one machine in a store that may hold those of many. Creates nothing. */
#pragma once

#include "mapping/store.h"

struct sf_shelf {
    struct sf_location root;
    struct sf_store *stores; /* one for each NUMA node that has any, by ascending node */
    size_t count;
};

/* A NULL dir is the default store. Each gives SF_UNAVAILABLE rather than an empty shelf. */
enum sf_status sf_shelf_of_platform(const struct sf_platform *platform, const char *dir,
                                    struct sf_shelf *out, struct sf_error *err);
enum sf_status sf_shelf_of_dump(const json_t *header, const char *dir, struct sf_shelf *out,
                                struct sf_error *err);
/* A NULL spec is the only machine in the store, or this one if there are several. */
enum sf_status sf_shelf_of_spec(const char *spec, const char *dir, struct sf_shelf *out,
                                struct sf_error *err);
void sf_shelf_free(struct sf_shelf *shelf);

/* Is this folder for one of the platform's nodes? */
bool sf_store_suits(const struct sf_store *store, const struct sf_platform *platform);
