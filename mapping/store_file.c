#include "mapping/store_file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "mapping/sealed.h"
#include "report/json.h"

#define SET_ASIDE "set-aside"

enum sf_status sf_store_file_path(const struct sf_store *store, const char *name,
                                  char path[static PATH_MAX], struct sf_error *err)
{
    return sf_path(path, err, "%s/%s", store->folder.path, name);
}

bool sf_store_file_has(const struct sf_store *store, const char *name, struct stat *facts)
{
    char path[PATH_MAX];
    sf_location_enter(&store->folder);
    bool found = sf_store_file_path(store, name, path, NULL) == SF_OK &&
                 stat(path, facts ? facts : &(struct stat){ 0 }) == 0;
    sf_location_leave(&store->folder);
    return found;
}

enum sf_status sf_store_file_write(const struct sf_store *store, const char *name, const void *data,
                                   size_t length, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_store_file_path(store, name, path, err));
    sf_location_enter(&store->folder);
    enum sf_status status = sf_file_replace(path, data, length, err);
    sf_location_leave(&store->folder);
    return status;
}

enum sf_status sf_store_file_write_json(const struct sf_store *store, const char *name,
                                        json_t *object, struct sf_error *err)
{
    char path[PATH_MAX];
    enum sf_status status = sf_store_file_path(store, name, path, err);
    if (status == SF_OK && json_object_set_new(object, "tag", sf_json_address(store->tag)) != 0)
        status = sf_fail_memory(err);
    sf_location_enter(&store->folder);
    if (status == SF_OK)
        status = sf_sealed_write(path, json_incref(object), err);
    sf_location_leave(&store->folder);
    json_decref(object);
    return status;
}

enum sf_status sf_store_file_read_json(const struct sf_store *store, const char *name, json_t **out,
                                       struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_store_file_path(store, name, path, err));
    sf_location_enter(&store->folder);
    enum sf_status status = sf_sealed_read(path, out, err);
    sf_location_leave(&store->folder);
    return status;
}

enum sf_status sf_store_file_move(const struct sf_store *store, const char *name, const char *to,
                                  struct sf_error *err)
{
    char from[PATH_MAX], aside[PATH_MAX], target[PATH_MAX];
    SF_TRY(sf_store_file_path(store, name, from, err));
    SF_TRY(sf_store_file_path(store, SET_ASIDE, aside, err));
    SF_TRY(sf_path(target, err, "%s/%s", aside, to ? to : ""));

    sf_location_enter(&store->folder);
    enum sf_status status = to ? sf_make_folders(aside, err) : SF_OK;
    if (status == SF_OK && (to ? rename(from, target) : unlink(from)) != 0 && errno != ENOENT)
        status = sf_fail_errno(err, "cannot set aside %s", from);
    sf_location_leave(&store->folder);
    return status;
}

enum sf_status sf_store_file_each(const struct sf_store *store, sf_store_visitor *visit,
                                  void *context, struct sf_error *err)
{
    struct dirent **entries;
    sf_location_enter(&store->folder);
    int count = scandir(store->folder.path, &entries, NULL, NULL);
    enum sf_status status =
        count < 0 ? sf_fail_errno(err, "cannot read %s", store->folder.path) : SF_OK;
    sf_location_leave(&store->folder);
    SF_TRY(status);

    for (int i = 0; i < count; i++) {
        if (status == SF_OK)
            status = visit(store, entries[i]->d_name, context, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}
