#include "mapping/export.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/caller.h"
#include "base/file.h"
#include "report/text.h"

enum { PUBLISHED_MASKS = 14 };

/* The index into the base sequence is the line's own XORed with a value that is linear in the page.
 * A family that is no shift of an earlier one gets an index bit above the page's fifteen. */
struct draft {
    const struct sf_family **families;
    size_t count;
    struct sf_span values;
    struct sf_table_pair *pair;
};

static uint32_t value_of(const struct draft *draft, uint64_t page)
{
    return sf_span_reduce(&draft->values, page).value;
}

static bool add_reference(struct draft *draft, size_t index)
{
    const struct sf_family *family = draft->families[index];
    for (size_t i = 0; i < index; i++) {
        uint16_t shift;
        if (sf_family_match(draft->families[i], family->map, &shift)) {
            sf_span_add(&draft->values, family->reference ^ draft->families[i]->reference, shift);
            return true;
        }
    }
    if (sf_span_add(&draft->values, family->reference ^ draft->families[0]->reference,
                    1U << draft->pair->index_bits))
        draft->pair->index_bits++;
    return draft->pair->index_bits <= SF_TABLE_MAX_MASKS;
}

static bool gives(const struct draft *draft, const struct sf_family *family, struct sf_shifted page)
{
    const uint32_t value = value_of(draft, page.address);
    for (uint32_t line = 0; line < SF_HUGE_LINES; line++)
        if (draft->pair->base[value ^ line] != family->map[line ^ page.shift])
            return false;
    return true;
}

/* A family with symmetries knows its shifts only up to those, so `leader` gives them to all. */
static bool try_leader(struct draft *draft, const struct sf_family *leader)
{
    draft->values = (struct sf_span){ 0 };
    draft->pair->index_bits = SF_INDEX_BITS;
    sf_span_add_family(&draft->values, leader);
    for (size_t i = 0; i < draft->count; i++)
        sf_span_add_family(&draft->values, draft->families[i]);
    for (size_t i = 1; i < draft->count; i++)
        if (!add_reference(draft, i))
            return false;

    for (size_t i = 0; i < draft->count; i++) {
        const uint32_t value = value_of(draft, draft->families[i]->reference);
        for (uint32_t line = 0; line < SF_HUGE_LINES; line++)
            draft->pair->base[value ^ line] = draft->families[i]->map[line];
    }
    for (size_t i = 0; i < draft->count; i++) {
        const struct sf_family *family = draft->families[i];
        if (!gives(draft, family, (struct sf_shifted){ family->reference, 0 }))
            return false;
        for (size_t j = 0; j < family->rank; j++)
            if (!gives(draft, family, family->evidence[j]))
                return false;
    }
    return true;
}

/* Finds s such that base[half + i] = base[i ^ s] throughout the upper half. */
static bool upper_half_repeats(const uint8_t *base, uint32_t half, uint32_t *shift)
{
    for (*shift = 0; *shift < half; ++*shift) {
        uint32_t i = 0;
        while (i < half && base[half + i] == base[i ^ *shift])
            i++;
        if (i == half)
            return true;
    }
    return false;
}

static void derive_masks(const struct draft *draft)
{
    struct sf_table_pair *pair = draft->pair;
    uint64_t forms[SF_TABLE_MAX_MASKS] = { 0 }; /* the address bits that make each index bit */
    for (unsigned bit = SF_LINE_BITS; bit <= pair->highest_bit; bit++) {
        const uint32_t value =
            bit < SF_PAGE_BITS ? 1U << (bit - SF_LINE_BITS) : value_of(draft, UINT64_C(1) << bit);
        for (unsigned k = 0; k < pair->index_bits; k++)
            forms[k] |= (uint64_t)(value >> k & 1) << bit;
    }

    /* Halving for as long as possible gives the length that the published tables have. */
    for (uint32_t shift; pair->index_bits > 0 && pair->index_bits <= SF_INDEX_BITS &&
                         upper_half_repeats(pair->base, 1U << (pair->index_bits - 1), &shift);) {
        pair->index_bits--;
        for (unsigned k = 0; k < pair->index_bits; k++)
            forms[k] ^= shift >> k & 1 ? forms[pair->index_bits] : 0;
    }

    uint64_t used = UINT64_C(1) << pair->highest_bit;
    for (unsigned k = 0; k < pair->index_bits; k++) {
        /* The format itself supplies the line's own bit. */
        pair->masks[k] =
            (forms[k] ^ UINT64_C(1) << (SF_LINE_BITS + k)) & UINT64_MAX >> (63 - pair->highest_bit);
        used |= pair->masks[k];
    }
    pair->lowest_bit = (unsigned)__builtin_ctzll(used);
}

static enum sf_status draw_up(struct draft *draft, struct sf_error *err)
{
    for (size_t i = 0; i < draft->count; i++) {
        if (try_leader(draft, draft->families[i])) {
            derive_masks(draft);
            return SF_OK;
        }
    }
    return sf_fail(err, SF_INCONCLUSIVE, "no table pair can express this hash");
}

enum sf_status sf_export_table(const struct sf_hash *hashes, size_t count, unsigned highest_bit,
                               struct sf_table_pair *out, struct sf_error *err)
{
    *out = (struct sf_table_pair){ .base = calloc(1, 1 << SF_TABLE_MAX_MASKS),
                                   .highest_bit = highest_bit };
    struct draft draft = { .pair = out };
    draft.families = calloc(count, sizeof hashes->families);
    for (size_t i = 0; draft.families && i < count; i++)
        for (size_t j = 0; !hashes[i].refuted && j < hashes[i].family_count; j++)
            draft.families[draft.count++] = hashes[i].families[j];

    enum sf_status status =
        out->base && draft.families ? draw_up(&draft, err) : sf_fail_memory(err);
    free(draft.families);
    if (status != SF_OK)
        sf_table_pair_free(out);
    return status;
}

static enum sf_status write_text(const char *path, struct sf_text *text, struct sf_error *err)
{
    sf_caller_enter();
    enum sf_status status =
        text->failed ? sf_fail_memory(err) : sf_file_replace(path, text->data, text->length, err);
    sf_caller_leave();
    sf_text_free(text);
    return status;
}

enum sf_status sf_export_write(const struct sf_table_pair *pair, const char *path,
                               struct sf_error *err)
{
    char masks_path[PATH_MAX];
    SF_TRY(sf_table_pair_partner(path, "PermSelectMasks", masks_path, err));

    struct sf_text masks = { 0 }, base = { 0 };
    sf_text_printf(&masks, "%u %u\n", pair->lowest_bit, pair->highest_bit);
    for (unsigned k = 0; k < PUBLISHED_MASKS || k < pair->index_bits; k++)
        sf_text_printf(&masks, "%s0x%" PRIx64, k ? " " : "", pair->masks[k]);
    sf_text_put(&masks, "\n");
    SF_TRY(write_text(masks_path, &masks, err));

    for (size_t i = 0; i < (size_t)1 << pair->index_bits; i++)
        sf_text_printf(&base, "%u\n", pair->base[i]);
    return write_text(path, &base, err);
}
