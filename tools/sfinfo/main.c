#include "base/caller.h"
#include "tools/sfinfo/commands.h"

/* A capture needs no privilege, so from here on every file is read as the caller. */
static enum sf_status set_sysroot(const struct cli_option *option, const char *text,
                                  struct sf_error *err)
{
    sf_caller_enter();
    return cli_text(option, text, err);
}

const struct cli_option sfinfo_options[] = {
    { .more = cli_common_options },
    { .name = "sysroot",
      .argument = "DIR",
      .help = "describe the machine captured in DIR, not this one",
      .set = set_sysroot,
      .target = &cli.machine.sysroot },
    { 0 },
};

static const struct cli_command commands[] = {
    { .name = "doctor", .main = sfinfo_doctor },
    { .name = "topology", .main = sfinfo_topology },
    { .name = "identity", .main = sfinfo_identity },
    { .name = "capture", .main = sfinfo_capture },
    { .name = "restore", .main = sfinfo_restore },
    { .name = "allowlist", .main = sfinfo_allowlist },
    { .name = "selftest", .main = sfinfo_selftest },
    { .name = "events", .main = sfinfo_events },
    { .name = "layout", .main = sfinfo_layout },
    { 0 },
};

int main(int argc, char **argv)
{
    return cli_main("sfinfo", commands, argc, argv);
}
