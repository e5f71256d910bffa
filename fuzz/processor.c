/* The four files that name a processor, separated by form feeds. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "host/processor.h"

static const char *next_file(char **rest)
{
    return *rest ? strsep(rest, "\f") : "";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text;
    struct sf_processor_files files;
    files.cpuinfo = next_file(&rest);
    files.modalias = next_file(&rest);
    files.sysinfo = next_file(&rest);
    files.service_levels = next_file(&rest);

    struct sf_processor processor;
    sf_processor_parse(&files, NULL, &processor);
    assert(memchr(processor.identity, '\0', sizeof processor.identity));
    assert(!strchr(processor.identity, '\n'));
    free(text);
    return 0;
}
