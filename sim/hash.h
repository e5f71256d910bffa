/* Which slice an address belongs to. Every hash here is a table indexed by parities of the address.
 * This is the truth that the mapper is judged by, so it shares no logic with it. */
#pragma once

#include "base/error.h"

struct sim_hash {
    uint8_t *slices;
    /* The index is linear, so it is the XOR of what each byte of the line number contributes. */
    uint32_t shares[5][256];
};

/* A published Skylake hash if there is one for this many slices, else one of the same family. */
enum sf_status sf_sim_hash_make(struct sim_hash *hash, unsigned slices, struct sf_error *err);
enum sf_status sf_sim_hash_read(struct sim_hash *hash, const char *path, unsigned slices,
                                struct sf_error *err);

static inline unsigned sim_hash_slice(const struct sim_hash *hash, uint64_t physical)
{
    const uint64_t line = physical / SF_LINE_BYTES;
    return hash->slices[hash->shares[0][line & 255] ^ hash->shares[1][line >> 8 & 255] ^
                        hash->shares[2][line >> 16 & 255] ^ hash->shares[3][line >> 24 & 255] ^
                        hash->shares[4][line >> 32 & 255]];
}
