/* A list of events; its length chooses the generation. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "counters/spelling.h"
#include "fuzz/target.h"
#include "fuzz/xeons.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sf_platform *xeon = fuzz_xeon(size);
    char *text = strndup((const char *)data, size);
    struct sf_catalog *catalog = NULL;
    struct sf_event_set set = { 0 };
    struct sf_error err;
    if (text[0] != '@' && sf_catalog_open(xeon, NULL, &catalog, &err) == SF_OK)
        sf_events_parse(catalog, text, &set, &err);
    for (size_t i = 0; i < set.count; i++) {
        const struct sf_event *event = &set.events[i];
        assert(sf_name_printable(event->name) && (event->user || event->kernel));
        assert(fuzz_within_layout(xeon, event));
    }
    sf_event_set_free(&set);
    sf_catalog_close(catalog);
    free(text);
    return 0;
}
