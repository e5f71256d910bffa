#include "tests/support/unit.h"

#include <stdio.h>

struct sf_machine *test_machine(const char *format, ...)
{
    char spec[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(spec, sizeof spec, format, arguments);
    va_end(arguments);

    struct sf_machine *machine = NULL;
    assert_ok(sf_machine_open(&(struct sf_machine_options){ .spec = spec }, &machine, &test_err));
    return machine;
}
