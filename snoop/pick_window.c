#include "snoop/pick_window.h"

#include "base/array.h"
#include "base/interrupt.h"

size_t sf_window_draw(struct sf_window *window)
{
    return window->first_spare + window->spares_drawn++ % window->spare_count;
}

enum sf_status sf_window_swap(struct sf_window *window, size_t slot, size_t spare,
                              struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    if (!sf_array_make_room(&window->swaps, window->swap_count, sizeof *window->swaps))
        return sf_fail_memory(err);
    SF_TRY(sf_machine_swap_pages(window->platform->machine, window->pool, slot, spare, err));
    window->swaps[window->swap_count++] = (struct sf_swap){ slot, spare };
    return SF_OK;
}

void sf_window_keep(struct sf_window *window)
{
    window->swap_count = 0;
}

enum sf_status sf_window_take_back(struct sf_window *window, struct sf_error *err)
{
    struct sf_machine *machine = window->platform->machine;
    while (window->swap_count > 0) {
        struct sf_swap last = window->swaps[--window->swap_count];
        SF_TRY(sf_machine_swap_pages(machine, window->pool, last.slot, last.spare, err));
    }
    return SF_OK;
}
