#include "base/table_pair.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/parse.h"

enum { MAX_ENTRIES = 1 << SF_TABLE_MAX_MASKS, MAX_FILE_BYTES = 16 << 20 };

/* The words of a text, however they are spread over its lines. */
struct words {
    char *next;
    const char *name;
    size_t line;
    char word[40];
};

static char *next_word(struct words *words)
{
    static const char separators[] = " \t\r\n";
    for (;; words->next++) {
        if (*words->next == '#')
            words->next += strcspn(words->next, "\r\n");
        if (*words->next == '\0')
            return NULL;
        if (!strchr(separators, *words->next))
            break;
        words->line += *words->next == '\n';
    }
    char *word = words->word;
    size_t length = strcspn(words->next, separators);
    size_t kept = length < sizeof words->word ? length : sizeof words->word - 1;
    memcpy(word, words->next, kept);
    word[kept] = '\0';
    if (kept < length)
        memcpy(word + kept - 3, "...", 3);
    words->next += length;
    return word;
}

static struct words words_of(char *text, const char *name)
{
    bool marked = strncmp(text, "\xef\xbb\xbf", 3) == 0;
    return (struct words){ .next = marked ? text + 3 : text, .name = name, .line = 1 };
}

static enum sf_status at(const struct words *words, enum sf_status status, struct sf_error *err)
{
    if (status == SF_OK || !err)
        return status;
    return sf_fail(err, status, "%s:%zu: %s", words->name, words->line, err->message);
}

static enum sf_status parse_base(struct words words, struct sf_table_pair *pair,
                                 struct sf_error *err)
{
    size_t count = 0;
    for (const char *word; (word = next_word(&words)); count++) {
        uint64_t slice;
        if (count == MAX_ENTRIES)
            return sf_fail(err, SF_INVALID, "%s has more than %d entries", words.name, MAX_ENTRIES);
        SF_TRY(at(&words, sf_parse_number(word, SF_MAX_SLICES - 1, &slice, err), err));
        pair->base[count] = (uint8_t)slice;
        if (slice >= pair->slices)
            pair->slices = (unsigned)slice + 1;
    }
    if (count == 0 || (count & (count - 1)))
        return sf_fail(err, SF_INVALID,
                       "%s has %zu entries, which is not a power of two; is it cut short?",
                       words.name, count);
    pair->index_bits = (unsigned)__builtin_ctzll(count);
    return SF_OK;
}

static enum sf_status parse_bit(struct words *words, unsigned *bit, struct sf_error *err)
{
    const char *word = next_word(words);
    uint64_t value;
    if (!word || sf_parse_number(word, 63, &value, NULL) != SF_OK)
        return sf_fail(err, SF_INVALID,
                       "%s:%zu: expected the lowest and the highest address bit, as in '15 37'",
                       words->name, words->line);
    *bit = (unsigned)value;
    return SF_OK;
}

static enum sf_status parse_masks(struct words words, struct sf_table_pair *pair,
                                  struct sf_error *err)
{
    SF_TRY(parse_bit(&words, &pair->lowest_bit, err));
    SF_TRY(parse_bit(&words, &pair->highest_bit, err));
    if (pair->highest_bit < pair->lowest_bit)
        return sf_fail(err, SF_INVALID, "%s: the highest address bit is below the lowest",
                       words.name);

    unsigned count = 0;
    for (const char *word; (word = next_word(&words)); count++) {
        uint64_t mask;
        if (count == SF_TABLE_MAX_MASKS)
            return sf_fail(err, SF_INVALID, "%s has more than %u masks", words.name, count);
        SF_TRY(at(&words, sf_parse_hex(word, &mask, err), err));
        if (mask && count >= pair->index_bits)
            return sf_fail(err, SF_INVALID,
                           "%s:%zu: mask %u needs a base sequence of %u entries, not %u",
                           words.name, words.line, count, 2U << count, 1U << pair->index_bits);
        if (mask >> pair->highest_bit >> 1 || mask % (1U << SF_LINE_BITS))
            return sf_fail(err, SF_INVALID, "%s:%zu: mask 0x%" PRIx64 " has bits outside %d to %u",
                           words.name, words.line, mask, SF_LINE_BITS, pair->highest_bit);
        pair->masks[count] = mask;
    }
    if (count < pair->index_bits)
        return sf_fail(err, SF_INVALID, "%s has %u masks, but the base sequence needs %u",
                       words.name, count, pair->index_bits);
    return SF_OK;
}

enum sf_status sf_table_pair_parse(char *base, const char *base_name, char *masks,
                                   const char *masks_name, struct sf_table_pair *out,
                                   struct sf_error *err)
{
    *out = (struct sf_table_pair){ .base = malloc(MAX_ENTRIES) };
    enum sf_status status =
        out->base ? parse_base(words_of(base, base_name), out, err) : sf_fail_memory(err);
    if (status == SF_OK)
        status = parse_masks(words_of(masks, masks_name), out, err);
    if (status != SF_OK)
        sf_table_pair_free(out);
    return status;
}

enum sf_status sf_table_pair_partner(const char *given, const char *kind,
                                     char path[static PATH_MAX], struct sf_error *err)
{
    static const char *const kinds[] = { "BaseSequence", "PermSelectMasks" };
    const char *slash = strrchr(given, '/');
    for (size_t i = 0; i < SF_COUNT(kinds); i++) {
        const char *found = strstr(slash ? slash : given, kinds[i]);
        if (found)
            return sf_path(path, err, "%.*s%s%s", (int)(found - given), given, kind,
                           found + strlen(kinds[i]));
    }
    return sf_fail(err, SF_INVALID,
                   "%s is not named as one of a table pair: BaseSequence_NAME.tbl, with "
                   "PermSelectMasks_NAME.tbl beside it",
                   given);
}

static enum sf_status read_text(const char *path, char **text, struct sf_error *err)
{
    size_t length;
    sf_caller_enter();
    enum sf_status status = sf_file_read(path, MAX_FILE_BYTES, text, &length, err);
    sf_caller_leave();
    if (status != SF_OK)
        return err ? sf_fail(err, SF_INVALID, "%s", err->message) : SF_INVALID;
    if (strlen(*text) != length)
        return sf_fail(err, SF_INVALID, "%s is not plain text; save it as ASCII or UTF-8", path);
    return SF_OK;
}

enum sf_status sf_table_pair_read(const char *path, struct sf_table_pair *out, struct sf_error *err)
{
    char base_path[PATH_MAX], masks_path[PATH_MAX];
    SF_TRY(sf_table_pair_partner(path, "BaseSequence", base_path, err));
    SF_TRY(sf_table_pair_partner(path, "PermSelectMasks", masks_path, err));

    char *base = NULL, *masks = NULL;
    enum sf_status status = read_text(base_path, &base, err);
    if (status == SF_OK)
        status = read_text(masks_path, &masks, err);
    if (status == SF_OK)
        status = sf_table_pair_parse(base, base_path, masks, masks_path, out, err);
    free(base);
    free(masks);
    return status;
}

void sf_table_pair_free(struct sf_table_pair *pair)
{
    free(pair->base);
    pair->base = NULL;
}
