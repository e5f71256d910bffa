#include "mapping/sealed.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/file.h"
#include "report/json.h"
#include "report/text.h"

enum { MAX_FILE_BYTES = 8 << 20 }; /* a hash of 64 families takes half of this */

uint32_t sf_checksum(const void *data, size_t length)
{
    return (uint32_t)crc32_z(0, data, length);
}

static int add_to_checksum(const char *text, size_t length, void *checksum)
{
    *(uLong *)checksum = crc32_z(*(uLong *)checksum, (const Bytef *)text, length);
    return 0;
}

uint32_t sf_checksum_json(const json_t *value)
{
    uLong checksum = 0;
    json_dump_callback(value, add_to_checksum, &checksum, JSON_COMPACT | JSON_SORT_KEYS);
    return (uint32_t)checksum;
}

enum sf_status sf_sealed_write(const char *path, json_t *object, struct sf_error *err)
{
    json_t *whole =
        json_pack("{ss si}", "format", "sfkit-store", "format_version", SF_STORE_VERSION);
    struct sf_text text = { 0 };
    if (json_object_update_new(whole, object) == 0 &&
        json_object_set_new(whole, "seal", sf_json_address(sf_checksum_json(whole))) == 0) {
        sf_text_json(&text, whole);
        sf_text_put(&text, "\n");
    }
    json_decref(whole);
    enum sf_status status = text.failed || !text.length
                                ? sf_fail_memory(err)
                                : sf_file_replace(path, text.data, text.length, err);
    sf_text_free(&text);
    return status;
}

static enum sf_status unseal(json_t *whole, const char *name, struct sf_error *err)
{
    json_int_t version = sf_json_integer_at(whole, "format_version");
    if (version > SF_STORE_VERSION)
        return sf_fail(err, SF_INVALID,
                       "%s has format version %" JSON_INTEGER_FORMAT
                       ", and this sfkit reads version %d; upgrade it, or use another --dir",
                       name, version, SF_STORE_VERSION);

    uint64_t seal;
    if (!sf_json_read_address(json_object_get(whole, "seal"), &seal) ||
        json_object_del(whole, "seal") != 0 || seal != sf_checksum_json(whole))
        return sf_fail(err, SF_MISMATCH, "%s is cut short or was altered", name);
    return SF_OK;
}

enum sf_status sf_sealed_parse(const char *text, size_t length, const char *name, json_t **out,
                               struct sf_error *err)
{
    json_t *whole = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);
    enum sf_status status = unseal(whole, name, err);
    if (status == SF_OK)
        *out = whole;
    else
        json_decref(whole);
    return status;
}

enum sf_status sf_sealed_read(const char *path, json_t **out, struct sf_error *err)
{
    char *text;
    size_t length;
    enum sf_status status = sf_file_read(path, MAX_FILE_BYTES, &text, &length, err);
    if (status == SF_INVALID)
        return sf_fail(err, SF_MISMATCH, "%s is far too long to be one of a store's files", path);
    SF_TRY(status);
    status = sf_sealed_parse(text, length, path, out, err);
    free(text);
    return status;
}
