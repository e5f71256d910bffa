#include "mapping/campaign.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/interrupt.h"
#include "mapping/coverage.h"
#include "mapping/fit.h"

enum { MAX_REFUSED_IN_A_ROW = 8 };

void sf_campaign_note(const struct sf_campaign *campaign, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (campaign->options.progress)
        sf_progress_clear(campaign->options.progress);
    if (campaign->options.note)
        campaign->options.note(message);
}

void sf_campaign_progress(const struct sf_campaign *campaign, size_t done, size_t total)
{
    if (!campaign->options.progress)
        return;
    campaign->options.progress->total = total;
    sf_progress_update(campaign->options.progress, done);
}

void sf_census_add_lines(struct sf_census *census, const uint8_t map[SF_HUGE_LINES])
{
    for (size_t i = 0; i < SF_HUGE_LINES; i++)
        census->lines[map[i]]++;
}

/* How much a hash says: the pages in its spans, or that no span can be trusted. */
static uint64_t reach(const struct sf_hash *hash)
{
    uint64_t pages = (uint64_t)hash->refuted << SF_ADDRESS_BITS;
    for (size_t i = 0; i < hash->family_count; i++)
        pages += UINT64_C(1) << hash->families[i]->rank;
    return pages;
}

/* ---- Opening and closing. ---- */

static enum sf_status inherit(struct sf_campaign *campaign, struct sf_error *err)
{
    struct sf_error damage;
    enum sf_status status = sf_store_get_hash(&campaign->store, &campaign->hash, &damage);
    if (status == SF_MISMATCH) {
        sf_campaign_note(campaign, "%s", damage.message);
        campaign->hash_was_damaged = true;
        sf_store_set_aside_hash(&campaign->store, NULL); /* no reader would take it anyway */
    } else if (status != SF_OK) {
        return sf_fail(err, status, "%s", damage.message);
    }

    struct sf_addresses maps;
    SF_TRY(sf_store_list(&campaign->store, &maps, err));
    free(maps.pages);
    campaign->saved_reach = reach(&campaign->hash);
    campaign->inherited = campaign->hash.family_count || maps.count;
    return SF_OK;
}

enum sf_status sf_campaign_open(struct sf_campaign *campaign, struct sf_platform *platform,
                                int node, const struct sf_campaign_options *options, size_t pages,
                                size_t at_least, const struct sf_store *existing,
                                struct sf_error *err)
{
    const struct sf_description *is = &platform->machine->is;
    *campaign = (struct sf_campaign){
        .options = *options,
        .host = is->settings.host,
        .pool = { .machine = platform->machine,
                  .node = node,
                  .size = options->page_size,
                  .or_transparent = options->or_transparent },
    };
    SF_TRY(sf_platform_need(platform, SF_UNIT_CHA, err));
    struct sf_identity identity;
    const struct sf_node *found = sf_topology_node(&is->topology, node);
    if (!found || !sf_identity_of_node(platform, found, &identity))
        return sf_fail(err, SF_UNAVAILABLE, "NUMA node %d does not exist or has no CPU", node);

    SF_TRY(sf_location_to_write(options->dir, &campaign->root, err));
    SF_TRY(sf_pool_grow(&campaign->pool, pages, at_least, err));
    SF_TRY(sf_mapper_open(platform, node, options->exhaustive, &campaign->mapper, err));
    if (existing)
        campaign->store = *existing;
    else
        SF_TRY(sf_store_create(&campaign->root, &identity, campaign->host, &campaign->store, err));
    return inherit(campaign, err);
}

enum sf_status sf_campaign_close(struct sf_campaign *campaign, enum sf_status status,
                                 struct sf_error *err)
{
    if (campaign->options.progress)
        sf_progress_clear(campaign->options.progress);
    struct sf_error closing;
    enum sf_status closed = sf_mapper_close(campaign->mapper, &closing);
    campaign->mapper = NULL;
    sf_pool_release(&campaign->pool);
    sf_hash_free(&campaign->hash);

    if (closed != SF_OK && status == SF_OK)
        return sf_fail(err, closed, "%s", closing.message);
    if (closed != SF_OK)
        sf_campaign_note(campaign, "%s", closing.message);
    return status;
}

/* ---- One page. Each step gives SF_MISMATCH if the folder as a whole has proved wrong. ---- */

