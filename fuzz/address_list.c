/* However an address list is cut into pieces, it reads the same. */
#include <stdlib.h>

#include "fuzz/target.h"
#include "mapping/address_list.h"

static uint64_t digest(const uint8_t *data, size_t size, size_t piece)
{
    struct sf_address_reader reader = { 0 };
    struct sf_error err;
    uint64_t sum = 0;
    enum sf_status status = SF_OK;
    for (size_t done = 0, length = 1; length && status == SF_OK; done += length) {
        length = size - done < piece ? size - done : piece;
        uint64_t *addresses = calloc(length / 2 + 1, sizeof *addresses);
        if (!addresses)
            abort();
        size_t count;
        status = sf_address_reader_feed(&reader, (const char *)data + done, length, addresses,
                                        &count, &err);
        for (size_t i = 0; i < count; i++)
            sum = sum * 31 + addresses[i] + 1;
        free(addresses);
    }
    return (sum * 31 + reader.line) * 31 + status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (digest(data, size, SIZE_MAX) != digest(data, size, 1 + size % 7))
        abort();
    return 0;
}
