#include "report/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report/text.h"

struct sf_table {
    struct sf_text cells; /* the titles, then the rows; each cell ends with a NUL */
    size_t cell_count, column_count;
    struct {
        size_t width;
        bool left;
    } columns[];
};

/* In characters: UTF-8 continuation bytes take no room. */
static size_t width_of(const char *cell)
{
    size_t width = 0;
    for (; *cell; cell++)
        width += (*cell & 0xc0) != 0x80;
    return width;
}

struct sf_table *sf_table_new(const char *titles)
{
    size_t count = 1;
    for (const char *at = titles; *at; at++)
        count += *at == '|';
    struct sf_table *table = calloc(1, sizeof *table + count * sizeof *table->columns);
    if (!table)
        return NULL;
    table->column_count = count;
    for (size_t i = 0; i < count; i++) {
        table->columns[i].left = *titles == '<';
        titles += table->columns[i].left;
        size_t length = strcspn(titles, "|");
        sf_table_cell(table, "%.*s", (int)length, titles);
        titles += length + 1;
    }
    return table;
}

void sf_table_cell(struct sf_table *table, const char *format, ...)
{
    if (!table)
        return;
    char *cell;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cell, format, arguments);
    va_end(arguments);
    if (length < 0) {
        table->cells.failed = true;
        return;
    }
    size_t start = table->cells.length;
    sf_text_visible(&table->cells, cell);
    sf_text_add(&table->cells, "", 1);
    free(cell);
    if (table->cells.failed)
        return;

    size_t width = width_of(table->cells.data + start);
    size_t *widest = &table->columns[table->cell_count++ % table->column_count].width;
    if (width > *widest)
        *widest = width;
}

void sf_table_real(struct sf_table *table, double value, int decimals)
{
    if (isfinite(value))
        sf_table_cell(table, "%.*f", decimals, value);
    else
        sf_table_cell(table, "-");
}

static void print_cells(const struct sf_table *table, FILE *out)
{
    const char *cell = table->cells.data;
    size_t owed = 0; /* spaces wait for the next text, so that no line ends with them */
    for (size_t i = 0; i < table->cell_count; i++, cell += strlen(cell) + 1) {
        size_t column = i % table->column_count;
        size_t padding = table->columns[column].width - width_of(cell);
        bool left = table->columns[column].left;
        owed += left ? 0 : padding;
        if (*cell) {
            fprintf(out, "%*s%s", (int)owed, "", cell);
            owed = 0;
        }
        owed += 2 + (left ? padding : 0);
        if (column + 1 == table->column_count || i + 1 == table->cell_count) {
            fputc('\n', out);
            owed = 0;
        }
    }
}

enum sf_status sf_table_print(struct sf_table *table, FILE *out, struct sf_error *err)
{
    if (!table)
        return sf_fail_memory(err);
    enum sf_status status = table->cells.failed ? sf_fail_memory(err) : SF_OK;
    if (status == SF_OK)
        print_cells(table, out);
    sf_text_free(&table->cells);
    free(table);
    return status;
}