/* Another run may have got further meanwhile. */
static enum sf_status save_hash(struct sf_campaign *campaign, struct sf_error *err)
{
    if (reach(&campaign->hash) == campaign->saved_reach)
        return SF_OK;
    campaign->saved_reach = reach(&campaign->hash);
    struct sf_hash stored;
    sf_store_get_hash(&campaign->store, &stored, NULL);
    const bool news = reach(&campaign->hash) >= reach(&stored);
    sf_hash_free(&stored);
    return news ? sf_store_put_hash(&campaign->store, &campaign->hash, err) : SF_OK;
}

static enum sf_status measure(struct sf_campaign *campaign, struct sf_page page, uint8_t *map,
                              enum sf_origin *origin, struct sf_error *err)
{
    SF_TRY(sf_mapper_map(campaign->mapper, page, &campaign->hash, map, origin, err));
    /* A hash of many families is megabytes long, and each page adds little to it. */
    return reach(&campaign->hash) > campaign->saved_reach * 5 / 4 ? save_hash(campaign, err)
                                                                  : SF_OK;
}

/* A run beside this one may have stored the page, and lose the race to store its hash. */
static enum sf_status extend_hash_to(struct sf_campaign *campaign, struct sf_page page,
                                     struct sf_error *err)
{
    struct sf_hash *hash = &campaign->hash;
    if (hash->refuted || hash->family_count == SF_MAX_FAMILIES ||
        sf_hash_predict(hash, sf_pages_physical(page.pages, page.offset), &(uint16_t){ 0 }))
        return SF_OK;
    uint8_t map[SF_HUGE_LINES];
    return sf_mapper_probe(campaign->mapper, page, hash, map, &(enum sf_origin){ 0 }, err);
}

/* SF_OK with *reused false if the page has to be measured. */
static enum sf_status reuse(struct sf_campaign *campaign, struct sf_page page, uint8_t *map,
                            bool *reused, struct sf_error *err)
{
    const uint64_t address = sf_pages_physical(page.pages, page.offset);
    uint8_t predicted[SF_HUGE_LINES];
    struct sf_error damage;
    enum sf_status status = sf_store_get(&campaign->store, address, map, NULL, &damage);
    if (status == SF_UNAVAILABLE)
        return SF_OK;

    if (status == SF_OK)
        SF_TRY(extend_hash_to(campaign, page, err));
    if (status == SF_OK && sf_hash_map(&campaign->hash, address, predicted) &&
        memcmp(map, predicted, SF_HUGE_LINES) != 0) {
        /* Either of the two could be the wrong one. */
        SF_TRY(sf_mapper_check(campaign->mapper, page, predicted, SF_RIGOUR_EVERY_LINE, err));
        status = sf_fail(&damage, SF_MISMATCH,
                         "the map of page 0x%" PRIx64 " disagrees with the hash", address);
    }
    *reused = status == SF_OK;
    if (status != SF_MISMATCH)
        return *reused ? SF_OK : sf_fail(err, status, "%s", damage.message);
    sf_campaign_note(campaign, "%s; setting it aside and measuring again", damage.message);
    return sf_store_set_aside(&campaign->store, address, err);
}

static enum sf_status map_page(struct sf_campaign *campaign, struct sf_page page, bool keep,
                               struct sf_error *err)
{
    uint8_t map[SF_HUGE_LINES];
    bool reused = false;
    if (keep)
        SF_TRY(reuse(campaign, page, map, &reused, err));
    if (reused) {
        campaign->census.reused++;
    } else {
        enum sf_origin origin;
        SF_TRY(measure(campaign, page, map, &origin, err));
        if (keep)
            SF_TRY(sf_store_put(&campaign->store, sf_pages_physical(page.pages, page.offset), map,
                                origin, err));
        campaign->census.by_origin[origin]++;
    }
    sf_census_add_lines(&campaign->census, map);
    return SF_OK;
}

/* A page that the mapper cannot tell is left out, and the run goes on. */
static enum sf_status visit(struct sf_campaign *campaign, size_t index, bool keep,
                            struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    struct sf_error cause;
    enum sf_status status = map_page(campaign, sf_pool_page(&campaign->pool, index), keep, &cause);
    if (status != SF_INCONCLUSIVE) {
        campaign->refused_in_a_row = 0;
        return status == SF_OK ? SF_OK : sf_fail(err, status, "%s", cause.message);
    }
    campaign->census.refused++;
    sf_campaign_note(campaign, "leaving out page 0x%" PRIx64 ": %s",
                     sf_pool_address(&campaign->pool, index), cause.message);
    if (++campaign->refused_in_a_row < MAX_REFUSED_IN_A_ROW)
        return SF_OK;
    return sf_fail(err, status,
                   "%d pages in a row could not be told; try again when the machine is quieter",
                   MAX_REFUSED_IN_A_ROW);
}

/* ---- Whole runs. ---- */

