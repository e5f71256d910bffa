#include "tools/sfinfo/commands.h"

const struct cli_option sfinfo_options[] = {
    { .more = cli_common_options },
    { .name = "sysroot",
      .argument = "DIR",
      .help = "describe the machine captured in DIR, not this one",
      .set = cli_text,
      .target = &cli.machine.sysroot },
    { 0 },
};

static const struct cli_command commands[] = {
    { "doctor", sfinfo_doctor },       { "topology", sfinfo_topology },
    { "identity", sfinfo_identity },   { "capture", sfinfo_capture },
    { "events", sfinfo_events },       { "layout", sfinfo_layout },
    { "restore", sfinfo_restore },     { "allowlist", sfinfo_allowlist },
    { "selftest", sfinfo_selftest },   { 0 },
};

int main(int argc, char **argv)
{
    return cli_main("sfinfo", commands, argc, argv);
}
