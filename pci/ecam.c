#include "pci/ecam.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { BUS_SHIFT = 20, MCFG_HEADER_BYTES = 44, MAX_FILE_BYTES = 4 << 20 };

struct window {
    uint64_t base; /* of bus 0, even if the first bus is a later one */
    unsigned segment, first_bus, last_bus;
};

static bool locate(struct window window, struct sf_pci_address at, uint64_t *physical)
{
    if (window.base == 0 || window.base % (1 << BUS_SHIFT) != 0 || window.segment != at.segment ||
        at.bus < window.first_bus || at.bus > window.last_bus)
        return false;
    *physical = window.base + (at.bus << BUS_SHIFT | at.device << 15 | at.function << 12);
    return true;
}

bool sf_ecam_from_mcfg(const uint8_t *table, size_t length, struct sf_pci_address function,
                       uint64_t *physical)
{
    struct {
        uint64_t base;
        uint16_t segment;
        uint8_t first_bus, last_bus, reserved[4];
    } record;

    if (length < MCFG_HEADER_BYTES || memcmp(table, "MCFG", 4) != 0)
        return false;
    for (size_t at = MCFG_HEADER_BYTES; at + sizeof record <= length; at += sizeof record) {
        memcpy(&record, table + at, sizeof record);
        struct window window = { le64toh(record.base), le16toh(record.segment), record.first_bus,
                                 record.last_bus };
        if (locate(window, function, physical))
            return true;
    }
    return false;
}

/* "e0000000-e7ffffff : PCI MMCONFIG 0000 [bus 00-7f]". Newer kernels say ECAM, and older ones
 * leave out "bus". Without CAP_SYS_ADMIN the addresses are 0. */
static bool parse_iomem_line(const char *line, struct window *window)
{
    uint64_t start;
    char kind[16];
    int buses = 0;
    if (sscanf(line, "%16" SCNx64 "-%*x : PCI %15s %8x [%n", &start, kind, &window->segment,
               &buses) != 3 ||
        buses == 0 || (strcmp(kind, "MMCONFIG") != 0 && strcmp(kind, "ECAM") != 0))
        return false;
    if (strncmp(line + buses, "bus", 3) == 0)
        buses += 3;
    if (sscanf(line + buses, "%2x-%2x", &window->first_bus, &window->last_bus) != 2)
        return false;

    const uint64_t skipped = (uint64_t)window->first_bus << BUS_SHIFT;
    window->base = start - skipped;
    return start > skipped;
}

bool sf_ecam_from_iomem(const char *text, struct sf_pci_address function, uint64_t *physical)
{
    while (*text) {
        char line[128];
        const size_t length = strcspn(text, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, text);
        text += length + (text[length] != '\0');

        struct window window;
        if (parse_iomem_line(line, &window) && locate(window, function, physical))
            return true;
    }
    return false;
}

static char *read_under(const char *root, const char *name, size_t *length)
{
    char path[PATH_MAX], *data = NULL;
    if (sf_path(path, NULL, "%s%s", root, name) != SF_OK ||
        sf_file_read(path, MAX_FILE_BYTES, &data, length, NULL) != SF_OK)
        return NULL;
    return data;
}

bool sf_ecam_find(const char *root, struct sf_pci_address function, uint64_t *physical)
{
    bool found = false;
    size_t length;

    /* The kernel numbers the tables from 1 if there are several. */
    for (int i = 0; !found; i++) {
        char name[64];
        snprintf(name, sizeof name, "/sys/firmware/acpi/tables/MCFG%.0d", i);
        char *table = read_under(root, name, &length);
        if (!table && i > 0)
            break;
        found = table && sf_ecam_from_mcfg((const uint8_t *)table, length, function, physical);
        free(table);
    }
    if (!found) {
        char *text = read_under(root, "/proc/iomem", &length);
        found = text && sf_ecam_from_iomem(text, function, physical);
        free(text);
    }
    return found;
}
