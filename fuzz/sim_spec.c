/* A simulated machine's name. Whatever it accepts must be a machine that can map a line. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "sim/sim.h"

static void use(struct sf_machine *machine)
{
    const struct sf_topology *topology = &machine->is.topology;
    const struct sf_page_request request = { .size = SF_PAGE_2M,
                                             .count = 1,
                                             .node = topology->nodes[topology->node_count - 1].id };
    struct sf_pages *pages = NULL;
    assert(sf_machine_get_pages(machine, &request, &pages, NULL) == SF_OK);
    sf_machine_touch(machine, pages, SF_TOUCH_SERIAL, &(struct sf_touch){ .times = 10 }, 1);
    assert(!pages->physical || sf_sim_slice_of(machine, pages->physical[0]) < 128);
    sf_machine_release_pages(machine, pages, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct sf_machine *machine = calloc(1, sizeof *machine);
    struct sf_error err;
    /* A table is a file on this computer, and has a fuzzer of its own. */
    if (!strcasestr(text, "hash") && sf_sim_open(text, machine, &err) == SF_OK)
        use(machine);
    sf_machine_close(machine);
    free(text);
    return 0;
}
