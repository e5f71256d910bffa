#include "mapping/coverage.h"

#include <sys/param.h>

uint64_t sf_next_page(const struct sf_identity *identity, uint64_t address)
{
    for (size_t i = 0; i < identity->range_count; i++) {
        const struct sf_range *range = &identity->ranges[i];
        uint64_t page = MAX(address, range->start);
        page = (page + SF_HUGE_BYTES - 1) / SF_HUGE_BYTES * SF_HUGE_BYTES;
        if (page + SF_HUGE_BYTES <= range->end)
            return page;
    }
    return UINT64_MAX;
}

unsigned sf_highest_bit(const struct sf_identity *identity)
{
    const uint64_t end =
        identity->range_count ? identity->ranges[identity->range_count - 1].end : 0;
    return end > 1 ? 63 - (unsigned)__builtin_clzll(end - 1) : 0;
}

struct sf_coverage sf_coverage_of(const struct sf_hash *hash, const struct sf_identity *identity)
{
    const uint64_t first = sf_next_page(identity, 0);
    const struct sf_family *family = hash->refuted ? NULL : hash->families[0];
    const uint64_t origin = family ? family->reference : first;
    struct sf_span known = { 0 };
    if (family)
        sf_span_add_family(&known, family);

    struct sf_coverage coverage = { .first_unproven = UINT64_MAX };
    for (uint64_t page = first; page != UINT64_MAX; page = sf_next_page(identity, page + 1)) {
        coverage.pages++;
        if (sf_hash_predict(hash, page, &(uint16_t){ 0 })) {
            coverage.proven++;
            continue;
        }
        if (page < coverage.first_unproven)
            coverage.first_unproven = page;
        coverage.unknown_bits |= sf_span_add(&known, page ^ origin, 0);
    }
    return coverage;
}
