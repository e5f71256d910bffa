/* The slots that are being picked, and the ways of proposing other pages for them. A proposal is a
 * series of swaps, which the picker measures and then keeps or takes back. */
#pragma once

#include "snoop/experiment.h"

struct sf_swap {
    size_t slot, spare;
};

struct sf_window {
    struct sf_platform *platform;
    const struct sf_workload *workload;
    struct sf_pages *pool;
    size_t first, count;
    size_t first_spare, spare_count, spares_drawn;
    struct sf_swap *swaps; /* of the open proposal; the owner frees it */
    size_t swap_count;
};

/* The spare slots, each in its turn, round and round. There must be one. */
size_t sf_window_draw(struct sf_window *window);
enum sf_status sf_window_swap(struct sf_window *window, size_t slot, size_t spare,
                              struct sf_error *err);
void sf_window_keep(struct sf_window *window);
enum sf_status sf_window_take_back(struct sf_window *window, struct sf_error *err);

/* From physical addresses: pages that overfill no set of an L2 nor, if `slices` is not NULL, of our
 * model of the snoop filter. */
enum sf_status sf_propose_by_address(struct sf_window *window, const struct sf_slices *slices,
                                     struct sf_error *err);

/* From the latency of loads: 4 KiB pages that the rest of their thread's part leaves in the L2.
 * This needs no address, so it also works without privilege and under a hypervisor. */
enum sf_status sf_propose_by_latency(struct sf_window *window, struct sf_error *err);
