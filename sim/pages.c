#include "sim/pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "sim/cpus.h"
#include "sim/registers.h"

#define GIB SIM_BIT(30)
#define NONE UINT64_C(0) /* frame 0 is never handed out */

/* Small pages use half of each block, so that their cache colours are not evenly dealt. */
enum { BLOCK_PAGES = SF_HUGE_BYTES / SF_SMALL_BYTES, USED_OF_BLOCK = 256 };
enum { MOST_PAGES = 1 << 24 };

/* A permutation of 0 to count - 1: invertible steps on a power of two, repeated until in range. */
static uint64_t shuffle(uint64_t key, uint64_t count, uint64_t n)
{
    const unsigned bits = 64 - __builtin_clzll(count);
    do {
        struct sf_random steps = { key };
        for (int round = 0; round < 4; round++) {
            const uint64_t step = sf_random_next(&steps);
            n = (n * (step | 1) + (step >> 32)) % SIM_BIT(bits);
            n ^= n >> (bits / 2 + 1);
        }
    } while (n >= count);
    return n;
}

static uint64_t node_frames(const struct sim *sim)
{
    return sim->node_bytes / SF_HUGE_BYTES;
}

uint64_t sf_sim_shuffled_frame(const struct sim *sim, unsigned node, uint64_t key, uint64_t n)
{
    return node * sim->node_bytes +
           shuffle(sim_draw(sim, key << 8 | node), node_frames(sim), n) * SF_HUGE_BYTES;
}

static bool is_free(const struct sim *sim, uint64_t physical, uint64_t bytes)
{
    for (uint64_t frame = physical / SF_HUGE_BYTES; bytes; frame++, bytes -= SF_HUGE_BYTES)
        if (sim->taken_frames[frame / 64] >> frame % 64 & 1)
            return false;
    return true;
}

static void mark(struct sim *sim, uint64_t physical, uint64_t bytes, bool taken)
{
    struct sim_node *node = &sim->nodes[physical / sim->node_bytes];
    for (uint64_t frame = physical / SF_HUGE_BYTES; bytes; frame++, bytes -= SF_HUGE_BYTES) {
        sim->taken_frames[frame / 64] ^= SIM_BIT(frame % 64);
        node->taken += taken ? 1 : -1;
    }
    if (!taken)
        node->drawn = 0; /* like the kernel, hand out again what was just given back */
}

enum sf_status sf_sim_memory_init(struct sim *sim, struct sf_error *err)
{
    sim->nodes = calloc(sim->topology->node_count, sizeof *sim->nodes);
    sim->taken_frames = calloc(sim->spec.memory / SF_HUGE_BYTES / 64 + 1, sizeof(uint64_t));
    if (!sim->nodes || !sim->taken_frames)
        return sf_fail_memory(err);
    mark(sim, NONE, SF_HUGE_BYTES, true);
    return SF_OK;
}

static uint64_t take_frame(struct sim *sim, unsigned node)
{
    for (uint64_t *drawn = &sim->nodes[node].drawn; *drawn < node_frames(sim); ++*drawn) {
        const uint64_t physical = sf_sim_shuffled_frame(sim, node, 0, *drawn);
        if (is_free(sim, physical, SF_HUGE_BYTES)) {
            mark(sim, physical, SF_HUGE_BYTES, true);
            return physical;
        }
    }
    return NONE;
}

/* Finds up to `most` free 1 GiB pages, and takes them if `out` is given. */
static size_t find_giants(struct sim *sim, unsigned node, size_t most, uint64_t *out)
{
    const uint64_t first = howmany(node * sim->node_bytes, GIB);
    const uint64_t end = (node + 1) * sim->node_bytes / GIB;
    size_t found = 0;
    for (uint64_t n = 0; first + n < end && found < most; n++) {
        const uint64_t physical = (first + shuffle(sim_draw(sim, node), end - first, n)) * GIB;
        if (!is_free(sim, physical, GIB))
            continue;
        if (out) {
            mark(sim, physical, GIB, true);
            out[found] = physical;
        }
        found++;
    }
    return found;
}

