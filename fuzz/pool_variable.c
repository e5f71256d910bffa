/* SFKIT_POOL, as the shim finds it in a program's environment. strtoull() must agree with it. */
#include <assert.h>
#include <stdlib.h>

#include "fuzz/target.h"
#include "shim/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct sf_shared_file file;
    if (sf_ledger_parse(text, &file)) {
        char *next = strchr(text, '=');
        const uint64_t fields[] = { 1, file.fd, file.device, file.inode };
        for (size_t i = 0; i < 4; i++)
            assert(strtoull(next + 1, &next, 10) == fields[i]);
        assert(*next == '\0' && file.fd <= INT_MAX);
    }
    free(text);
    return 0;
}
