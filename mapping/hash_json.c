#include "mapping/hash_json.h"

#include <string.h>

#include "report/json.h"

static const char digits[] = "0123456789abcdef";

static json_t *family_to_json(const struct sf_family *family)
{
    char map[2 * SF_HUGE_LINES];
    for (size_t i = 0; i < SF_HUGE_LINES; i++) {
        map[2 * i] = digits[family->map[i] >> 4];
        map[2 * i + 1] = digits[family->map[i] & 15];
    }
    json_t *evidence = json_array();
    for (size_t i = 0; i < family->rank; i++)
        json_array_append_new(evidence,
                              json_pack("[oi]", sf_json_address(family->evidence[i].address),
                                        family->evidence[i].shift));
    return json_pack("{so so ss%}", "reference", sf_json_address(family->reference), "evidence",
                     evidence, "map", map, sizeof map);
}

json_t *sf_hash_to_json(const struct sf_hash *hash)
{
    json_t *families = json_array();
    for (size_t i = 0; i < hash->family_count; i++)
        json_array_append_new(families, family_to_json(hash->families[i]));
    return json_pack("{sb so}", "refuted", hash->refuted, "families", families);
}

static bool read_page(const json_t *value, uint64_t *page)
{
    return sf_json_read_address(value, page) && *page % SF_HUGE_BYTES == 0 &&
           *page >> SF_ADDRESS_BITS == 0;
}

static bool read_map(const json_t *value, int slices, uint8_t map[SF_HUGE_LINES])
{
    const char *text = json_string_value(value);
    if (json_string_length(value) != 2 * SF_HUGE_LINES || text[strspn(text, digits)] != '\0')
        return false;
    for (size_t i = 0; i < SF_HUGE_LINES; i++) {
        map[i] = (uint8_t)((strchr(digits, text[2 * i]) - digits) << 4 |
                           (strchr(digits, text[2 * i + 1]) - digits));
        if (map[i] >= slices)
            return false;
    }
    return true;
}

static bool read_evidence(const json_t *list, struct sf_family *family)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *pair = json_array_get(list, i);
        json_int_t shift = json_integer_value(json_array_get(pair, 1));
        uint64_t page;
        if (!read_page(json_array_get(pair, 0), &page) || shift < 0 || shift >= SF_HUGE_LINES ||
            !sf_family_learn(family, page, (uint16_t)shift))
            return false;
    }
    return true;
}

static enum sf_status read_family(const json_t *json, int slices, struct sf_hash *hash,
                                  struct sf_error *err)
{
    uint64_t reference;
    uint8_t map[SF_HUGE_LINES];
    if (hash->family_count < SF_MAX_FAMILIES &&
        read_page(json_object_get(json, "reference"), &reference) &&
        read_map(json_object_get(json, "map"), slices, map)) {
        SF_TRY(sf_hash_add_family(hash, reference, map, err));
        if (read_evidence(json_object_get(json, "evidence"),
                          hash->families[hash->family_count - 1]))
            return SF_OK;
    }
    return sf_fail(err, SF_MISMATCH, "the stored hash is not consistent");
}

enum sf_status sf_hash_from_json(const json_t *json, int slices, struct sf_hash *out,
                                 struct sf_error *err)
{
    const json_t *families = json_object_get(json, "families");
    *out = (struct sf_hash){ .refuted = sf_json_true_at(json, "refuted") };
    enum sf_status status = SF_OK;
    for (size_t i = 0; i < json_array_size(families) && status == SF_OK; i++)
        status = read_family(json_array_get(families, i), slices, out, err);
    if (status != SF_OK) {
        sf_hash_free(out);
        *out = (struct sf_hash){ 0 };
    }
    return status;
}
