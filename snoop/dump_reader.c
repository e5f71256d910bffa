#include "snoop/dump_reader.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/parse.h"
#include "counters/counters.h"
#include "report/dump.h"
#include "report/json.h"

enum { MAX_LINE_MIB = 256, MAX_LINE_VALUES = 10000000 };

struct sf_dump_value {
    bool present;
    uint64_t raw;
};

/* ---- Lines. ---- */

/* Not getline(), which would fill the memory from a file with no newline. */
static enum sf_status read_line(struct sf_dump_reader *reader, struct sf_error *err)
{
    char chunk[4096];
    size_t used = 0;
    reader->line.length = 0;
    reader->line_number++;
    for (int c; (c = getc_unlocked(reader->file)) != EOF && c != '\n';) {
        if (c == '\0')
            return sf_dump_fault(reader, err, "this is binary, compressed or UTF-16, not UTF-8");
        chunk[used++] = (char)c;
        if (used == sizeof chunk) {
            sf_text_add(&reader->line, chunk, used);
            used = 0;
            if (reader->line.failed || reader->line.length >= (size_t)MAX_LINE_MIB << 20)
                return sf_dump_fault(reader, err, "longer than the limit of %d MiB", MAX_LINE_MIB);
        }
    }
    SF_TRY(sf_interrupt_check(err));
    if (ferror(reader->file))
        return sf_fail(err, SF_INVALID, "cannot read %s: %s", reader->name, strerror(errno));
    chunk[used] = '\0';
    sf_text_add(&reader->line, chunk, used + 1);
    if (reader->line.length > MAX_LINE_VALUES &&
        sf_json_count_values(reader->line.data, reader->line.length) > MAX_LINE_VALUES)
        return sf_dump_fault(reader, err, "more than the limit of %d values", MAX_LINE_VALUES);
    return reader->line.failed ? sf_fail_memory(err) : SF_OK;
}

/* Skips blank lines. The text is empty only at the end of the file. */
static enum sf_status next_text(struct sf_dump_reader *reader, char **text, struct sf_error *err)
{
    do {
        SF_TRY(read_line(reader, err));
        *text = sf_trim(reader->line.data);
    } while (!**text && !feof(reader->file));
    return SF_OK;
}

enum sf_status sf_dump_integer(const struct sf_dump_reader *reader, const json_t *object,
                               const char *key, uint64_t min, uint64_t max, uint64_t *out,
                               struct sf_error *err)
{
    const json_t *value = json_object_get(object, key);
    *out = (uint64_t)json_integer_value(value);
    if (!json_is_integer(value) || json_integer_value(value) < 0 || *out < min || *out > max)
        return sf_dump_fault(reader, err,
                             "\"%s\" must be a whole number from %" PRIu64 " to %" PRIu64, key, min,
                             max);
    return SF_OK;
}

/* ---- The header. ---- */

static enum sf_role role_named(const char *name)
{
    for (enum sf_role role = SF_ROLE_NONE + 1; name && role < SF_ROLE_COUNT; role++)
        if (strcmp(name, sf_role_name(role)) == 0)
            return role;
    return SF_ROLE_NONE;
}

static int id_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    json_int_t id = json_is_integer(value) ? json_integer_value(value) : -1;
    return id >= 0 && id <= SF_MAX_CPU_ID ? (int)id : -1;
}

static enum sf_status read_columns(struct sf_dump_reader *reader, struct sf_error *err)
{
    const json_t *list = json_object_get(reader->header, "columns");
    size_t count = reader->column_count = json_array_size(list);
    reader->columns = calloc(count + 1, sizeof *reader->columns);
    reader->deltas = calloc(count + 1, sizeof *reader->deltas);
    reader->earlier = calloc(count + 1, sizeof *reader->earlier);
    reader->later = calloc(count + 1, sizeof *reader->later);
    if (!reader->columns || !reader->deltas || !reader->earlier || !reader->later)
        return sf_fail_memory(err);
    for (size_t c = 0; c < count; c++) {
        const json_t *column = json_array_get(list, c);
        uint64_t width;
        SF_TRY(sf_dump_integer(reader, column, "width", 1, 64, &width, err));
        reader->columns[c] = (struct sf_dump_column){
            .role = role_named(json_string_value(json_object_get(column, "role"))),
            .socket = id_at(column, "socket"),
            .box = id_at(column, "box"),
            .width = (unsigned)width,
            .unconfirmed = sf_json_true_at(column, "unconfirmed"),
        };
    }
    return SF_OK;
}

