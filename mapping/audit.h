/* Checks a folder of the store against the machine, and sets aside what is wrong. */
#pragma once

#include "mapping/campaign.h"

/* Each stored map is counted in one of the first four. */
struct sf_audit {
    size_t measured;    /* held, and the machine agrees */
    size_t by_hash;     /* agrees with its checksum and the hash */
    size_t by_checksum; /* lies outside the hash */
    size_t wrong;       /* these include pages without a map on which the hash was wrong */
    size_t pages;       /* with a map */
    size_t hash_pages;  /* without one, on which the hash was tried */
    size_t undecided;   /* held, but the machine was too noisy to tell */
    bool hash_wrong;    /* damaged, or refuted by the machine */
};

/* Adds to `audit`. Finding something wrong is not a failure of the call. */
enum sf_status sf_audit(struct sf_campaign *campaign, struct sf_audit *audit, struct sf_error *err);
