/* Aligned tables for people. Cells are added row by row and shown as plain text. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct sf_table;

/* Titles are separated by '|'. Columns align right unless the title starts with '<'. Out of
 * memory it returns NULL, which the other calls accept and sf_table_print() reports. */
struct sf_table *sf_table_new(const char *titles);
void sf_table_cell(struct sf_table *table, const char *format, ...) SF_PRINTF(2, 3);
/* "-" for NaN. */
void sf_table_real(struct sf_table *table, double value, int decimals);
/* Prints and frees it. */
enum sf_status sf_table_print(struct sf_table *table, FILE *out, struct sf_error *err);
