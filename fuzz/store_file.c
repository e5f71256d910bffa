/* A store's JSON files, read with and without a valid seal, and the names of its maps. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "mapping/hash_json.h"
#include "mapping/map_file.h"
#include "mapping/sealed.h"
#include "mapping/store.h"

/* No fuzzer would come upon a text of just the right length, so a short one is repeated. */
static void stretch_map(json_t *family)
{
    static char whole[2 * SF_HUGE_LINES];
    const json_t *map = json_object_get(family, "map");
    const size_t length = json_string_length(map);
    if (length == 0)
        return;
    for (size_t done = 0; done < sizeof whole; done += length)
        memcpy(whole + done, json_string_value(map),
               sizeof whole - done < length ? sizeof whole - done : length);
    json_object_set_new(family, "map", json_stringn(whole, sizeof whole));
}

static void read_identity(json_t *json)
{
    struct sf_identity identity, again;
    sf_identity_of_dump(json, 0, &identity);
    if (!sf_identity_from_json(json, &identity))
        return;
    json_t *written = sf_identity_to_json(&identity);
    if (!sf_identity_from_json(written, &again) || !sf_identity_equal(&identity, &again))
        abort();
    json_decref(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *json;
    struct sf_error err;
    if (sf_sealed_parse((const char *)data, size, "input", &json, &err) != SF_OK)
        json = json_loadb((const char *)data, size, 0, NULL);
    read_identity(json);

    struct sf_hash hash;
    stretch_map(json_array_get(json_object_get(json, "families"), 0));
    if (sf_hash_from_json(json, 24, &hash, &err) == SF_OK)
        sf_hash_free(&hash);
    json_decref(json);

    char *name = strndup((const char *)data, size);
    if (name)
        sf_map_name_parse(name, &(uint64_t){ 0 });
    free(name);
    return 0;
}
