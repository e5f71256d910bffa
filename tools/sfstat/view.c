#include "tools/sfstat/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/order.h"

/* One column's part in one row. */
struct cell {
    size_t set;
    enum place place;
    int socket, box;
    size_t column;
    size_t event; /* its index in the set at first, and in the block once that is made */
    double scale;
};

const char *place_name(enum place place)
{
    static const char *const names[] = { "cpu", "task", "cha", "imc", "socket" };
    return names[place];
}

static enum place place_of(const struct sf_counters *counters, const struct sf_column *column)
{
    const struct sf_reader *reader = &counters->readers[column->reader];
    if (!reader->socket_wide)
        return reader->cpu < 0 ? PLACE_TASK : PLACE_CPU;
    if (column->event->unit == SF_UNIT_CHA)
        return PLACE_CHA;
    return column->event->unit == SF_UNIT_IMC ? PLACE_IMC : PLACE_SOCKET;
}

static size_t make_cells(struct cell *cells, const struct sf_counters *counters,
                         const struct sf_event_set *sets, struct view_shape shape)
{
    size_t count = 0;
    for (size_t i = 0; i < counters->column_count; i++) {
        const struct sf_column *column = &counters->columns[i];
        struct cell cell = { column->set, place_of(counters, column), -1, -1, i, 0, column->scale };
        while (strcmp(sets[cell.set].events[cell.event].name, column->event->name) != 0)
            cell.event++;

        enum level level = cell.place == PLACE_CPU ? shape.cpus : shape.uncore;
        if (level != LEVEL_MACHINE && cell.place != PLACE_TASK) {
            if (shape.grand_totals)
                cells[count++] = cell;
            cell.socket = column->socket;
            cell.box = level == LEVEL_BOX && cell.place != PLACE_SOCKET ? column->box : -1;
        }
        cells[count++] = cell;
    }
    return count;
}

/* As unsigned numbers, so that the -1 of a sum comes after its parts. */
static int order(size_t a, size_t b)
{
    return SF_ORDER(a, b);
}

static int compare_blocks(const struct cell *a, const struct cell *b)
{
    return a->set != b->set ? order(a->set, b->set) : order(a->place, b->place);
}

static int compare_rows(const struct cell *a, const struct cell *b)
{
    if (compare_blocks(a, b))
        return compare_blocks(a, b);
    bool by_box = a->socket == b->socket || (a->place == PLACE_CPU && a->box != b->box);
    return by_box ? order(a->box, b->box) : order(a->socket, b->socket);
}

static int compare_cells(const void *first, const void *second)
{
    const struct cell *a = first, *b = second;
    return compare_rows(a, b) ? compare_rows(a, b) : order(a->event, b->event);
}

/* Instructions in user mode over cycles in both, say, would be no IPC. */
static void choose_figures(struct block *block)
{
    for (enum sf_figure figure = 0; figure < SF_FIGURE_COUNT; figure++) {
        bool possible = false;
        for (size_t lead = 0; lead < block->event_count && !possible; lead++) {
            struct sf_tally alike = { 0 };
            for (size_t i = 0; i < block->event_count; i++)
                alike.counted[block->events[i]->role] |=
                    block->events[i]->user == block->events[lead]->user &&
                    block->events[i]->kernel == block->events[lead]->kernel;
            possible = sf_figure_counted(&alike, figure);
        }
        if (possible)
            block->figures[block->figure_count++] = figure;
    }
}

static void choose_events(struct block *block, const struct sf_event_set *set, struct cell *cells,
                          size_t count)
{
    bool used[SF_MAX_SET_EVENTS] = { false };
    size_t index[SF_MAX_SET_EVENTS] = { 0 };
    for (size_t i = 0; i < count; i++)
        used[cells[i].event] = true;
    for (size_t e = 0; e < set->count; e++) {
        if (used[e]) {
            index[e] = block->event_count;
            block->events[block->event_count++] = &set->events[e];
        }
    }
    for (size_t i = 0; i < count; i++) {
        cells[i].event = index[cells[i].event];
        block->in_joules[cells[i].event] = cells[i].scale > 0;
    }
}

static size_t make_rows(struct row *rows, const struct cell *cells, size_t count)
{
    size_t made = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_rows(&cells[i - 1], &cells[i]))
            rows[made++] = (struct row){ cells[i].socket, cells[i].box, &cells[i], 0 };
        rows[made - 1].cell_count++;
    }
    return made == 2 && rows[1].socket < 0 ? 1 : made; /* a sum of one row says nothing new */
}

enum sf_status view_open(struct view *view, const struct sf_counters *counters,
                         const struct sf_event_set *sets, struct view_shape shape,
                         struct sf_error *err)
{
    const size_t set_count = counters->columns[counters->column_count - 1].set + 1;
    *view = (struct view){ .blocks = calloc(set_count * (PLACE_SOCKET + 1), sizeof *view->blocks),
                           .rows = calloc(2 * counters->column_count, sizeof *view->rows),
                           .cells = calloc(2 * counters->column_count, sizeof *view->cells) };
    if (!view->blocks || !view->rows || !view->cells)
        return sf_fail_memory(err);
    struct cell *cells = view->cells, *all_end = cells + make_cells(cells, counters, sets, shape);
    qsort(cells, all_end - cells, sizeof *cells, compare_cells);

    for (struct cell *end = cells; cells < all_end; cells = end) {
        while (end < all_end && compare_blocks(cells, end) == 0)
            end++;
        struct block *block = &view->blocks[view->block_count++];
        struct row *rows = view->rows + (cells - view->cells);
        block->set = cells->set;
        block->place = cells->place;
        block->rows = rows;
        block->row_count = make_rows(rows, cells, end - cells);
        choose_events(block, &sets[cells->set], cells, end - cells);
        choose_figures(block);
    }
    return SF_OK;
}

void view_close(struct view *view)
{
    free(view->blocks);
    free(view->rows);
    free(view->cells);
}

void view_sum(const struct block *block, const struct row *row, const struct amount *amounts,
              struct sums *out)
{
    struct sf_tally tally = { 0 };
    uint64_t places = 0;
    out->ns = out->tsc = out->end_ns = out->flags = 0;
    memset(out->events, 0, block->event_count * sizeof *out->events);

    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        const struct amount *amount = &amounts[cell->column];
        const struct sf_event *event = block->events[cell->event];
        struct sum *sum = &out->events[cell->event];
        sum->counted |= amount->ns > 0;
        sum->count += amount->count;
        sum->joules += (double)amount->count * cell->scale;
        sum->flags |= amount->flags | (event->unconfirmed ? FLAG_UNCONFIRMED : 0);
        out->flags |= sum->flags;
        if (cell->event == row->cells->event) { /* once for each CPU or box */
            places++;
            out->ns += amount->ns;
            out->tsc += amount->tsc;
            out->end_ns = MAX(amount->end_ns, out->end_ns);
        }
        if (event->role != SF_ROLE_NONE)
            sf_tally_add(&tally, event->role, amount->count, cell->scale, amount->ns);
    }

    tally.tsc_hz = out->ns ? (double)out->tsc * SF_NS_PER_S / (double)out->ns : 0;
    out->ns /= places ? places : 1;
    for (size_t i = 0; i < block->figure_count; i++)
        out->figures[i] = out->flags & FLAGS_SUSPECT ? NAN : sf_figure(&tally, block->figures[i]);
}
