#include "mapping/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/order.h"

/* A machine that is here, or the one that wrote a dump. */
struct wanted {
    const struct sf_platform *platform;
    const json_t *header;
    const char *host;
    size_t nodes;
};

static struct wanted wanted_here(const struct sf_platform *platform)
{
    const struct sf_description *is = &platform->machine->is;
    return (struct wanted){ platform, NULL, is->settings.host, is->topology.node_count };
}

static bool identity_of(const struct wanted *wanted, size_t index, struct sf_identity *out)
{
    if (!wanted->platform)
        return sf_identity_of_dump(wanted->header, index, out);
    const struct sf_topology *topology = &wanted->platform->machine->is.topology;
    return sf_identity_of_node(wanted->platform, &topology->nodes[index], out);
}

/* The tile mask, and at times the slice count, can be read only with privilege. Without them, it
 * takes the host's signature to tell its folder from those of its neighbours in a cluster. */
static bool suits(const struct sf_store *store, struct sf_identity identity, const char *host)
{
    const struct sf_identity *stored = &store->identity;
    if (strcmp(stored->host, host) == 0)
        memcpy(identity.host, stored->host, sizeof identity.host);
    if (sf_identity_equal(stored, &identity))
        return true;
    if (!identity.tile_mask || !stored->tile_mask)
        identity.tile_mask = stored->tile_mask;
    if (!identity.slices)
        identity.slices = stored->slices;
    return sf_identity_equal(stored, &identity) && sf_store_signed_by(store, host);
}

bool sf_store_suits(const struct sf_store *store, const struct sf_platform *platform)
{
    const struct wanted wanted = wanted_here(platform);
    struct sf_identity identity;
    for (size_t i = 0; i < wanted.nodes; i++)
        if (identity_of(&wanted, i, &identity) && suits(store, identity, wanted.host))
            return true;
    return false;
}

void sf_shelf_free(struct sf_shelf *shelf)
{
    free(shelf->stores);
    shelf->stores = NULL;
    shelf->count = 0;
}

static enum sf_status add(struct sf_shelf *shelf, const struct sf_store *store,
                          struct sf_error *err)
{
    return SF_APPEND(shelf->stores, shelf->count, *store) ? SF_OK : sf_fail_memory(err);
}

static int by_node(const void *a, const void *b)
{
    int first = ((const struct sf_store *)a)->identity.node;
    int second = ((const struct sf_store *)b)->identity.node;
    return SF_ORDER(first, second);
}

/* Every folder that can be read. One that cannot is an error only if there is no other. */
static enum sf_status scan(struct sf_shelf *all, struct sf_error *err)
{
    struct sf_store store;
    if (sf_store_open(&all->root, &store, NULL) == SF_OK)
        return add(all, &store, err); /* the user picked one folder of a store */

    struct dirent **entries;
    sf_location_enter(&all->root);
    int count = scandir(all->root.path, &entries, sf_file_is_visible, alphasort), cause = errno;
    sf_location_leave(&all->root);
    errno = cause;
    if (count < 0)
        return cause == ENOENT ? SF_OK : sf_fail_errno(err, "cannot read %s", all->root.path);

    enum sf_status status = SF_OK;
    struct sf_error trouble = { 0 }, last;
    for (int i = 0; i < count; i++) {
        struct sf_location folder = all->root;
        if (status == SF_OK)
            status = sf_path(folder.path, err, "%s/%s", all->root.path, entries[i]->d_name);
        if (status == SF_OK && sf_store_open(&folder, &store, &last) == SF_OK)
            status = add(all, &store, err);
        else if (status == SF_OK && last.status != SF_UNAVAILABLE)
            trouble = last;
        free(entries[i]);
    }
    free(entries);
    if (all->count)
        qsort(all->stores, all->count, sizeof *all->stores, by_node);
    else if (status == SF_OK && trouble.status != SF_OK)
        status = sf_fail(err, trouble.status, "%s", trouble.message);
    return status;
}

