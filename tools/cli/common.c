/* The options that the tools have in common. */
#include <string.h>

#include "base/parse.h"
#include "base/table_pair.h"
#include "tools/cli/tool.h"

static enum sf_status set_access(const struct cli_option *option, const char *text,
                                 struct sf_error *err)
{
    const char *names[SF_ACCESS_PERF + 1];
    size_t index;
    for (size_t i = 0; i < SF_COUNT(names); i++)
        names[i] = sf_access_name((enum sf_access)i);
    SF_TRY(sf_parse_choice(text, "access path", names, SF_COUNT(names), &index, err));
    *(enum sf_access *)option->target = (enum sf_access)index;
    return SF_OK;
}

static enum sf_status set_slices(const struct cli_option *option, const char *text,
                                 struct sf_error *err)
{
    uint64_t slices;
    SF_TRY(cli_number(&(struct cli_option){ .target = &slices, .min = 1, .max = SF_MAX_SLICES },
                      text, err));
    *(unsigned *)option->target = (unsigned)slices;
    return SF_OK;
}

static enum sf_status add_tag(const struct cli_option *option, const char *text,
                              struct sf_error *err)
{
    json_t **tags = option->target;
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return sf_fail(err, SF_INVALID, "'%.80s' is not KEY=VALUE", text);
    if (!*tags)
        *tags = json_object();
    if (json_object_setn_new(*tags, text, (size_t)(equals - text), json_string(equals + 1)) != 0)
        return sf_fail(err, SF_INVALID, "'%.80s' is not UTF-8", text);
    return SF_OK;
}

const struct cli_option cli_common_options[] = {
    { .name = "machine",
      .argument = "SPEC",
      .set = cli_text,
      .target = &cli.machine.spec,
      .help = "host (the default), or a simulated Xeon such as sim:skx24" },
    { .name = "json", .set = cli_flag, .target = &cli.json, .help = "print the results as JSON" },
    { 0 },
};

const struct cli_option cli_access_options[] = {
    { .name = "access",
      .argument = "PATH",
      .set = set_access,
      .target = &cli.platform.access,
      .help = "auto (the default), direct, msr-safe or perf" },
    { .name = "wait",
      .set = cli_flag,
      .target = &cli.platform.wait,
      .help = "queue for counters that another sfkit run holds" },
    { .name = "force",
      .set = cli_flag,
      .target = &cli.platform.force,
      .help = "take counters that another program holds, and give them back afterwards" },
    { .name = "slices",
      .argument = "N",
      .set = set_slices,
      .target = &cli.platform.slices,
      .help = "override the number of slices that the hardware reports" },
    { .name = "guard-dir",
      .argument = "DIR",
      .set = cli_text,
      .target = &cli.machine.guard_folder,
      .help = "the site's folder for locks and the journal (/run/sfkit)" },
    { 0 },
};

const struct cli_option cli_dump_options[] = {
    { .name = "output",
      .letter = 'o',
      .argument = "DUMP",
      .set = cli_text,
      .target = &cli.dump.path,
      .help = "write the raw counts there; %h is the host and %j the job" },
    { .name = "overwrite",
      .set = cli_flag,
      .target = &cli.dump.overwrite,
      .help = "replace DUMP even if it has data" },
    { .name = "tag",
      .argument = "KEY=VALUE",
      .set = add_tag,
      .target = &cli.dump.tags,
      .help = "record this in the dump; may be repeated" },
    { 0 },
};

const struct cli_option cli_perfmon_options[] = {
    { .name = "perfmon",
      .argument = "PATH",
      .set = cli_text,
      .target = &cli.perfmon,
      .help = "also take event names from Intel's perfmon JSON, a file or a folder" },
    { 0 },
};

const struct cli_option cli_profile_options[] = {
    { .name = "profile",
      .set = cli_flag,
      .target = &cli.profile,
      .help = "print where this tool's own time went" },
    { 0 },
};
