/* Physical memory: pages drawn from the seed, and which of their lines are cached. */
#pragma once

#include "sim/state.h"

struct sim_slot {
    uint64_t physical; /* the truth, which is not what the owner was told once the page has moved */
    uint64_t *flushed; /* a bit for each line */
};

struct sim_pages {
    struct sf_pages public;
    struct sim_slot *slots;
    uint64_t *told;
    uint64_t *blocks; /* the 2 MiB frames that 4 KiB pages were cut from */
    size_t block_count;
    void *bitmap;
    size_t bitmap_bytes;
};

static inline struct sim_slot *sim_slots(const struct sf_pages *pages)
{
    return ((const struct sim_pages *)pages)->slots;
}

enum sf_status sf_sim_memory_init(struct sim *sim, struct sf_error *err);

/* Called for a page that is about to be used, which is the one that fault=move-page moves. */
void sf_sim_use_page(struct sim *sim, const struct sf_pages *pages, size_t slot);

/* The n-th of a node's 2 MiB frames in an order of which `key` chooses one. */
uint64_t sf_sim_shuffled_frame(const struct sim *sim, unsigned node, uint64_t key, uint64_t n);

/* The machine's operations of the same names. */
enum sf_status sf_sim_get_pages(void *self, const struct sf_page_request *request,
                                struct sf_pages **out, struct sf_error *err);
enum sf_status sf_sim_check_pages(void *self, const struct sf_pages *pages, size_t first,
                                  size_t count, struct sf_error *err);
enum sf_status sf_sim_swap_pages(void *self, struct sf_pages *pages, size_t a, size_t b,
                                 struct sf_error *err);
void sf_sim_release_pages(void *self, struct sf_pages *pages, size_t keep);
enum sf_status sf_sim_physical_addresses(void *self, const void *start, size_t count, uint64_t *out,
                                         struct sf_error *err);
