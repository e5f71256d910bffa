/* sfinfo's commands, each in the file of its name. */
#pragma once

#include "tools/cli/tool.h"

/* cli_common_options and --sysroot. */
extern const struct cli_option sfinfo_options[];

int sfinfo_doctor(int argc, char **argv);
int sfinfo_topology(int argc, char **argv);
int sfinfo_identity(int argc, char **argv);
int sfinfo_capture(int argc, char **argv);
int sfinfo_events(int argc, char **argv);
int sfinfo_layout(int argc, char **argv);
int sfinfo_restore(int argc, char **argv);
int sfinfo_allowlist(int argc, char **argv);
int sfinfo_selftest(int argc, char **argv);
