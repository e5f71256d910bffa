/* The members of results that we gather ourselves. Null or absent reads as NaN. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "report/json.h"
#include "snoop/figures.h"

static inline double as_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline double number_at(const json_t *object, const char *key)
{
    return as_number(json_object_get(object, key));
}

/* One member of each object in a list, or with a NULL key the list's own numbers. The caller frees
 * the array, which is NULL if out of memory. */
static inline double *numbers_at(const json_t *list, const char *key)
{
    double *numbers = calloc(json_array_size(list) + 1, sizeof *numbers);
    for (size_t i = 0; numbers && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        numbers[i] = key ? number_at(item, key) : as_number(item);
    }
    return numbers;
}

/* A count is a whole number in JSON; null for NaN. */
static inline json_t *count_value(double count)
{
    return count >= 0 && count < 0x1p63 ? json_integer((json_int_t)count) : json_null();
}

static inline json_t *flags_value(unsigned flags)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < SF_FLAG_COUNT; i++)
        if (flags & 1U << i)
            json_array_append_new(names, json_string(sf_flag_names[i]));
    return names;
}

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
