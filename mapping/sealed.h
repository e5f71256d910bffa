/* The store's JSON files. Each carries the format's version and a checksum of itself. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

enum { SF_STORE_VERSION = 1 };

uint32_t sf_checksum(const void *data, size_t length);
/* Of its compact text with sorted keys, so that layout and line ends do not matter. */
uint32_t sf_checksum_json(const json_t *value);

/* Replaces the file atomically, and releases `object`. */
enum sf_status sf_sealed_write(const char *path, json_t *object, struct sf_error *err);
/* Gives what was written. SF_UNAVAILABLE: no such file. SF_MISMATCH: it is damaged.
 * SF_INVALID: a newer sfkit wrote it. */
enum sf_status sf_sealed_read(const char *path, json_t **out, struct sf_error *err);
enum sf_status sf_sealed_parse(const char *text, size_t length, const char *name, json_t **out,
                               struct sf_error *err);
