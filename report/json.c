#include "report/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/parse.h"
#include "report/text.h"

json_t *sf_json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *sf_json_addresses(const uint64_t *addresses, size_t count)
{
    if (!addresses)
        return json_null();
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(list, sf_json_address(addresses[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *sf_json_nonzero(uint64_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

json_t *sf_json_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *sf_json_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    json_t *string = json_string(text);
    if (!string) {
        struct sf_text escaped = { 0 };
        sf_text_visible(&escaped, text);
        string = escaped.failed ? NULL : json_stringn(escaped.data, escaped.length);
        sf_text_free(&escaped);
    }
    return string;
}

size_t sf_json_count_values(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return count;
}

bool sf_json_read_address(const json_t *value, uint64_t *out)
{
    uint64_t number;
    if (!json_is_string(value) || sf_parse_hex(json_string_value(value), &number, NULL) != SF_OK)
        return false;
    *out = number;
    return true;
}

bool sf_json_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

json_int_t sf_json_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

const char *sf_json_text_at(const json_t *object, const char *key)
{
    return sf_json_text_or(object, key, "");
}

const char *sf_json_text_or(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}
