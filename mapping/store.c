#include "mapping/store.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/file.h"
#include "base/order.h"
#include "base/parse.h"
#include "mapping/hash_json.h"
#include "mapping/map_file.h"
#include "mapping/sealed.h"
#include "mapping/store_file.h"
#include "report/json.h"

#define IDENTITY "identity.json"
#define HASH "hash.json"
#define SIGNATURE "checked-on-"
/* While this file exists the folder counts as empty, and the next writer finishes emptying it. */
#define CONDEMNED "being-set-aside"

enum { ABANDONED_SECONDS = 3600, MAX_NAME_PART = 64 };

static const char *const origins[] = { "measured", "identified", "imported" };

const char *sf_origin_name(enum sf_origin origin)
{
    return origins[origin];
}

/* ---- Names. ---- */

static struct sf_name page_name(const char *prefix, uint64_t page, const char *suffix)
{
    struct sf_name name;
    snprintf(name.text, sizeof name.text, "%s0x%012" PRIx64 "%s", prefix, page, suffix);
    return name;
}

static struct sf_name map_name(uint64_t page)
{
    return page_name("PADDR_", page, ".map");
}

static struct sf_name record_name(uint64_t page)
{
    return page_name("record_", page, ".json");
}

static struct sf_name safe_name(const char *prefix, const char *text)
{
    struct sf_name name;
    snprintf(name.text, sizeof name.text, "%s%.*s", prefix, MAX_NAME_PART, text);
    for (char *c = name.text; *c; c++)
        if (!isascii(*c) || !(isalnum(*c) || *c == '.'))
            *c = '-';
    return name;
}

struct sf_name sf_model_name(const struct sf_identity *identity)
{
    struct sf_name name = safe_name(identity->simulated ? "simulated-" : "", identity->processor);
    const size_t length = strlen(name.text);
    snprintf(name.text + length, sizeof name.text - length, "_%d-slice", identity->slices);
    return name;
}

/* ---- Finding and making folders. ---- */

static uint32_t tag_of(const struct sf_identity *identity)
{
    json_t *json = sf_identity_to_json(identity);
    uint32_t tag = sf_checksum_json(json);
    json_decref(json);
    return tag;
}

static enum sf_status place(const struct sf_location *root, const struct sf_identity *identity,
                            struct sf_store *out, struct sf_error *err)
{
    *out = (struct sf_store){ .folder = *root, .identity = *identity, .tag = tag_of(identity) };
    return sf_path(out->folder.path, err, "%s/%s_node%d_%08" PRIx32, root->path,
                   sf_model_name(identity).text, identity->node, out->tag);
}

/* A folder that is this host's alone goes before the shared one. */
static enum sf_status choose(const struct sf_location *root, const struct sf_identity *identity,
                             const char *host, struct sf_store *out, struct sf_error *err)
{
    struct sf_identity own = *identity;
    snprintf(own.host, sizeof own.host, "%s", host);
    SF_TRY(place(root, &own, out, err));
    return sf_store_file_has(out, ".", NULL) ? SF_OK : place(root, identity, out, err);
}

enum sf_status sf_store_open(const struct sf_location *folder, struct sf_store *out,
                             struct sf_error *err)
{
    json_t *json;
    out->folder = *folder;
    SF_TRY(sf_store_file_read_json(out, IDENTITY, &json, err));
    bool understood = sf_identity_from_json(json, &out->identity);
    json_decref(json);
    if (!understood)
        return sf_fail(err, SF_MISMATCH, "%s/" IDENTITY " describes no machine", folder->path);
    out->tag = tag_of(&out->identity);
    return SF_OK;
}

static enum sf_status check_identity(const struct sf_store *store, struct sf_error *err)
{
    struct sf_store found;
    SF_TRY(sf_store_open(&store->folder, &found, err));
    if (!sf_identity_equal(&found.identity, &store->identity))
        return sf_fail(err, SF_INVALID, "%s holds another machine's maps; rename it",
                       store->folder.path);
    return SF_OK;
}

enum sf_status sf_store_find(const struct sf_location *root, const struct sf_identity *identity,
                             const char *host, struct sf_store *out, struct sf_error *err)
{
    SF_TRY(choose(root, identity, host, out, err));
    return check_identity(out, err);
}

