/* Our conventions for JSON values, on top of jansson. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Each returns a new reference. */
json_t *sf_json_address(uint64_t address);                          /* "0x…" */
json_t *sf_json_addresses(const uint64_t *addresses, size_t count); /* null for NULL */
json_t *sf_json_nonzero(uint64_t count); /* null for 0, which stands for unknown or none */
json_t *sf_json_real(double value);      /* null for NaN: what was not measured is never 0 */
json_t *sf_json_text(const char *text);  /* null for NULL or ""; invalid UTF-8 becomes \xNN */

/* At most: strings have commas too. Parsed, a value takes up to 100 times its length in memory. */
size_t sf_json_count_values(const char *text, size_t length);

/* Reads a "0x…" string. False, leaving *out alone, for anything else. */
bool sf_json_read_address(const json_t *value, uint64_t *out);

/* An object's members. One that is absent or of another type reads as false, 0 or "". */
bool sf_json_true_at(const json_t *object, const char *key);
json_int_t sf_json_integer_at(const json_t *object, const char *key);
const char *sf_json_text_at(const json_t *object, const char *key);
const char *sf_json_text_or(const json_t *object, const char *key, const char *otherwise);
