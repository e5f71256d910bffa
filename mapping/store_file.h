/* The files of a store's folder by name, with the rights that its location calls for. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "mapping/store.h"

enum sf_status sf_store_file_path(const struct sf_store *store, const char *name,
                                  char path[static PATH_MAX], struct sf_error *err);
/* `facts` may be NULL. */
bool sf_store_file_has(const struct sf_store *store, const char *name, struct stat *facts);
enum sf_status sf_store_file_write(const struct sf_store *store, const char *name, const void *data,
                                   size_t length, struct sf_error *err);
/* Adds the store's tag, and releases `object`. */
enum sf_status sf_store_file_write_json(const struct sf_store *store, const char *name,
                                        json_t *object, struct sf_error *err);
enum sf_status sf_store_file_read_json(const struct sf_store *store, const char *name, json_t **out,
                                       struct sf_error *err);
/* Moves a file to set-aside/ as `to`, or removes it if `to` is NULL.
 * Another run may have got there first. */
enum sf_status sf_store_file_move(const struct sf_store *store, const char *name, const char *to,
                                  struct sf_error *err);

typedef enum sf_status sf_store_visitor(const struct sf_store *store, const char *name,
                                        void *context, struct sf_error *err);
enum sf_status sf_store_file_each(const struct sf_store *store, sf_store_visitor *visit,
                                  void *context, struct sf_error *err);
