/* The one file that knows both kinds of machine. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "host/host.h"
#include "machine/machine.h"
#include "sim/sim.h"

static enum sf_status open_by_name(const struct sf_machine_options *options, const char *spec,
                                   struct sf_machine *machine, struct sf_error *err)
{
    const char *guard_folder = options->guard_folder;
    if (strcasecmp(spec, "host") == 0) {
        SF_TRY(sf_host_open(options->sysroot, machine, err));
        if (!guard_folder && !options->sysroot)
            guard_folder = "/run/sfkit";
    } else if (!sf_after_word(spec, "sim:")) {
        return sf_fail(err, SF_INVALID,
                       "unknown machine '%.80s'; use host, or a simulated Xeon such as sim:skx24",
                       spec);
    } else if (options->sysroot) {
        return sf_fail(err, SF_INVALID, "a sysroot describes a host, not a simulated machine");
    } else {
        SF_TRY(sf_sim_open(spec + 4, machine, err));
    }
    machine->is.spec = spec;
    machine->is.guard_folder = guard_folder;
    return SF_OK;
}

enum sf_status sf_machine_open(const struct sf_machine_options *options, struct sf_machine **out,
                               struct sf_error *err)
{
    const char *spec = options->spec ? options->spec : "host";
    size_t spec_size = strlen(spec) + 1;
    struct sf_machine *machine = calloc(1, sizeof *machine + spec_size);
    if (!machine)
        return sf_fail_memory(err);

    enum sf_status status =
        open_by_name(options, sf_trim(memcpy(machine + 1, spec, spec_size)), machine, err);
    if (status == SF_OK)
        *out = machine;
    else
        sf_machine_close(machine);
    return status;
}

void sf_machine_close(struct sf_machine *machine)
{
    if (!machine)
        return;
    if (machine->ops)
        machine->ops->close(machine->self);
    sf_topology_free(&machine->is.topology);
    free(machine);
}
