#include "mapping/slices.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mapping/atlas.h"
#include "mapping/table.h"
#include "report/json.h"

enum { BATCH_PAGES = 512 };

/* This computer, opened when a pointer is first looked up. */
struct here {
    pthread_mutex_t lock;
    struct sf_machine *machine;
};

struct sf_slices {
    struct sf_lookup_table *table; /* or else the next two */
    struct sf_shelf shelf;
    struct sf_atlas *atlas;
    struct here *here;
};

/* The folders are consulted again for pointers, and the program may have moved by then. */
static void anchor(struct sf_location *location)
{
    char path[PATH_MAX];
    sf_location_enter(location);
    if (realpath(location->path, path))
        memcpy(location->path, path, strlen(path) + 1);
    sf_location_leave(location);
}

/* Takes over the shelf or the table. */
static enum sf_status wrap(struct sf_slices parts, struct sf_slices **out, struct sf_error *err)
{
    struct sf_slices *slices = malloc(sizeof *slices + sizeof *slices->here);
    if (!slices) {
        sf_shelf_free(&parts.shelf);
        sf_lookup_table_free(parts.table);
        return sf_fail_memory(err);
    }
    *slices = parts;
    slices->here = (struct here *)(slices + 1);
    *slices->here = (struct here){ .lock = PTHREAD_MUTEX_INITIALIZER };
    for (size_t i = 0; i < slices->shelf.count; i++)
        anchor(&slices->shelf.stores[i].folder);

    enum sf_status status =
        slices->table ? SF_OK : sf_atlas_load(&slices->shelf, &slices->atlas, err);
    if (status == SF_OK)
        *out = slices;
    else
        sf_slices_close(slices);
    return status;
}

enum sf_status sf_slices_open(const char *dir, const char *machine, struct sf_slices **out,
                              struct sf_error *err)
{
    struct sf_slices parts = { 0 };
    SF_TRY(sf_shelf_of_spec(machine, dir, &parts.shelf, err));
    return wrap(parts, out, err);
}

enum sf_status sf_slices_open_for(const struct sf_platform *platform, const char *dir,
                                  struct sf_slices **out, struct sf_error *err)
{
    struct sf_slices parts = { 0 };
    SF_TRY(sf_shelf_of_platform(platform, dir, &parts.shelf, err));
    return wrap(parts, out, err);
}

enum sf_status sf_slices_open_for_dump(const json_t *header, const char *dir,
                                       struct sf_slices **out, struct sf_error *err)
{
    struct sf_slices parts = { 0 };
    SF_TRY(sf_shelf_of_dump(header, dir, &parts.shelf, err));
    return wrap(parts, out, err);
}

enum sf_status sf_slices_open_table(const char *path, struct sf_slices **out, struct sf_error *err)
{
    struct sf_slices parts = { 0 };
    SF_TRY(sf_lookup_table_read(path, &parts.table, err));
    return wrap(parts, out, err);
}

void sf_slices_close(struct sf_slices *slices)
{
    if (!slices)
        return;
    sf_machine_close(slices->here->machine);
    sf_lookup_table_free(slices->table);
    sf_atlas_free(slices->atlas);
    sf_shelf_free(&slices->shelf);
    free(slices);
}

unsigned sf_slices_count(const struct sf_slices *slices)
{
    unsigned count = slices->table ? slices->table->pair.slices : 0;
    for (size_t i = 0; i < slices->shelf.count; i++)
        if ((unsigned)slices->shelf.stores[i].identity.slices > count)
            count = (unsigned)slices->shelf.stores[i].identity.slices;
    return count;
}

int sf_slices_simulated(const struct sf_slices *slices)
{
    return slices->table ? slices->table->simulated : slices->shelf.stores[0].identity.simulated;
}

json_t *sf_slices_checksums(const struct sf_slices *slices)
{
    if (slices->table)
        return json_null();
    return json_pack("{so so}", "dir", sf_json_text(slices->shelf.root.path), "nodes",
                     sf_atlas_checksums(slices->atlas));
}

void sf_slices_of(const struct sf_slices *slices, const uint64_t *physical, size_t count,
                  uint8_t *out)
{
    if (slices->table)
        sf_lookup_table_slices(slices->table, physical, count, out);
    else
        sf_atlas_slices(slices->atlas, physical, count, out);
}

