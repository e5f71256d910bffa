/* A user's COMMAND: run as the caller, with none of our descriptors and with signals passed on. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct sf_command {
    char *const *argv;
    char *const *environment; /* NULL, or NAME=VALUE strings to add, ending with NULL */

    pid_t pid; /* set by sf_command_prepare() */
    int gate;
};

/* Forks, and holds the child before exec so that counters can be attached to its pid. */
enum sf_status sf_command_prepare(struct sf_command *command, struct sf_error *err);
/* Lets it exec. If that fails, sf_command_wait() still follows and gives 126 or 127. */
enum sf_status sf_command_start(struct sf_command *command, struct sf_error *err);
/* Gives its exit status as a shell would: 128 + the signal if one killed it. A child that was
 * never started ends without running. */
int sf_command_wait(struct sf_command *command);
