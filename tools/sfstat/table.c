/* cpustat's rows: time, cpu, event, then the counts. Anything else follows a #. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tools/sfstat/format.h"

enum { TIME_WIDTH = 10, COUNT_WIDTH = 13, FIGURE_WIDTH = 8, FINE_BELOW_NS = 10 * 1000 * 1000 };

static unsigned width_for(const char *title, unsigned least)
{
    const unsigned length = strlen(title);
    return MAX(length, least);
}

static unsigned label_width(const struct block *block)
{
    return block->place == PLACE_CHA || block->place == PLACE_IMC ? sizeof "s0.cha00" - 1 : 4;
}

static unsigned event_width(const struct block *block, size_t event)
{
    return width_for(block->events[event]->name, COUNT_WIDTH) + (block->in_joules[event] ? 3 : 0);
}

static void put_right(struct sf_text *text, const char *word, unsigned width)
{
    static const char spaces[] = "                ";
    for (size_t length = strlen(word), gap; length < width + 1; length += gap) {
        gap = width + 1 - length < sizeof spaces ? width + 1 - length : sizeof spaces - 1;
        sf_text_add(text, spaces, gap);
    }
    if (strlen(word) > width)
        sf_text_put(text, " ");
    sf_text_put(text, word);
}

static void put_count(struct sf_text *text, uint64_t count, unsigned width)
{
    sf_text_put(text, " ");
    sf_text_number(text, count, width);
}

static void put_real(struct sf_text *text, double value, unsigned width)
{
    if (isfinite(value))
        sf_text_printf(text, " %*.*f", (int)width, value < 1e5 ? 3 : 0, value);
    else
        put_right(text, "-", width);
}

static void put_titles(struct printer *printer, const struct block *block)
{
    if (printer->options->no_titles || (printer->has_begun && printer->titled_set == block->set &&
                                        printer->titled_place == block->place))
        return;
    printer->titled_set = block->set;
    printer->titled_place = block->place;

    struct sf_text *text = &printer->text;
    put_right(text, "time", TIME_WIDTH - 1);
    put_right(text, block->place <= PLACE_TASK ? "cpu" : "box", label_width(block));
    sf_text_put(text, " event");
    if (printer->options->tsc)
        put_right(text, "tsc", COUNT_WIDTH);
    for (size_t i = 0; i < block->event_count; i++) {
        put_right(text, block->events[i]->name, width_for(block->events[i]->name, COUNT_WIDTH));
        sf_text_put(text, block->in_joules[i] ? "(J)" : "");
    }
    for (size_t i = 0; i < block->figure_count; i++) {
        const char *name = sf_figure_name(block->figures[i]);
        put_right(text, name, width_for(name, FIGURE_WIDTH));
    }
    sf_text_put(text, "\n");
}

static void put_label(struct sf_text *text, const struct block *block, const struct row *row)
{
    if (block->place == PLACE_CPU && row->box >= 0) {
        put_count(text, row->box, label_width(block));
        return;
    }
    char label[48];
    const bool boxes = block->place == PLACE_CHA || block->place == PLACE_IMC;
    int used = row->socket >= 0 ? snprintf(label, sizeof label, "s%d", row->socket)
                                : snprintf(label, sizeof label, "%s",
                                           block->place == PLACE_TASK ? "task" : "all");
    if (boxes)
        used += snprintf(label + used, sizeof label - used, ".%s", place_name(block->place));
    if (row->box >= 0)
        snprintf(label + used, sizeof label - used, "%d", row->box);
    put_right(text, label, label_width(block));
}

static void put_remarks(struct printer *printer, const struct statement *statement,
                        const struct block *block, const struct sums *sums)
{
    struct sf_text *text = &printer->text;
    const struct selection *selection = printer->selection;
    if (selection->set_count > 1) {
        sf_text_put(text, "  # ");
        sf_text_visible(text, selection->texts[block->set]);
    }
    if (statement->span != SPAN_TICK && (selection->set_count > 1 || printer->options->period_ns))
        sf_text_printf(text, "  # running %.3f s of %.3f s enabled", (double)sums->ns / SF_NS_PER_S,
                       (double)statement->enabled_ns / SF_NS_PER_S);
    if (statement->span == SPAN_RUN)
        sf_text_printf(text, "  # run %llu took %.6f s", (unsigned long long)statement->run,
                       json_real_value(json_object_get(statement->details, "seconds")));
    if (sums->flags) {
        sf_text_put(text, "  # ");
        format_flags(text, sums->flags, ", ");
    }
}

static void put_row(struct printer *printer, const struct statement *statement,
                    const struct block *block, const struct row *row)
{
    struct sf_text *text = &printer->text;
    struct sums sums;
    view_sum(block, row, statement->amounts, &sums);

    const bool fine = printer->options->interval_ns < FINE_BELOW_NS;
    format_seconds(text, statement_time(statement, &sums), TIME_WIDTH, fine ? 6 : 3);
    put_label(text, block, row);
    put_right(text, span_name(statement->span), sizeof "event" - 1);
    if (printer->options->tsc)
        put_count(text, sums.tsc, COUNT_WIDTH);
    for (size_t i = 0; i < block->event_count; i++) {
        const struct sum *sum = &sums.events[i];
        if (sum->counted && !block->in_joules[i])
            put_count(text, sum->count, event_width(block, i));
        else
            put_real(text, sum->counted ? sum->joules : NAN, event_width(block, i));
    }
    for (size_t i = 0; i < block->figure_count; i++)
        put_real(text, sums.figures[i], width_for(sf_figure_name(block->figures[i]), FIGURE_WIDTH));
    put_remarks(printer, statement, block, &sums);
    sf_text_put(text, "\n");
}

void format_table(struct printer *printer, const struct statement *statement)
{
    const struct sf_description *machine = &printer->platform->machine->is;
    if (!printer->has_begun && machine->simulated) {
        sf_text_put(&printer->text, "# simulated: ");
        sf_text_visible(&printer->text, machine->spec);
        sf_text_put(&printer->text, "\n");
    }
    char stamp[64];
    if (printer->options->stamp && statement->span != SPAN_TOTAL)
        sf_text_printf(&printer->text, "%s\n", format_stamp(stamp, printer->options->stamp, true));

    for (size_t b = 0; b < statement->view->block_count; b++) {
        const struct block *block = &statement->view->blocks[b];
        if (!statement_has(statement, block))
            continue;
        put_titles(printer, block);
        printer->has_begun = true;
        for (size_t r = 0; r < block->row_count; r++)
            put_row(printer, statement, block, &block->rows[r]);
    }
}
