#include "tools/cli/tool.h"
#include "tools/sftest/commands.h"

static const struct cli_command commands[] = {
    { "measure", sftest_measure },
    { "explain", sftest_explain },
    { "run", sftest_run },
    { 0 },
};

int main(int argc, char **argv)
{
    return cli_main("sftest", commands, argc, argv);
}
