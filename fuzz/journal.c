/* A journal. Whatever is accepted must come back the same from our own writer. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "counters/journal.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sf_journal first, second;
    struct sf_error err;
    if (sf_journal_parse((const char *)data, size, &first, &err) != SF_OK)
        return 0;
    char *text = sf_journal_format(&first);
    const enum sf_status status = sf_journal_parse(text, strlen(text), &second, &err);
    assert(status == SF_OK && second.count == first.count);
    char *again = sf_journal_format(&second);
    assert(strcmp(text, again) == 0);
    free(again);
    free(text);
    free(second.saved);
    free(first.saved);
    return 0;
}
