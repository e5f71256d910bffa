/* One of Intel's perfmon files; its length chooses the generation. */
#include "counters/perfmon.h"

#include <assert.h>

#include "fuzz/target.h"
#include "fuzz/xeons.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sf_platform *xeon = fuzz_xeon(size);
    struct sf_catalog *catalog = NULL;
    struct sf_error err;
    if (sf_catalog_open(xeon, NULL, &catalog, &err) == SF_OK &&
        sf_perfmon_parse(catalog, (const char *)data, size, &err) == SF_OK)
        for (size_t i = 0; i < catalog->count; i++)
            assert(fuzz_within_layout(xeon, &catalog->entries[i].event));
    sf_catalog_close(catalog);
    return 0;
}
