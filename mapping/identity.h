/* Which machine, and which of its NUMA nodes, a map belongs to. */
#pragma once

#include <jansson.h>

#include "counters/platform.h"

enum { SF_MAX_RANGES = 256 };

struct sf_identity {
    bool simulated;
    char processor[128]; /* "GenuineIntel-6-55-4" */
    int socket, node;
    int slices;         /* 0 if unknown */
    uint64_t tile_mask; /* likewise */
    int clusters;       /* of its socket: above 1 under sub-NUMA clustering */
    int nodes;          /* of the whole machine */
    struct sf_range ranges[SF_MAX_RANGES];
    size_t range_count; /* 0 if unknown */
    char host[256];     /* "" unless this host proved to differ from others of its identity */
};

/* False for memory with no socket of its own. */
bool sf_identity_of_node(const struct sf_platform *platform, const struct sf_node *node,
                         struct sf_identity *out);
/* The same for the `index`-th node in a dump's header. */
bool sf_identity_of_dump(const json_t *header, size_t index, struct sf_identity *out);

json_t *sf_identity_to_json(const struct sf_identity *identity);
bool sf_identity_from_json(json_t *json, struct sf_identity *out);

bool sf_identity_equal(const struct sf_identity *a, const struct sf_identity *b);
/* Could they be two nodes of one machine? */
bool sf_identity_siblings(const struct sf_identity *a, const struct sf_identity *b);
/* Is the whole 2 MiB page known to lie in the node's memory? */
bool sf_identity_owns(const struct sf_identity *identity, uint64_t page);
