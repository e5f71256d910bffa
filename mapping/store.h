/* One folder of the map store (docs/sfmap.md): what is known of one NUMA node of one identity.
 *
 * There are no locks. Every file is replaced atomically and can be judged on its own, so any number
 * of hosts may write at once and be killed at any moment. */
#pragma once

#include "mapping/identity.h"
#include "mapping/location.h"
#include "mapping/mapper.h"

/* Plain data: there is nothing to close. */
struct sf_store {
    struct sf_location folder;
    struct sf_identity identity;
    uint32_t tag; /* the identity's checksum, which ties the other files to it */
};

struct sf_addresses {
    uint64_t *pages; /* the owner frees it */
    size_t count;
};

struct sf_name {
    char text[NAME_MAX + 1];
};

const char *sf_origin_name(enum sf_origin origin);
/* For file names: "GenuineIntel-6-55-4_24-slice", after "simulated-" if it is. */
struct sf_name sf_model_name(const struct sf_identity *identity);

/* Reads the identity of an existing folder. Fails as sf_sealed_read() does. */
enum sf_status sf_store_open(const struct sf_location *folder, struct sf_store *out,
                             struct sf_error *err);
/* The folder under `root` that this host uses for this identity; SF_UNAVAILABLE if none. */
enum sf_status sf_store_find(const struct sf_location *root, const struct sf_identity *identity,
                             const char *host, struct sf_store *out, struct sf_error *err);
/* The same, but makes it if need be, and proves that it can be written. */
enum sf_status sf_store_create(const struct sf_location *root, const struct sf_identity *identity,
                               const char *host, struct sf_store *out, struct sf_error *err);

/* The pages that have a map, ascending. */
enum sf_status sf_store_list(const struct sf_store *store, struct sf_addresses *out,
                             struct sf_error *err);
/* SF_UNAVAILABLE if there is none, SF_MISMATCH if it is damaged. `origin` may be NULL. */
enum sf_status sf_store_get(const struct sf_store *store, uint64_t page, uint8_t map[SF_HUGE_LINES],
                            enum sf_origin *origin, struct sf_error *err);
enum sf_status sf_store_put(const struct sf_store *store, uint64_t page,
                            const uint8_t map[SF_HUGE_LINES], enum sf_origin origin,
                            struct sf_error *err);

/* Empty if there is none, and also if it is damaged (SF_MISMATCH). */
enum sf_status sf_store_get_hash(const struct sf_store *store, struct sf_hash *out,
                                 struct sf_error *err);
enum sf_status sf_store_put_hash(const struct sf_store *store, const struct sf_hash *hash,
                                 struct sf_error *err);

/* These move files to set-aside/, under names that no reader looks for. */
enum sf_status sf_store_set_aside(const struct sf_store *store, uint64_t page,
                                  struct sf_error *err);
enum sf_status sf_store_set_aside_hash(const struct sf_store *store, struct sf_error *err);
enum sf_status sf_store_set_aside_all(const struct sf_store *store, struct sf_error *err);

/* A host signs a folder once it has measured that the contents fit it. */
enum sf_status sf_store_sign(const struct sf_store *store, const char *host, struct sf_error *err);
bool sf_store_signed_by(const struct sf_store *store, const char *host);
/* Have other hosts signed it, and this one never? */
bool sf_store_is_foreign(const struct sf_store *store, const char *host);

/* In an ascending list; NULL if it is not there. */
const uint64_t *sf_addresses_find(const struct sf_addresses *list, uint64_t page);