static enum sf_status add_node(struct sf_shelf *shelf, const struct sf_identity *identity,
                               const char *host, struct sf_error *err)
{
    struct sf_store store;
    enum sf_status status = sf_store_find(&shelf->root, identity, host, &store, err);
    if (status != SF_UNAVAILABLE)
        return status == SF_OK ? add(shelf, &store, err) : status;

    struct sf_shelf all = { .root = shelf->root };
    status = scan(&all, err);
    for (size_t i = 0; i < all.count && status == SF_OK; i++) {
        if (suits(&all.stores[i], *identity, host)) {
            status = add(shelf, &all.stores[i], err);
            break;
        }
    }
    sf_shelf_free(&all);
    return status;
}

static enum sf_status add_machine(struct sf_shelf *shelf, const struct wanted *wanted,
                                  struct sf_error *err)
{
    struct sf_identity identity;
    for (size_t i = 0; i < wanted->nodes; i++)
        if (identity_of(wanted, i, &identity))
            SF_TRY(add_node(shelf, &identity, wanted->host, err));
    return SF_OK;
}

/* With `wanted` NULL, it takes whatever the first store that has anything holds. */
static enum sf_status search(const struct wanted *wanted, const char *dir, struct sf_shelf *out,
                             struct sf_error *err)
{
    struct sf_location roots[SF_MAX_LOCATIONS];
    size_t count;
    *out = (struct sf_shelf){ 0 };
    SF_TRY(sf_locations_to_read(dir, roots, &count, err));

    char tried[400] = "";
    for (size_t i = 0; i < count; i++) {
        out->root = roots[i];
        enum sf_status status = wanted ? add_machine(out, wanted, err) : scan(out, err);
        if (status == SF_OK && out->count)
            return SF_OK;
        sf_shelf_free(out);
        /* One of several defaults may well be closed to us, such as root's home under sudo. */
        if (status != SF_OK && (status != SF_DENIED || count == 1))
            return status;
        size_t used = strlen(tried);
        snprintf(tried + used, sizeof tried - used, "%s%.300s", i ? " or " : "", roots[i].path);
    }
    return sf_fail(err, SF_UNAVAILABLE, "there are no maps %sin %s; make some with sfmap",
                   wanted ? "of this machine " : "", tried);
}

enum sf_status sf_shelf_of_platform(const struct sf_platform *platform, const char *dir,
                                    struct sf_shelf *out, struct sf_error *err)
{
    const struct wanted wanted = wanted_here(platform);
    return search(&wanted, dir, out, err);
}

enum sf_status sf_shelf_of_dump(const json_t *header, const char *dir, struct sf_shelf *out,
                                struct sf_error *err)
{
    const char *host = json_string_value(json_object_get(header, "host"));
    const json_t *nodes = json_object_get(json_object_get(header, "machine"), "nodes");
    const struct wanted wanted = { NULL, header, host ? host : "", json_array_size(nodes) };
    return search(&wanted, dir, out, err);
}

static enum sf_status of_named(const char *spec, const char *dir, struct sf_shelf *out,
                               struct sf_error *err)
{
    struct sf_machine *machine;
    struct sf_platform *platform;
    *out = (struct sf_shelf){ 0 };
    SF_TRY(sf_machine_open(&(struct sf_machine_options){ .spec = spec }, &machine, err));
    enum sf_status status = sf_platform_open(machine, NULL, &platform, err);
    if (status == SF_OK) {
        status = sf_shelf_of_platform(platform, dir, out, err);
        sf_platform_close(platform);
    }
    sf_machine_close(machine);
    return status;
}

static bool is_one_machine(const struct sf_shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++)
        for (size_t j = 0; j < i; j++)
            if (!sf_identity_siblings(&shelf->stores[i].identity, &shelf->stores[j].identity))
                return false;
    return true;
}

enum sf_status sf_shelf_of_spec(const char *spec, const char *dir, struct sf_shelf *out,
                                struct sf_error *err)
{
    if (spec)
        return of_named(spec, dir, out, err);
    SF_TRY(search(NULL, dir, out, err));
    if (is_one_machine(out))
        return SF_OK;

    const struct sf_location root = out->root;
    sf_shelf_free(out);
    enum sf_status status = of_named("host", dir, out, err);
    if (status == SF_UNAVAILABLE)
        return sf_fail(err, status,
                       "%s holds the maps of several machines, and none of this one; name one "
                       "with --machine, or give its folder as --dir",
                       root.path);
    return status;
}