static size_t count_free(struct sim *sim, unsigned node, enum sf_page_size size, size_t enough)
{
    if (size == SF_PAGE_1G)
        return find_giants(sim, node, enough, NULL);
    const uint64_t frames = node_frames(sim) - sim->nodes[node].taken;
    return size == SF_PAGE_4K ? frames * USED_OF_BLOCK : frames;
}

static void take_small(struct sim *sim, unsigned node, struct sim_pages *pages)
{
    for (size_t i = 0; i < pages->block_count; i++)
        pages->blocks[i] = take_frame(sim, node);
    const uint64_t key = sim_draw(sim, pages->blocks[0]);
    for (size_t i = 0; i < pages->public.count; i++) {
        const uint64_t n = shuffle(key, pages->block_count * BLOCK_PAGES, i);
        pages->told[i] = pages->blocks[n / BLOCK_PAGES] + n % BLOCK_PAGES * SF_SMALL_BYTES;
    }
}

static void take(struct sim *sim, unsigned node, struct sim_pages *pages)
{
    const struct sf_pages *public = &pages->public;
    if (public->size == SF_PAGE_4K)
        take_small(sim, node, pages);
    else if (public->size == SF_PAGE_1G)
        find_giants(sim, node, public->count, pages->told);
    else
        for (size_t i = 0; i < public->count; i++)
            pages->told[i] = take_frame(sim, node);

    const size_t words = public->page_bytes / SF_LINE_BYTES / 64;
    for (size_t i = 0; i < public->count; i++)
        pages->slots[i] =
            (struct sim_slot){ pages->told[i], (uint64_t *)pages->bitmap + i * words };
}

static void free_pages(struct sim_pages *pages)
{
    if (pages->bitmap != MAP_FAILED)
        munmap(pages->bitmap, pages->bitmap_bytes);
    free(pages->blocks);
    free(pages->told);
    free(pages->slots);
    free(pages);
}

static struct sim_pages *new_pages(enum sf_page_size size, size_t count, int node)
{
    struct sim_pages *pages = malloc(sizeof *pages);
    if (!pages)
        return NULL;
    *pages = (struct sim_pages){
        .public = { size, sf_page_bytes(size), count, node, .fd = -1 },
        .slots = calloc(count, sizeof *pages->slots),
        .told = calloc(count, sizeof *pages->told),
        .block_count = size == SF_PAGE_4K ? howmany(count, USED_OF_BLOCK) : 0,
        .bitmap_bytes = count * (sf_page_bytes(size) / SF_LINE_BYTES / 8),
    };
    pages->blocks = calloc(pages->block_count + 1, sizeof *pages->blocks);
    /* Only the parts that describe touched pages ever take real memory. */
    pages->bitmap = mmap(NULL, pages->bitmap_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages->slots && pages->told && pages->blocks && pages->bitmap != MAP_FAILED) {
        madvise(pages->bitmap, pages->bitmap_bytes, MADV_NOHUGEPAGE);
        return pages;
    }
    free_pages(pages);
    return NULL;
}

enum sf_status sf_sim_get_pages(void *self, const struct sf_page_request *request,
                                struct sf_pages **out, struct sf_error *err)
{
    SIM_ENTER(self);
    const int node =
        request->node >= 0 ? request->node : sim->topology->cpus[sf_sim_current_cpu(sim)].node;
    if (request->count == 0)
        return sf_fail(err, SF_INVALID, "no pages were asked for");
    if (!sf_topology_node(sim->topology, node))
        return sf_fail(err, SF_UNAVAILABLE, "NUMA node %d does not exist", node);
    if (request->need_physical)
        SF_TRY(sf_sim_check(sim, SF_NEED_FRAME_NUMBERS, err));

