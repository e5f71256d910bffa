/* The dump reader, and the verdict on whatever it accepts. */
#include <assert.h>

#include "fuzz/target.h"
#include "snoop/verdict.h"

/* The model will visit every page that the array claims. */
static void check_pages(const struct sf_array *array)
{
    uint64_t bytes = 0;
    for (size_t page = 0; array->pages && page < sf_array_page_count(array); page++) {
        struct sf_range part = sf_array_part(array, page);
        bytes += part.end - part.start;
    }
    assert(!array->pages || bytes == array->bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "r");
    if (!file)
        return 0;
    struct sf_recording recording;
    struct sf_verdict verdict;
    struct sf_error err;
    if (sf_recording_read(file, "input", &recording, &err) == SF_OK &&
        sf_verdict_reach(&recording, &verdict, &err) == SF_OK) {
        assert(verdict.by_filter + verdict.by_other <= verdict.slow);
        assert(verdict.slow < verdict.compared || verdict.compared == 0);
        for (size_t i = 0; i < recording.run_count; i++)
            check_pages(&recording.runs[i].array);
    }
    sf_recording_free(&recording);
    fclose(file);
    return 0;
}