enum sf_status sf_dump_reader_open(struct sf_dump_reader *reader, FILE *file, const char *name,
                                   struct sf_error *err)
{
    *reader = (struct sf_dump_reader){ .name = name, .file = file };
    char *text;
    SF_TRY(next_text(reader, &text, err));
    if (!*text)
        return sf_fail(err, SF_INVALID, "%s is empty", name);
    json_error_t fault;
    reader->header = json_loads(text, 0, &fault);
    if (!reader->header && !fault.text[0]) /* jansson has no words for it */
        return sf_fail_memory(err);
    if (!reader->header)
        return sf_dump_fault(reader, err, "not a dump's header, which is one line of JSON: %s",
                             fault.text);
    const char *format = json_string_value(json_object_get(reader->header, "format"));
    if (!format || strcmp(format, "sfkit-dump") != 0)
        return sf_fail(err, SF_INVALID, "%s is not a dump; -o writes one, and --json does not",
                       name);

    uint64_t version;
    SF_TRY(sf_dump_integer(reader, reader->header, "format_version", 1, INT32_MAX, &version, err));
    if (version > SF_DUMP_VERSION)
        return sf_fail(err, SF_INVALID, "%s has format version %" PRIu64 "; it needs a newer sfkit",
                       name, version);
    return read_columns(reader, err);
}

void sf_dump_reader_close(struct sf_dump_reader *reader)
{
    json_decref(reader->header);
    json_decref(reader->sample);
    free(reader->columns);
    free(reader->deltas);
    free(reader->earlier);
    free(reader->later);
    sf_text_free(&reader->line);
    *reader = (struct sf_dump_reader){ 0 };
}

/* ---- Samples. jansson has no unsigned 64-bit integers, so the values are read here. ---- */

static bool take(char **at, const char *word)
{
    *at += strspn(*at, " \t");
    bool found = sf_starts_with(*at, word);
    *at += found ? strlen(word) : 0;
    return found;
}

static bool take_value(char **at, struct sf_dump_value *value)
{
    value->present = !take(at, "null");
    if (!value->present)
        return true;
    if (!isdigit((unsigned char)**at))
        return false;
    errno = 0;
    value->raw = strtoull(*at, at, 10);
    return errno == 0;
}

/* Reads the list into `later`, and blanks it in the text. */
static bool take_values(struct sf_dump_reader *reader, char *text)
{
    static const char key[] = "\"values\"";
    char *at = text;
    do {
        if (!(at = strstr(at, key)))
            return false;
        at += strlen(key);
    } while (!take(&at, ":") || !take(&at, "["));

    char *start = at;
    for (size_t c = 0; c < reader->column_count; c++)
        if ((c > 0 && !take(&at, ",")) || !take_value(&at, &reader->later[c]))
            return false;
    memset(start, ' ', (size_t)(at - start));
    return take(&at, "]");
}

static void subtract(struct sf_dump_reader *reader)
{
    bool opens = sf_json_true_at(reader->sample, "opens");
    for (size_t c = 0; c < reader->column_count; c++) {
        struct sf_dump_value *earlier = &reader->earlier[c], *later = &reader->later[c];
        reader->deltas[c] = (struct sf_dump_delta){
            .counted = !opens && earlier->present && later->present,
            .count = sf_delta(earlier->raw, later->raw, reader->columns[c].width),
        };
        *earlier = *later;
    }
}

enum sf_status sf_dump_reader_next(struct sf_dump_reader *reader, struct sf_error *err)
{
    json_decref(reader->sample);
    reader->sample = NULL;
    char *text;
    SF_TRY(next_text(reader, &text, err));
    if (!*text)
        return SF_OK;

    bool has_values = take_values(reader, text);
    json_error_t fault;
    reader->sample = json_loads(text, 0, &fault);
    if (!reader->sample && !fault.text[0])
        return sf_fail_memory(err);
    if (!reader->sample && feof(reader->file)) /* no newline followed it */
        return SF_OK;
    if (json_object_get(reader->sample, "format"))
        return sf_dump_fault(reader, err, "another dump starts here; keep each in its own file");
    if (!has_values)
        return sf_dump_fault(reader, err, "\"values\" must list %zu whole numbers or nulls",
                             reader->column_count);
    if (!reader->sample)
        return sf_dump_fault(reader, err, "not a sample: %s", fault.text);
    subtract(reader);
    return SF_OK;
}
