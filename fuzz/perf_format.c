/* A PMU's format/ file, then '|', then terms that use it as the field "f". */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "counters/perf_pmu.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *terms = text;
    const char *format = strsep(&terms, "|");
    struct sf_perf_field field = { .name = "f" };
    const struct sf_perf_pmu pmu = { .name = "pmu", .fields = &field, .field_count = 1 };
    uint64_t config[SF_PERF_CONFIGS] = { 0 };
    struct sf_error err;
    if (sf_perf_field_parse(format, &field, &err) == SF_OK && terms &&
        sf_perf_pmu_set_terms(&pmu, terms, config, &err) == SF_OK && !strcasestr(terms, "config"))
        assert((config[field.config] & ~field.bits) == 0);
    free(text);
    return 0;
}
