#include "mapping/map_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/parse.h"

bool sf_map_name_parse(const char *name, uint64_t *page)
{
    char address[24];
    size_t length = strlen(name), frame = strlen("PADDR_.map");
    if (length <= frame || length - frame >= sizeof address ||
        strncasecmp(name, "PADDR_", strlen("PADDR_")) != 0 ||
        strcasecmp(name + length - strlen(".map"), ".map") != 0)
        return false;
    snprintf(address, sizeof address, "%.*s", (int)(length - frame), name + strlen("PADDR_"));
    return sf_parse_hex(address, page, NULL) == SF_OK;
}

enum sf_status sf_map_read(const char *path, int slices, uint8_t map[SF_HUGE_LINES],
                           struct sf_error *err)
{
    char *data = NULL;
    size_t length = 0;
    enum sf_status status = sf_file_read(path, SF_HUGE_LINES, &data, &length, err);
    if (status != SF_OK && status != SF_INVALID)
        return status;
    if (length == SF_HUGE_LINES)
        memcpy(map, data, length);
    free(data);
    if (length != SF_HUGE_LINES)
        return sf_fail(err, SF_MISMATCH, "%s is not %d bytes long", path, SF_HUGE_LINES);

    uint8_t highest = 0;
    for (size_t i = 0; i < SF_HUGE_LINES; i++)
        highest = MAX(map[i], highest);
    if (highest >= slices)
        return sf_fail(err, SF_MISMATCH, "%s names slice %u, but there are at most %d slices", path,
                       highest, slices);
    return SF_OK;
}