    size_t available = count_free(sim, node, request->size, request->count);
    if (available > MOST_PAGES)
        available = MOST_PAGES;
    const size_t count = MIN(available, request->count);
    const size_t needed = request->at_least && request->at_least < request->count
                              ? request->at_least
                              : request->count;
    if (count < needed || count == 0)
        return sf_fail(
            err, SF_UNAVAILABLE,
            "%zu %s pages are needed, but node %d of the simulated machine has %zu free; "
            "ask for fewer, or give it more with mem=",
            needed, sf_page_size_name(request->size), node, available);

    struct sim_pages *pages = new_pages(request->size, count, request->node);
    if (!pages)
        return sf_fail_memory(err);
    take(sim, node, pages);
    pages->public.physical = sim->spec.root ? pages->told : NULL;
    *out = &pages->public;
    return SF_OK;
}

void sf_sim_use_page(struct sim *sim, const struct sf_pages *pages, size_t slot)
{
    if (sim_age_ns(sim) < sim->spec.faults.move_page_ns)
        return;
    sim->spec.faults.move_page_ns = SIM_NEVER;
    uint64_t *physical = &sim_slots(pages)[slot].physical, target = NONE;
    const unsigned node = *physical / sim->node_bytes;
    if (pages->size == SF_PAGE_4K) {
        *physical ^= SF_SMALL_BYTES;
        return;
    }
    if (pages->size == SF_PAGE_1G)
        find_giants(sim, node, 1, &target);
    else
        target = take_frame(sim, node);
    if (target != NONE) {
        mark(sim, *physical, pages->page_bytes, false);
        *physical = target;
    }
}

enum sf_status sf_sim_check_pages(void *self, const struct sf_pages *pages, size_t first,
                                  size_t count, struct sf_error *err)
{
    SIM_ENTER(self);
    if (first > pages->count || count > pages->count - first)
        return sf_fail(err, SF_INVALID, "there are only %zu pages to check", pages->count);
    for (size_t i = first; pages->physical && i < first + count; i++)
        if (pages->physical[i] != sim_slots(pages)[i].physical)
            return sf_fail(err, SF_DISTURBED, "the page at 0x%" PRIx64 " has moved to 0x%" PRIx64,
                           pages->physical[i], sim_slots(pages)[i].physical);
    return SF_OK;
}

enum sf_status sf_sim_swap_pages(void *self, struct sf_pages *pages, size_t a, size_t b,
                                 struct sf_error *err)
{
    SIM_ENTER(self);
    if (a >= pages->count || b >= pages->count)
        return sf_fail(err, SF_INVALID, "there are only %zu pages to swap", pages->count);
    struct sim_pages *whole = (struct sim_pages *)pages;
    const struct sim_slot slot = whole->slots[a];
    const uint64_t told = whole->told[a];
    whole->slots[a] = whole->slots[b];
    whole->told[a] = whole->told[b];
    whole->slots[b] = slot;
    whole->told[b] = told;
    return SF_OK;
}

void sf_sim_release_pages(void *self, struct sf_pages *pages, size_t keep)
{
    SIM_ENTER(self);
    struct sim_pages *whole = (struct sim_pages *)pages;
    for (; pages->count > keep; pages->count--)
        if (pages->size != SF_PAGE_4K)
            mark(sim, whole->slots[pages->count - 1].physical, pages->page_bytes, false);
    if (keep > 0)
        return;
    for (size_t i = 0; i < whole->block_count; i++)
        mark(sim, whole->blocks[i], SF_HUGE_BYTES, false);
    free_pages(whole);
}

enum sf_status sf_sim_physical_addresses(void *self, const void *start, size_t count, uint64_t *out,
                                         struct sf_error *err)
{
    (void)self, (void)start, (void)count, (void)out;
    return sf_fail(err, SF_UNAVAILABLE, "this process's memory is not in the simulated machine");
}
