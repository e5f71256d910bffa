/* A table pair: the base sequence, then '|', then the masks. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/table_pair.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *masks = text;
    char *base = strsep(&masks, "|");
    struct sf_table_pair pair;
    struct sf_error err;
    if (masks && sf_table_pair_parse(base, "base", masks, "masks", &pair, &err) == SF_OK) {
        for (size_t i = 0; i < (size_t)1 << pair.index_bits; i++)
            assert(pair.base[i] < pair.slices);
        sf_table_pair_free(&pair);
    }
    free(text);
    return 0;
}
