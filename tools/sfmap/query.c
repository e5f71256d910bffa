/* sfmap query: the slices of physical addresses. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/parse.h"
#include "mapping/address_list.h"
#include "report/text.h"
#include "tools/sfmap/sfmap.h"

enum { CHUNK_BYTES = 1 << 16, CHUNK_ADDRESSES = CHUNK_BYTES / 2 + 1 };

static const char *table;

static const struct cli_option options[] = {
    { .name = "hash",
      .argument = "TABLE",
      .set = cli_text,
      .target = &table,
      .help = "use this BaseSequence file and its masks, not the store" },
    { .more = sfmap_store_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sfmap query [--dir DIR | --hash TABLE] ADDRESS...\n"
             "Prints the slice of each physical address, or ? where the data does not determine\n"
             "it. Addresses are hexadecimal; - reads them from stdin. Needs no privilege.",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
};

struct query {
    struct sf_slices *slices;
    struct sf_text text;
    size_t answered;
};

/* Formatting is most of the work of a long query, and printf is far slower. */
static char *put_hex(char *out, uint64_t value)
{
    *out++ = '0';
    *out++ = 'x';
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 15];
    return out;
}

static char *put_slice(char *out, unsigned slice, const char *unknown)
{
    if (slice == SF_SLICE_UNKNOWN)
        return stpcpy(out, unknown);
    if (slice >= 100)
        *out++ = (char)('0' + slice / 100);
    *out = (char)('0' + slice / 10 % 10);
    out += slice >= 10;
    *out++ = (char)('0' + slice % 10);
    return out;
}

static void add_answer(struct query *query, uint64_t address, unsigned slice)
{
    char line[64], *end = line;
    if (cli.json) {
        end = stpcpy(end, query->answered ? ",{\"address\":\"" : "{\"address\":\"");
        end = stpcpy(put_hex(end, address), "\",\"slice\":");
        end = stpcpy(put_slice(end, slice, "null"), "}");
    } else {
        end = put_hex(end, address);
        *end++ = ' ';
        end = put_slice(end, slice, "?");
        *end++ = '\n';
    }
    sf_text_add(&query->text, line, (size_t)(end - line));
    query->answered++;
}

static void answer(struct query *query, const uint64_t *addresses, size_t count)
{
    uint8_t slices[CHUNK_ADDRESSES];
    sf_slices_of(query->slices, addresses, count, slices);
    for (size_t i = 0; i < count; i++)
        add_answer(query, addresses[i], slices[i]);
}

static enum sf_status flush(struct query *query, struct sf_error *err)
{
    return sf_text_flush(&query->text, STDOUT_FILENO, "the output", err);
}

/* Answers leave as their addresses arrive, so that a program can hold a conversation. JSON waits,
 * as it must be whole or absent. */
static enum sf_status answer_stdin(struct query *query, struct sf_error *err)
{
    static char text[CHUNK_BYTES];
    static uint64_t addresses[CHUNK_ADDRESSES];
    struct sf_address_reader reader = { 0 };
    for (ssize_t length = -1; length != 0;) {
        if (!cli.json || query->text.failed)
            SF_TRY(flush(query, err));
        SF_TRY(sf_interrupt_check(err));
        length = read(STDIN_FILENO, text, sizeof text);
        if (length < 0 && errno == EINTR)
            continue;
        if (length < 0)
            return sf_fail(err, SF_INVALID, "cannot read stdin: %s", strerror(errno));

        size_t count;
        enum sf_status status =
            sf_address_reader_feed(&reader, text, (size_t)length, addresses, &count, err);
        answer(query, addresses, count);
        if (status != SF_OK && !cli.json)
            flush(query, NULL);
        if (status != SF_OK)
            return sf_fail(err, status, "stdin, %s", err->message);
    }
    return SF_OK;
}

static enum sf_status open_slices(struct sf_slices **out, struct sf_error *err)
{
    if (table)
        return sf_slices_open_table(table, out, err);
    enum sf_status status = sf_slices_open(sfmap.campaign.dir, cli.machine.spec, out, err);
    return status == SF_UNAVAILABLE ? SF_INVALID : status;
}

static enum sf_status answer_all(struct query *query, const struct cli_arguments *arguments,
                                 struct sf_error *err)
{
    SF_TRY(open_slices(&query->slices, err));
    const bool simulated = sf_slices_simulated(query->slices);
    if (cli.json)
        sf_text_printf(&query->text, "{\"simulated\":%s,\"slices\":[",
                       simulated ? "true" : "false");
    else if (simulated)
        cli_note("these are the slices of a simulated machine");

    for (size_t i = 0; i < arguments->operand_count; i++) {
        uint64_t address;
        if (strcmp(arguments->operands[i], "-") == 0) {
            SF_TRY(answer_stdin(query, err));
        } else {
            SF_TRY(sf_parse_hex(arguments->operands[i], &address, err));
            answer(query, &address, 1);
        }
    }
    if (cli.json)
        sf_text_put(&query->text, "]}\n");
    return flush(query, err);
}

int sfmap_query(int argc, char **argv)
{
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    if (table && sfmap.campaign.dir)
        cli_misuse("give --dir or --hash, not both");
    struct sf_error err;
    struct query query = { 0 };
    enum sf_status status = answer_all(&query, &arguments, &err);
    sf_text_free(&query.text);
    sf_slices_close(query.slices);
    return cli_finish(status, &err);
}
