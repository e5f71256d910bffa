#include "mapping/audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "mapping/fit.h"

struct auditor {
    struct sf_campaign *campaign;
    struct sf_audit *audit;
    struct sf_addresses stored;
    bool *held; /* for each of them */
    bool refuted, confirmed;
};

/* A store that cannot be written is still judged. */
static void condemn(struct auditor *auditor, uint64_t page, const char *cause)
{
    struct sf_error trouble;
    const bool moved = sf_store_set_aside(&auditor->campaign->store, page, &trouble) == SF_OK;
    sf_campaign_note(auditor->campaign, "%s; %s", cause,
                     moved ? "it is set aside" : trouble.message);
    auditor->audit->wrong++;
}

/* `derived` says that the hash gives this very map. */
static enum sf_status check(struct auditor *auditor, struct sf_page page, const uint8_t *map,
                            bool derived, struct sf_error *cause)
{
    const uint64_t address = sf_pages_physical(page.pages, page.offset);
    struct sf_family *family = sf_hash_predict(&auditor->campaign->hash, address, &(uint16_t){ 0 });
    enum sf_status status =
        sf_mapper_check(auditor->campaign->mapper, page, map, SF_RIGOUR_EVERY_LINE, cause);
    auditor->confirmed |= status == SF_OK;
    if (status == SF_OK && derived) {
        family->predictions++;
        sf_span_add_page(&family->tried, address);
    }
    auditor->refuted |= derived ? status == SF_MISMATCH : family && status == SF_OK;
    auditor->audit->undecided += status == SF_INCONCLUSIVE;
    return status;
}

/* `page` is NULL unless we hold it. */
static enum sf_status audit_map(struct auditor *auditor, uint64_t address,
                                const struct sf_page *page, struct sf_error *err)
{
    struct sf_audit *audit = auditor->audit;
    uint8_t map[SF_HUGE_LINES], predicted[SF_HUGE_LINES];
    struct sf_error cause;
    enum sf_status status = sf_store_get(&auditor->campaign->store, address, map, NULL, &cause);
    if (status == SF_UNAVAILABLE)
        return SF_OK; /* another run has just set it aside */
    audit->pages++;

    const bool covered = sf_hash_map(&auditor->campaign->hash, address, predicted);
    const bool derived = status == SF_OK && covered && memcmp(map, predicted, sizeof map) == 0;
    if (status == SF_OK)
        status = page ? check(auditor, *page, map, derived, &cause) : SF_INCONCLUSIVE;

    if (status == SF_OK) {
        audit->measured++;
    } else if (status == SF_INCONCLUSIVE && (derived || !covered)) {
        ++*(derived ? &audit->by_hash : &audit->by_checksum);
    } else if (status == SF_INCONCLUSIVE) {
        sf_error_set(&cause, SF_MISMATCH, "the map of page 0x%" PRIx64 " disagrees with the hash",
                     address);
        condemn(auditor, address, cause.message);
    } else if (status == SF_MISMATCH && derived) {
        if (!audit->wrong++) /* the whole folder goes in the end */
            sf_campaign_note(auditor->campaign, "%s", cause.message);
    } else if (status == SF_MISMATCH) {
        condemn(auditor, address, cause.message);
    } else {
        return sf_fail(err, status, "%s", cause.message);
    }
    return SF_OK;
}

static enum sf_status audit_hash(struct auditor *auditor, uint64_t address, struct sf_page page,
                                 struct sf_error *err)
{
    uint16_t shift;
    const struct sf_family *family = sf_hash_predict(&auditor->campaign->hash, address, &shift);
    if (auditor->refuted || !family || sf_span_has_page(&family->tried, address))
        return SF_OK;

    uint8_t map[SF_HUGE_LINES];
    sf_family_expand(family, shift, map);
    struct sf_error cause;
    enum sf_status status = check(auditor, page, map, true, &cause);
    auditor->audit->hash_pages += status == SF_OK;
    auditor->audit->wrong += status == SF_MISMATCH;
    if (status == SF_MISMATCH)
        sf_campaign_note(auditor->campaign, "the stored hash is wrong: %s", cause.message);
    else if (status != SF_OK && status != SF_INCONCLUSIVE)
        return sf_fail(err, status, "%s", cause.message);
    return SF_OK;
}

/* The pages that we held may have left much of the hash untried. */
static enum sf_status audit_fit(struct auditor *auditor, struct sf_error *err)
{
    if (auditor->refuted || auditor->campaign->hash.refuted)
        return SF_OK;
    struct sf_error cause;
    enum sf_status status = sf_fit_check(auditor->campaign, &cause);
    if (status != SF_MISMATCH)
        return status == SF_OK ? SF_OK : sf_fail(err, status, "%s", cause.message);
    sf_campaign_note(auditor->campaign, "the store does not fit this machine: %s", cause.message);
    auditor->refuted = true;
    auditor->audit->wrong++;
    return SF_OK;
}

static enum sf_status audit_all(struct auditor *auditor, struct sf_error *err)
{
    const struct sf_pool *pool = &auditor->campaign->pool;
    const struct sf_addresses *stored = &auditor->stored;
    for (size_t i = 0; i < pool->count; i++) {
        SF_TRY(sf_interrupt_check(err));
        sf_campaign_progress(auditor->campaign, i, pool->count);
        const struct sf_page page = sf_pool_page(pool, i);
        const uint64_t address = sf_pool_address(pool, i);
        const uint64_t *found = sf_addresses_find(stored, address);
        if (found)
            auditor->held[found - stored->pages] = true;
        SF_TRY(found ? audit_map(auditor, address, &page, err)
                     : audit_hash(auditor, address, page, err));
    }
    for (size_t i = 0; i < stored->count; i++) {
        SF_TRY(sf_interrupt_check(err));
        if (!auditor->held[i])
            SF_TRY(audit_map(auditor, stored->pages[i], NULL, err));
    }
    return audit_fit(auditor, err);
}

enum sf_status sf_audit(struct sf_campaign *campaign, struct sf_audit *audit, struct sf_error *err)
{
    struct auditor auditor = { .campaign = campaign, .audit = audit };
    SF_TRY(sf_store_list(&campaign->store, &auditor.stored, err));
    auditor.held = calloc(auditor.stored.count + 1, sizeof *auditor.held);
    enum sf_status status = auditor.held ? audit_all(&auditor, err) : sf_fail_memory(err);
    free(auditor.held);
    free(auditor.stored.pages);

    struct sf_error trouble;
    audit->hash_wrong |= auditor.refuted || campaign->hash_was_damaged;
    if (auditor.refuted && sf_campaign_disown(campaign, &trouble) != SF_OK)
        sf_campaign_note(campaign, "%s", trouble.message);
    else if (!auditor.refuted && auditor.confirmed && status == SF_OK)
        sf_store_sign(&campaign->store, campaign->host, NULL);
    return status;
}
