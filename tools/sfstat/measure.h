/* sfstat's work, from opening the counters to the total. */
#pragma once

#include "tools/sfstat/selection.h"

/* `command_status` is the COMMAND's first exit status other than 0, or else 0. */
enum sf_status measure(struct sf_platform *platform, struct selection *selection,
                       const struct options *options, int *command_status, struct sf_error *err);
