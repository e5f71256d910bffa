/* One page shows that a family's map is right. Its shifts are linear, so they are right for the
 * span of the pages on which they have held, and that has to take in every page that the store
 * rests on.
 */
#include "mapping/fit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"

enum { MORE_PAGES = 64 };

struct fit {
    struct sf_campaign *campaign;
    size_t families;           /* that were stored; new ones follow them in the hash */
    struct sf_addresses loose; /* pages with a map that the stored hash does not give */
    struct sf_span checked;    /* those of them on which the machine agreed */
    bool recognised;           /* the machine has shown a map that the store knows */
    bool settled;              /* and nothing is left to ask */
};

static enum sf_status unlike(uint64_t page, struct sf_error *err)
{
    return sf_fail(err, SF_MISMATCH, "page 0x%" PRIx64 " is not as it was stored", page);
}

/* A host that has never checked the folder may be a near twin of the one that filled it. */
static enum sf_status recognise(struct fit *fit, struct sf_page page, const uint8_t *map,
                                struct sf_error *err)
{
    const struct sf_campaign *campaign = fit->campaign;
    if (!fit->recognised && !sf_store_signed_by(&campaign->store, campaign->host))
        SF_TRY(sf_mapper_check(campaign->mapper, page, map, SF_RIGOUR_EVERY_LINE, err));
    fit->recognised = true;
    return SF_OK;
}

static enum sf_status probe(struct fit *fit, struct sf_page page, struct sf_error *err)
{
    struct sf_hash *hash = &fit->campaign->hash;
    uint8_t map[SF_HUGE_LINES];
    enum sf_origin origin;
    SF_TRY(sf_mapper_probe(fit->campaign->mapper, page, hash, map, &origin, err));
    for (size_t i = 0; i < fit->families && !fit->recognised; i++)
        if (sf_family_match(hash->families[i], map, &(uint16_t){ 0 }))
            SF_TRY(recognise(fit, page, map, err));
    return SF_OK;
}

/* A page of which the store says nothing costs a whole check, so it waits for `explore`. */
static enum sf_status examine(struct fit *fit, struct sf_page page, bool explore,
                              struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    const struct sf_campaign *campaign = fit->campaign;
    const uint64_t address = sf_pages_physical(page.pages, page.offset);
    const struct sf_family *family = sf_hash_predict(&campaign->hash, address, &(uint16_t){ 0 });
    if (family)
        return sf_span_has_page(&family->tried, address) ? SF_OK : probe(fit, page, err);
    if (!sf_addresses_find(&fit->loose, address))
        return explore ? probe(fit, page, err) : SF_OK;

    uint8_t map[SF_HUGE_LINES];
    if (sf_span_has_page(&fit->checked, address) ||
        sf_store_get(&campaign->store, address, map, NULL, NULL) != SF_OK)
        return SF_OK;
    SF_TRY(sf_mapper_check(campaign->mapper, page, map, SF_RIGOUR_STRUCTURE, err));
    sf_span_add_page(&fit->checked, address);
    return recognise(fit, page, map, err);
}

/* A page that a stored family rests on must lie in that family's tried span, and in no other. */
static enum sf_status weigh_evidence(struct fit *fit, const struct sf_family *family, uint64_t page,
                                     struct sf_error *err)
{
    const struct sf_hash *hash = &fit->campaign->hash;
    if (sf_span_has_page(&family->tried, page))
        return SF_OK;
    fit->settled = false;
    for (size_t i = 0; i < hash->family_count; i++)
        if (sf_span_has_page(&hash->families[i]->tried, page))
            return unlike(page, err);
    return SF_OK;
}