static enum sf_status remove_if_abandoned(const struct sf_store *store, const char *name,
                                          void *context, struct sf_error *err)
{
    (void)context, (void)err;
    struct stat facts;
    if (sf_starts_with(name, ".tmp-") && sf_store_file_has(store, name, &facts) &&
        time(NULL) - facts.st_mtime > ABANDONED_SECONDS)
        sf_store_file_move(store, name, NULL,
                           NULL); /* it may be another user's, and does no harm */
    return SF_OK;
}

enum sf_status sf_store_create(const struct sf_location *root, const struct sf_identity *identity,
                               const char *host, struct sf_store *out, struct sf_error *err)
{
    SF_TRY(choose(root, identity, host, out, err));
    sf_location_enter(root);
    enum sf_status status = sf_make_folders(out->folder.path, err);
    sf_location_leave(root);
    SF_TRY(status);

    /* A damaged identity can be written again, as each other file names the one that it is for. */
    status = check_identity(out, err);
    if (status != SF_OK && status != SF_UNAVAILABLE && status != SF_MISMATCH)
        return status;
    SF_TRY(sf_store_file_write_json(out, IDENTITY, sf_identity_to_json(&out->identity), err));
    if (sf_store_file_has(out, CONDEMNED, NULL))
        SF_TRY(sf_store_set_aside_all(out, err));
    return sf_store_file_each(out, remove_if_abandoned, NULL, err);
}

/* ---- Maps. ---- */

static bool says(const json_t *object, const char *key, uint64_t expected)
{
    uint64_t value;
    return sf_json_read_address(json_object_get(object, key), &value) && value == expected;
}

static bool is_map(const char *name, uint64_t *page)
{
    return sf_map_name_parse(name, page) && strcmp(name, map_name(*page).text) == 0;
}

static enum sf_status add_if_map(const struct sf_store *store, const char *name, void *context,
                                 struct sf_error *err)
{
    (void)store;
    struct sf_addresses *list = context;
    uint64_t page;
    if (!is_map(name, &page))
        return SF_OK;
    return SF_APPEND(list->pages, list->count, page) ? SF_OK : sf_fail_memory(err);
}

const uint64_t *sf_addresses_find(const struct sf_addresses *list, uint64_t page)
{
    return list->count ? bsearch(&page, list->pages, list->count, sizeof page, sf_compare_addresses)
                       : NULL;
}

enum sf_status sf_store_list(const struct sf_store *store, struct sf_addresses *out,
                             struct sf_error *err)
{
    *out = (struct sf_addresses){ 0 };
    enum sf_status status = sf_store_file_has(store, CONDEMNED, NULL)
                                ? SF_OK
                                : sf_store_file_each(store, add_if_map, out, err);
    if (status != SF_OK) {
        free(out->pages);
        *out = (struct sf_addresses){ 0 };
    } else if (out->count) {
        qsort(out->pages, out->count, sizeof *out->pages, sf_compare_addresses);
    }
    return status;
}

enum sf_status sf_store_get(const struct sf_store *store, uint64_t page, uint8_t map[SF_HUGE_LINES],
                            enum sf_origin *origin, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_store_file_path(store, map_name(page).text, path, err));
    sf_location_enter(&store->folder);
    enum sf_status status = sf_map_read(path, store->identity.slices, map, err);
    sf_location_leave(&store->folder);
    SF_TRY(status);

    json_t *record;
    status = sf_store_file_read_json(store, record_name(page).text, &record, err);
    if (status == SF_UNAVAILABLE)
        return sf_fail(err, SF_MISMATCH, "%s has no record of its checksum", path);
    SF_TRY(status);

    size_t index;
    const char *name = json_string_value(json_object_get(record, "origin"));
    if (!says(record, "tag", store->tag) || !says(record, "page", page) ||
        page % SF_HUGE_BYTES != 0 || !name ||
        sf_parse_choice(name, "origin", origins, SF_COUNT(origins), &index, NULL) != SF_OK)
        status = sf_fail(err, SF_MISMATCH, "%s belongs to another page or machine", path);
    else if (!says(record, "crc32", sf_checksum(map, SF_HUGE_LINES)))
        status = sf_fail(err, SF_MISMATCH, "%s does not match its checksum", path);
    else if (origin)
        *origin = (enum sf_origin)index;
    json_decref(record);
    return status;
}

