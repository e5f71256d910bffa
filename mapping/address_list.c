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

enum sf_status sf_address_reader_feed(struct sf_address_reader *reader, const char *text,
                                      size_t length, uint64_t *out, size_t *count,
                                      struct sf_error *err)
{
    *count = 0;
    if (length == 0)
        return reader->length ? end_word(reader, out, count, err) : SF_OK;

    for (const char *c = text; c < text + length; c++) {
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
