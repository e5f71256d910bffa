/* Numbers, sizes, times and CPU lists. A CPU list must also survive being written out and read. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "fuzz/target.h"

static void round_trip(const struct sf_cpu_list *list)
{
    size_t size = 8 * list->count + 8;
    char *text = malloc(size);
    struct sf_cpu_list again = { 0 };
    sf_parse_cpu_list(sf_format_cpu_list(text, size, list->ids, list->count), &again, NULL);
    assert(again.count == list->count);
    assert(memcmp(again.ids, list->ids, list->count * sizeof *list->ids) == 0);
    free(again.ids);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct sf_error err;
    uint64_t value;
    sf_parse_number(text, UINT64_MAX, &value, &err);
    sf_parse_hex(text, &value, &err);
    sf_parse_size(text, &value, &err);
    sf_parse_duration(text, &value, &err);
    struct sf_cpu_list list;
    if (sf_parse_cpu_list(sf_trim(text), &list, &err) == SF_OK) {
        round_trip(&list);
        free(list.ids);
    }
    free(text);
    return 0;
}