enum sf_status sf_store_put(const struct sf_store *store, uint64_t page,
                            const uint8_t map[SF_HUGE_LINES], enum sf_origin origin,
                            struct sf_error *err)
{
    /* The record goes first, so that no reader meets a map without one. */
    json_t *record =
        json_pack("{so so ss}", "page", sf_json_address(page), "crc32",
                  sf_json_address(sf_checksum(map, SF_HUGE_LINES)), "origin", origins[origin]);
    SF_TRY(sf_store_file_write_json(store, record_name(page).text, record, err));
    return sf_store_file_write(store, map_name(page).text, map, SF_HUGE_LINES, err);
}

/* ---- The hash. ---- */

enum sf_status sf_store_get_hash(const struct sf_store *store, struct sf_hash *out,
                                 struct sf_error *err)
{
    *out = (struct sf_hash){ 0 };
    json_t *json;
    enum sf_status status = sf_store_file_has(store, CONDEMNED, NULL)
                                ? SF_UNAVAILABLE
                                : sf_store_file_read_json(store, HASH, &json, err);
    if (status != SF_OK)
        return status == SF_UNAVAILABLE ? SF_OK : status;
    status = says(json, "tag", store->tag)
                 ? sf_hash_from_json(json, store->identity.slices, out, err)
                 : SF_MISMATCH;
    json_decref(json);
    if (status == SF_MISMATCH)
        return sf_fail(err, status, "%s/" HASH " is no hash of this machine", store->folder.path);
    return status;
}

enum sf_status sf_store_put_hash(const struct sf_store *store, const struct sf_hash *hash,
                                 struct sf_error *err)
{
    return sf_store_file_write_json(store, HASH, sf_hash_to_json(hash), err);
}

/* ---- Setting aside. ---- */

enum sf_status sf_store_set_aside(const struct sf_store *store, uint64_t page, struct sf_error *err)
{
    SF_TRY(sf_store_file_move(store, map_name(page).text, page_name("", page, ".wrong").text, err));
    return sf_store_file_move(store, record_name(page).text, NULL, err);
}

enum sf_status sf_store_set_aside_hash(const struct sf_store *store, struct sf_error *err)
{
    return sf_store_file_move(store, HASH, "hash.wrong", err);
}

static enum sf_status set_aside_file(const struct sf_store *store, const char *name, void *context,
                                     struct sf_error *err)
{
    (void)context;
    uint64_t page;
    if (is_map(name, &page))
        return sf_store_set_aside(store, page, err);
    return sf_starts_with(name, SIGNATURE) ? sf_store_file_move(store, name, NULL, err) : SF_OK;
}

enum sf_status sf_store_set_aside_all(const struct sf_store *store, struct sf_error *err)
{
    SF_TRY(sf_store_file_write(store, CONDEMNED, "", 0, err));
    SF_TRY(sf_store_set_aside_hash(store, err));
    SF_TRY(sf_store_file_each(store, set_aside_file, NULL, err));
    return sf_store_file_move(store, CONDEMNED, NULL, err);
}

/* ---- Signatures. ---- */

enum sf_status sf_store_sign(const struct sf_store *store, const char *host, struct sf_error *err)
{
    return sf_store_file_write(store, safe_name(SIGNATURE, host).text, "", 0, err);
}

bool sf_store_signed_by(const struct sf_store *store, const char *host)
{
    return sf_store_file_has(store, safe_name(SIGNATURE, host).text, NULL);
}

static enum sf_status note_signature(const struct sf_store *store, const char *name, void *found,
                                     struct sf_error *err)
{
    (void)store, (void)err;
    *(bool *)found |= sf_starts_with(name, SIGNATURE);
    return SF_OK;
}

bool sf_store_is_foreign(const struct sf_store *store, const char *host)
{
    bool found = false;
    sf_store_file_each(store, note_signature, &found, NULL);
    return found && !store->identity.host[0] && !sf_store_signed_by(store, host);
}
