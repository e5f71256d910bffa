/* One row for each count, so that the header is the same whatever is counted. */
#include <math.h>

#include "tools/sfstat/format.h"

static void put_header(struct printer *printer)
{
    sf_text_put(&printer->text, "time,kind,run,set,unit,socket,box,running,enabled,");
    if (printer->options->tsc)
        sf_text_put(&printer->text, "tsc,");
    if (printer->options->stamp)
        sf_text_put(&printer->text, "stamp,");
    sf_text_put(&printer->text, "event,count,joules,figure,value,flags,simulated\n");
}

static void put_number(struct sf_text *text, bool known, uint64_t value)
{
    if (known)
        sf_text_number(text, value, 0);
    sf_text_put(text, ",");
}

static void put_real(struct sf_text *text, double value)
{
    if (isfinite(value))
        sf_text_printf(text, "%.9g", value);
    sf_text_put(text, ",");
}

static void put_seconds(struct sf_text *text, uint64_t ns)
{
    format_seconds(text, ns, 0, 9);
    sf_text_put(text, ",");
}

static void put_word(struct sf_text *text, const char *word)
{
    sf_text_csv(text, word);
    sf_text_put(text, ",");
}

static void put_place(struct printer *printer, const struct statement *statement,
                      const struct block *block, const struct row *row, const struct sums *sums)
{
    struct sf_text *text = &printer->text;
    put_seconds(text, statement_time(statement, sums));
    put_word(text, span_name(statement->span));
    put_number(text, printer->options->command && statement->span != SPAN_TOTAL, statement->run);
    put_number(text, true, block->set);
    put_word(text, place_name(block->place));
    put_number(text, row->socket >= 0, row->socket);
    put_number(text, row->box >= 0, row->box);
    put_seconds(text, sums->ns);
    put_seconds(text, statement->span == SPAN_TICK ? sums->ns : statement->enabled_ns);
    if (printer->options->tsc)
        put_number(text, sums->ns > 0, sums->tsc);
}

/* A figure stands beside the first event that it is chiefly about, as in perf's CSV. */
static void put_figure(struct sf_text *text, const struct block *block, const struct sums *sums,
                       size_t event)
{
    const enum sf_role role = block->events[event]->role;
    size_t first = 0, figure = 0;
    while (block->events[first]->role != role)
        first++;
    while (figure < block->figure_count && sf_figure_role(block->figures[figure]) != role)
        figure++;
    const bool has_one = first == event && figure < block->figure_count;
    put_word(text, has_one ? sf_figure_name(block->figures[figure]) : "");
    put_real(text, has_one ? sums->figures[figure] : NAN);
}

static void put_row(struct printer *printer, const struct statement *statement,
                    const struct block *block, const struct row *row, const char *stamp)
{
    struct sf_text *text = &printer->text;
    struct sums sums;
    view_sum(block, row, statement->amounts, &sums);
    for (size_t i = 0; i < block->event_count; i++) {
        const struct sum *sum = &sums.events[i];
        put_place(printer, statement, block, row, &sums);
        if (stamp)
            put_word(text, stamp);
        put_word(text, block->events[i]->name);
        put_number(text, sum->counted, sum->count);
        put_real(text, sum->counted && block->in_joules[i] ? sum->joules : NAN);
        put_figure(text, block, &sums, i);
        format_flags(text, sum->flags, " ");
        sf_text_put(text, printer->platform->machine->is.simulated ? ",true\n" : ",false\n");
    }
}

void format_csv(struct printer *printer, const struct statement *statement)
{
    const struct options *options = printer->options;
    if (!printer->has_begun && !options->no_titles)
        put_header(printer);
    printer->has_begun = true;

    char buffer[64];
    const char *stamp = options->stamp ? format_stamp(buffer, options->stamp, false) : NULL;
    for (size_t b = 0; b < statement->view->block_count; b++) {
        const struct block *block = &statement->view->blocks[b];
        for (size_t r = 0; r < block->row_count && statement_has(statement, block); r++)
            put_row(printer, statement, block, &block->rows[r], stamp);
    }
}
