#include "mapping/address_list.h"

#include "base/parse.h"

static enum sf_status end_word(struct sf_address_reader *reader, uint64_t *out, size_t *count,
                               struct sf_error *err)
{
    reader->word[reader->length] = '\0';
    reader->length = 0;
    const char *word = sf_trim(reader->word); /* of a byte-order mark */
    if (sf_parse_hex(word, &out[*count], err) == SF_OK)
        ++*count;
    else if (*word)
        return err ? sf_fail(err, SF_INVALID, "line %zu: %s", reader->line + 1, err->message)
                   : SF_INVALID;
    return SF_OK;
}

/* Nearly every line is hexadecimal digits alone, and this reads one far faster than the
 * general way. Returns the line's '\n', or NULL for any other line. */
static const char *plain_line(const char *c, const char *end, uint64_t *out)
{
    static const uint8_t one_more[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
        ['a'] = 11, 12, 13, 14, 15, 16,              //
        ['A'] = 11, 12, 13, 14, 15, 16,
    };
    if (end - c < (long)sizeof "0x0123456789abcdef\r")
        return NULL;
    c += c[0] == '0' && (c[1] | 0x20) == 'x' ? 2 : 0;
    const char *first = c;
    uint64_t value = 0;
    for (; c < first + 16 && one_more[(uint8_t)*c]; c++)
        value = value << 4 | (one_more[(uint8_t)*c] - 1U);
    if (c == first)
        return NULL;
    c += *c == '\r';
    *out = value;
    return *c == '\n' ? c : NULL;
}

enum sf_status sf_address_reader_feed(struct sf_address_reader *reader, const char *text,
                                      size_t length, uint64_t *out, size_t *count,
                                      struct sf_error *err)
{
    *count = 0;
    if (length == 0)
        return reader->length ? end_word(reader, out, count, err) : SF_OK;

    for (const char *c = text; c < text + length; c++) {
        const char *newline = reader->length || reader->in_comment
                                  ? NULL
                                  : plain_line(c, text + length, &out[*count]);
        if (newline) {
            c = newline;
            ++*count;
            reader->after_return = false;
        }
        const bool ends_line = *c == '\n' || *c == '\r';
        if (*c == '\0')
            return sf_fail(err, SF_INVALID, "line %zu is not plain text; save it as ASCII or UTF-8",
                           reader->line + 1);
        if (ends_line || *c == ' ' || *c == '\t' || *c == '#') {
            if (reader->length)
                SF_TRY(end_word(reader, out, count, err));
            reader->line += *c == '\r' || (*c == '\n' && !reader->after_return);
            reader->in_comment = !ends_line && (reader->in_comment || *c == '#');
        } else if (reader->length == sizeof reader->word - 1) {
            return sf_fail(err, SF_INVALID, "line %zu: '%.20s...' is too long to be an address",
                           reader->line + 1, reader->word);
        } else if (!reader->in_comment) {
            reader->word[reader->length++] = *c;
        }
        reader->after_return = *c == '\r';
    }
    return SF_OK;
}
