#include "report/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* Where `more` bytes can go, or NULL. */
static char *room(struct sf_text *text, size_t more)
{
    if (text->length + more >= text->capacity && !text->failed) {
        size_t capacity = 2 * (text->length + more) + 256;
        char *grown = realloc(text->data, capacity);
        text->failed = !grown;
        if (grown) {
            text->data = grown;
            text->capacity = capacity;
        }
    }
    return text->failed ? NULL : text->data + text->length;
}

void sf_text_add(struct sf_text *text, const char *bytes, size_t length)
{
    char *end = room(text, length);
    if (end && length) {
        memcpy(end, bytes, length);
        text->length += length;
    }
}

void sf_text_put(struct sf_text *text, const char *string)
{
    sf_text_add(text, string, strlen(string));
}

void sf_text_printf(struct sf_text *text, const char *format, ...)
{
    size_t needed = 128;
    for (char *end; (end = room(text, needed));) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(end, text->capacity - text->length, format, arguments);
        va_end(arguments);
        text->failed = length < 0;
        needed = text->failed ? 0 : (size_t)length;
        if (needed < text->capacity - text->length) {
            text->length += needed;
            return;
        }
    }
}

void sf_text_number(struct sf_text *text, uint64_t value, unsigned width)
{
    char digits[20];
    size_t length = 0;
    do
        digits[sizeof digits - ++length] = (char)('0' + value % 10);
    while (value /= 10);

    size_t padding = width > length ? width - length : 0;
    char *end = room(text, padding + length);
    if (end) {
        memset(end, ' ', padding);
        memcpy(end + padding, digits + sizeof digits - length, length);
        text->length += padding + length;
    }
}

/* The length of the printable UTF-8 character at `at`, or 0. jansson knows what is valid. */
static size_t printable_length(const char *at)
{
    unsigned char lead = (unsigned char)at[0];
    if (lead < 0x80)
        return lead >= ' ' && lead != 0x7f;
    size_t length = strnlen(at, lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2);
    json_t *valid = json_stringn(at, length);
    json_decref(valid);
    bool control = lead == 0xc2 && (unsigned char)at[1] < 0xa0;
    return valid && !control ? length : 0;
}

void sf_text_visible(struct sf_text *text, const char *string)
{
    while (*string) {
        size_t length = printable_length(string);
        if (length)
            sf_text_add(text, string, length);
        else
            sf_text_printf(text, "\\x%02x", (unsigned char)*string);
        string += length ? length : 1;
    }
}

void sf_text_csv(struct sf_text *text, const char *string)
{
    bool formula = *string && strchr("=+-@\t\r", *string);
    if (!formula && !strpbrk(string, ",\"\r\n")) {
        sf_text_put(text, string);
        return;
    }
    sf_text_put(text, formula ? "\"'" : "\"");
    for (; *string; string++) {
        if (*string == '"')
            sf_text_put(text, "\"");
        sf_text_add(text, string, 1);
    }
    sf_text_put(text, "\"");
}

static int add_json(const char *bytes, size_t length, void *text)
{
    sf_text_add(text, bytes, length);
    return 0;
}

void sf_text_json(struct sf_text *text, const json_t *value)
{
    if (json_dump_callback(value, add_json, text, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        text->failed = true;
}

enum sf_status sf_text_flush(struct sf_text *text, int fd, const char *name, struct sf_error *err)
{
    size_t length = text->length;
    text->length = 0;
    if (text->failed)
        return sf_fail_memory(err);

    /* The first write is apart so that the usual case is one system call. */
    ssize_t first = length ? write(fd, text->data, length) : 0;
    size_t done = first < 0 ? 0 : (size_t)first;
    if (done == length)
        return SF_OK;
    off_t start = lseek(fd, 0, SEEK_CUR) - (off_t)done;
    enum sf_status status = sf_file_write_all(fd, name, text->data + done, length - done, err);
    if (status != SF_OK && done && start >= 0 && ftruncate(fd, start) == 0)
        lseek(fd, start, SEEK_SET);
    return status;
}

void sf_text_free(struct sf_text *text)
{
    free(text->data);
    *text = (struct sf_text){ 0 };
}
