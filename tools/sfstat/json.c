/* One object a line. By hand, as jansson has no unsigned 64-bit integers and allocates each value.
 */
#include <math.h>
#include <string.h>

#include "tools/sfstat/format.h"

/* Names are of visible ASCII characters, of which only two need escaping. */
static void put_key(struct sf_text *text, const char *name)
{
    const bool first = !text->failed && text->data[text->length - 1] == '{';
    sf_text_put(text, first ? "\"" : ",\"");
    for (size_t plain; name[plain = strcspn(name, "\"\\")]; name += plain + 1) {
        sf_text_add(text, name, plain);
        sf_text_put(text, name[plain] == '"' ? "\\\"" : "\\\\");
    }
    sf_text_put(text, name);
    sf_text_put(text, "\":");
}

static void put_number(struct sf_text *text, const char *key, bool known, uint64_t value)
{
    put_key(text, key);
    if (known)
        sf_text_number(text, value, 0);
    else
        sf_text_put(text, "null");
}

static void put_real(struct sf_text *text, const char *key, double value)
{
    put_key(text, key);
    if (isfinite(value))
        sf_text_printf(text, "%.9g", value);
    else
        sf_text_put(text, "null");
}

static void put_seconds(struct sf_text *text, const char *key, uint64_t ns)
{
    put_key(text, key);
    format_seconds(text, ns, 0, 9);
}

static void put_word(struct sf_text *text, const char *key, const char *word)
{
    put_key(text, key);
    sf_text_put(text, "\"");
    sf_text_put(text, word);
    sf_text_put(text, "\"");
}

static void put_values(struct sf_text *text, const struct block *block, const struct sums *sums)
{
    bool any_joules = false;
    sf_text_put(text, ",\"counts\":{");
    for (size_t i = 0; i < block->event_count; i++) {
        put_number(text, block->events[i]->name, sums->events[i].counted, sums->events[i].count);
        any_joules |= block->in_joules[i];
    }
    if (any_joules)
        sf_text_put(text, "},\"joules\":{");
    for (size_t i = 0; i < block->event_count; i++)
        if (block->in_joules[i])
            put_real(text, block->events[i]->name,
                     sums->events[i].counted ? sums->events[i].joules : NAN);
    if (block->figure_count > 0)
        sf_text_put(text, "},\"figures\":{");
    for (size_t i = 0; i < block->figure_count; i++)
        put_real(text, sf_figure_name(block->figures[i]), sums->figures[i]);
    sf_text_put(text, "}");
}

static void put_row(struct printer *printer, const struct statement *statement,
                    const struct block *block, const struct row *row)
{
    struct sf_text *text = &printer->text;
    struct sums sums;
    view_sum(block, row, statement->amounts, &sums);

    sf_text_put(text, "{");
    put_number(text, "set", true, block->set);
    put_word(text, "unit", place_name(block->place));
    put_number(text, "socket", row->socket >= 0, row->socket);
    put_number(text, "box", row->box >= 0, row->box);
    put_seconds(text, "running", sums.ns);
    put_seconds(text, "enabled", statement->span == SPAN_TICK ? sums.ns : statement->enabled_ns);
    if (printer->options->tsc)
        put_number(text, "tsc", sums.ns > 0, sums.tsc);
    put_values(text, block, &sums);
    if (sums.flags) {
        sf_text_put(text, ",\"flags\":[\"");
        format_flags(text, sums.flags, "\",\"");
        sf_text_put(text, "\"]");
    }
    sf_text_put(text, "}");
}

static void put_head(struct printer *printer, const struct statement *statement)
{
    struct sf_text *text = &printer->text;
    const char style = printer->options->stamp;
    sf_text_put(text, printer->platform->machine->is.simulated ? "{\"simulated\":true"
                                                               : "{\"simulated\":false");
    put_word(text, "kind", span_name(statement->span));
    put_seconds(text, "time", statement->time_ns);
    if (printer->options->command && statement->span != SPAN_TOTAL)
        put_number(text, "run", true, statement->run);

    char stamp[64];
    if (style)
        sf_text_printf(text, style == 'u' ? ",\"stamp\":%s" : ",\"stamp\":\"%s\"",
                       format_stamp(stamp, style, false));
    const char *key;
    json_t *value;
    json_object_foreach (statement->details, key, value) {
        put_key(text, key);
        sf_text_json(text, value);
    }
}

void format_json(struct printer *printer, const struct statement *statement)
{
    const char *separator = "";
    put_head(printer, statement);
    sf_text_put(&printer->text, ",\"rows\":[");
    for (size_t b = 0; b < statement->view->block_count; b++) {
        const struct block *block = &statement->view->blocks[b];
        for (size_t r = 0; r < block->row_count && statement_has(statement, block); r++) {
            sf_text_put(&printer->text, separator);
            put_row(printer, statement, block, &block->rows[r]);
            separator = ",";
        }
    }
    sf_text_put(&printer->text, "]}\n");
}