enum sf_status sf_campaign_disown(struct sf_campaign *campaign, struct sf_error *err)
{
    sf_hash_free(&campaign->hash);
    campaign->inherited = false;
    campaign->saved_reach = 0;
    if (!sf_store_is_foreign(&campaign->store, campaign->host)) {
        SF_TRY(sf_store_set_aside_all(&campaign->store, err));
        sf_campaign_note(campaign, "everything in %s is set aside", campaign->store.folder.path);
        return SF_OK;
    }

    sf_campaign_note(campaign, "other hosts use %s, so it is left alone and this host gets its own",
                     campaign->store.folder.path);
    struct sf_identity own = campaign->store.identity;
    snprintf(own.host, sizeof own.host, "%s", campaign->host);
    return sf_store_create(&campaign->root, &own, campaign->host, &campaign->store, err);
}

typedef enum sf_status job(struct sf_campaign *campaign, size_t pages, struct sf_error *err);

static enum sf_status attempt(struct sf_campaign *campaign, job *run, size_t pages,
                              struct sf_error *err)
{
    SF_TRY(sf_fit_check(campaign, err));
    SF_TRY(run(campaign, pages, err));
    return save_hash(campaign, err);
}

/* A mismatch is first blamed on what was inherited, then on pages that are nearly alike if the
 * mapper has just met some, and last on the hash not being linear. */
static enum sf_status persevere(struct sf_campaign *campaign, job *run, size_t pages,
                                struct sf_error *err)
{
    struct sf_error cause;
    enum sf_status status;
    bool wary = false;
    while ((status = attempt(campaign, run, pages, &cause)) == SF_MISMATCH) {
        const bool refuted = campaign->hash.refuted, was_wary = wary;
        wary = sf_mapper_facts(campaign->mapper).wary;
        const bool refutes = !campaign->inherited && wary == was_wary;
        sf_campaign_note(campaign, "%s: %s",
                         refutes               ? "the hash is refuted"
                         : campaign->inherited ? "the store does not fit this machine"
                                               : "starting again with more care",
                         cause.message);
        SF_TRY(sf_campaign_disown(campaign, err));
        if (refutes && refuted)
            return sf_fail(err, SF_MISMATCH, "this machine's measurements contradict each other");
        campaign->census = (struct sf_census){ 0 };
        campaign->hash.refuted = refutes;
        if (refutes)
            SF_TRY(save_hash(campaign, err));
    }
    if (status != SF_OK)
        return sf_fail(err, status, "%s", cause.message);
    return sf_store_sign(&campaign->store, campaign->host, err);
}

static enum sf_status build(struct sf_campaign *campaign, size_t count, struct sf_error *err)
{
    count = MIN(count, campaign->pool.count);
    sf_mapper_expect(campaign->mapper, count);
    for (size_t i = 0; i < count; i++) {
        sf_campaign_progress(campaign, i, count);
        SF_TRY(visit(campaign, i, true, err));
    }
    return SF_OK;
}

static bool is_solved(const struct sf_campaign *campaign)
{
    const struct sf_coverage coverage = sf_coverage_of(&campaign->hash, &campaign->store.identity);
    return coverage.proven == coverage.pages;
}

/* The kernel cannot be asked for an address. But while we hold the pages that it gave, it has to
 * find others, and so reaches the bits that are missing. */
static enum sf_status solve(struct sf_campaign *campaign, size_t limit, struct sf_error *err)
{
    struct sf_pool *pool = &campaign->pool;
    sf_mapper_expect(campaign->mapper, pool->count);
    for (size_t i = 0; i < limit; i++) {
        if (campaign->hash.refuted || campaign->hash.family_count == SF_MAX_FAMILIES)
            return sf_fail(
                err, SF_INCONCLUSIVE,
                "node %d's hash is not linear in the address or has %d families of pages, "
                "so it cannot be solved; 'sfmap build' still maps its pages one by one",
                pool->node, SF_MAX_FAMILIES);
        if (i == pool->count &&
            (is_solved(campaign) || sf_pool_grow(pool, MIN(i, limit - i), 1, NULL) != SF_OK))
            break;
        sf_campaign_progress(campaign, i, pool->count);
        SF_TRY(visit(campaign, i, false, err));
    }
    return SF_OK;
}

enum sf_status sf_campaign_build(struct sf_campaign *campaign, size_t count, struct sf_error *err)
{
    return persevere(campaign, build, count, err);
}

enum sf_status sf_campaign_solve(struct sf_campaign *campaign, size_t limit, struct sf_error *err)
{
    return persevere(campaign, solve, limit, err);
}