uint8_t sf_slice_of(const struct sf_slices *slices, uint64_t physical)
{
    uint8_t slice;
    sf_slices_of(slices, &physical, 1, &slice);
    return slice;
}

/* ---- The caller's own memory. ---- */

static enum sf_status check_machine(const struct sf_slices *slices, struct sf_machine *machine,
                                    struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(sf_platform_open(machine, NULL, &platform, err));
    enum sf_status status = SF_OK;
    for (size_t i = 0; i < slices->shelf.count && status == SF_OK; i++)
        if (!sf_store_suits(&slices->shelf.stores[i], platform))
            status = sf_fail(err, SF_MISMATCH, "%s holds the maps of %s machine, not of this one",
                             slices->shelf.stores[i].folder.path,
                             sf_slices_simulated(slices) ? "a simulated" : "another");
    sf_platform_close(platform);
    return status;
}

static enum sf_status open_here(const struct sf_slices *slices, struct sf_error *err)
{
    if (slices->table)
        return sf_fail(err, SF_MISMATCH,
                       "nothing shows that this table fits this machine; check it with "
                       "'sfmap import', and open the store");
    struct sf_machine *machine;
    SF_TRY(sf_machine_open(&(struct sf_machine_options){ 0 }, &machine, err));
    enum sf_status status = check_machine(slices, machine, err);
    if (status == SF_OK)
        slices->here->machine = machine;
    else
        sf_machine_close(machine);
    return status;
}

static enum sf_status translate(const struct sf_slices *slices, uintptr_t first, size_t pages,
                                uint64_t *physical, struct sf_error *err)
{
    struct here *here = slices->here;
    pthread_mutex_lock(&here->lock);
    enum sf_status status = here->machine ? SF_OK : open_here(slices, err);
    pthread_mutex_unlock(&here->lock);
    SF_TRY(status);
    return sf_machine_physical_addresses(
        here->machine, (const void *)(first - first % SF_SMALL_BYTES), pages, physical, err);
}

static enum sf_status known_slice(const struct sf_slices *slices, uint64_t physical, uint8_t *slice,
                                  struct sf_error *err)
{
    *slice = sf_slice_of(slices, physical);
    if (*slice == SF_SLICE_UNKNOWN)
        return sf_fail(err, SF_INCONCLUSIVE,
                       "the maps do not cover physical address 0x%" PRIx64 "; run 'sfmap solve'",
                       physical);
    return SF_OK;
}

enum sf_status sf_slice_of_pointer(const struct sf_slices *slices, const void *pointer,
                                   uint8_t *slice, struct sf_error *err)
{
    uint64_t page;
    *slice = SF_SLICE_UNKNOWN;
    SF_TRY(translate(slices, (uintptr_t)pointer, 1, &page, err));
    return known_slice(slices, page + (uintptr_t)pointer % SF_SMALL_BYTES, slice, err);
}

enum sf_status sf_lines_in_slice(const struct sf_slices *slices, void *buffer, size_t bytes,
                                 unsigned slice, void **lines, size_t capacity, size_t *found,
                                 struct sf_error *err)
{
    *found = 0;
    if (slice >= sf_slices_count(slices))
        return sf_fail(err, SF_INVALID, "there is no slice %u; the machine has %u", slice,
                       sf_slices_count(slices));

    /* Only lines that lie wholly in the buffer count. */
    const uintptr_t end = ((uintptr_t)buffer + bytes) / SF_LINE_BYTES * SF_LINE_BYTES;
    uintptr_t line = ((uintptr_t)buffer + SF_LINE_BYTES - 1) / SF_LINE_BYTES * SF_LINE_BYTES;
    while (line < end) {
        const uintptr_t first = line / SF_SMALL_BYTES,
                        left = (end - 1) / SF_SMALL_BYTES - first + 1;
        const size_t count = MIN(left, BATCH_PAGES);
        uint64_t pages[BATCH_PAGES];
        SF_TRY(translate(slices, line, count, pages, err));

        for (; line < end && line / SF_SMALL_BYTES < first + count; line += SF_LINE_BYTES) {
            uint8_t owner;
            SF_TRY(known_slice(slices, pages[line / SF_SMALL_BYTES - first] + line % SF_SMALL_BYTES,
                               &owner, err));
            if (owner == slice && (*found)++ < capacity)
                lines[*found - 1] = (void *)line;
        }
    }
    return SF_OK;
}