/* Strikes off the loose maps that the hash has come to cover, if it agrees with them. */
static enum sf_status weigh_loose_maps(struct fit *fit, struct sf_error *err)
{
    const struct sf_campaign *campaign = fit->campaign;
    size_t kept = 0;
    for (size_t i = 0; i < fit->loose.count; i++) {
        const uint64_t page = fit->loose.pages[i];
        uint8_t stored[SF_HUGE_LINES], predicted[SF_HUGE_LINES];
        if (!sf_hash_map(&campaign->hash, page, predicted)) {
            fit->loose.pages[kept++] = page;
            fit->settled &= sf_span_has_page(&fit->checked, page);
        } else if (sf_store_get(&campaign->store, page, stored, NULL, NULL) == SF_OK) {
            if (memcmp(stored, predicted, sizeof stored) != 0)
                return unlike(page, err);
            fit->recognised = true;
        }
    }
    fit->loose.count = kept;
    return SF_OK;
}

static enum sf_status weigh(struct fit *fit, struct sf_error *err)
{
    const struct sf_hash *hash = &fit->campaign->hash;
    fit->settled = true;
    /* Where no span will ever cover the store, other pages can show only that the map is alike. */
    if (hash->family_count < SF_MAX_FAMILIES) {
        SF_TRY(weigh_loose_maps(fit, err));
        for (size_t i = 0; i < fit->families; i++) {
            const struct sf_family *family = hash->families[i];
            SF_TRY(weigh_evidence(fit, family, family->reference, err));
            for (size_t j = 0; j < family->rank; j++)
                SF_TRY(weigh_evidence(fit, family, family->evidence[j].address, err));
        }
    }
    fit->settled &= fit->recognised;
    return SF_OK;
}

static enum sf_status explore(struct fit *fit, const struct sf_pool *pool, struct sf_error *err)
{
    for (size_t i = 0; i < pool->count && i < MORE_PAGES && !fit->settled; i++) {
        SF_TRY(examine(fit, sf_pool_page(pool, i), true, err));
        SF_TRY(weigh(fit, err));
    }
    return SF_OK;
}

static enum sf_status explore_borrowed_pages(struct fit *fit, struct sf_error *err)
{
    const struct sf_pool *own = &fit->campaign->pool;
    struct sf_pool borrowed = {
        .machine = own->machine, .node = own->node, .size = SF_PAGE_2M, .or_transparent = true
    };
    if (fit->settled || sf_pool_grow(&borrowed, MORE_PAGES, 1, NULL) != SF_OK)
        return SF_OK;
    enum sf_status status = explore(fit, &borrowed, err);
    sf_pool_release(&borrowed);
    return status;
}

static enum sf_status judge(struct fit *fit, struct sf_error *err)
{
    const struct sf_campaign *campaign = fit->campaign;
    size_t kept = 0;
    for (size_t i = 0; i < fit->loose.count; i++)
        if (!sf_hash_predict(&campaign->hash, fit->loose.pages[i], &(uint16_t){ 0 }))
            fit->loose.pages[kept++] = fit->loose.pages[i];
    fit->loose.count = kept;
    if (kept == 0 && (fit->families == 0 || campaign->hash.refuted))
        return SF_OK;
    for (size_t i = 0; i < fit->families; i++)
        fit->recognised |= campaign->hash.families[i]->predictions > 0;

    for (size_t i = 0; i < campaign->pool.count; i++)
        SF_TRY(examine(fit, sf_pool_page(&campaign->pool, i), false, err));
    if (campaign->hash.refuted && !fit->recognised)
        return sf_fail(err, SF_MISMATCH,
                       "its hash is not linear and none of its pages is to be had, so nothing "
                       "can vouch for its maps");
    if (campaign->hash.refuted)
        return SF_OK;

    SF_TRY(weigh(fit, err));
    SF_TRY(explore(fit, &campaign->pool, err));
    SF_TRY(explore_borrowed_pages(fit, err));
    return fit->recognised ? SF_OK
                           : sf_fail(err, SF_MISMATCH, "no page is like any that is stored");
}

enum sf_status sf_fit_check(struct sf_campaign *campaign, struct sf_error *err)
{
    SF_PROBE("check the store's fit");
    if (!campaign->inherited)
        return SF_OK;
    struct fit fit = { .campaign = campaign, .families = campaign->hash.family_count };
    SF_TRY(sf_store_list(&campaign->store, &fit.loose, err));
    enum sf_status status = judge(&fit, err);
    free(fit.loose.pages);
    return status;
}
