/* /proc/zoneinfo. A node's span is whole pages, or empty. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "host/ranges.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    const struct sf_range span = sf_zoneinfo_span(text, 0, 4096);
    assert(span.start < span.end || (span.start | span.end) == 0);
    assert((span.start | span.end) % 4096 == 0);
    free(text);
    return 0;
}
