/* Our conventions for JSON values, on top of jansson. Each json_t is a new reference. */
#pragma once

#include <jansson.h>
#include <stdint.h>

json_t *sf_json_address(uint64_t address);                          /* "0x…" */
json_t *sf_json_addresses(const uint64_t *addresses, size_t count); /* null for NULL */
json_t *sf_json_real(double value);     /* null for NaN: what was not measured is never 0 */
json_t *sf_json_text(const char *text); /* null for NULL or ""; invalid UTF-8 becomes \xNN */

/* At most: strings have commas too. Parsed, a value takes up to 100 times its length in memory. */
size_t sf_json_count_values(const char *text, size_t length);
