/* What can be said against a session's request without touching a register. */
#pragma once

#include "counters/counters.h"

enum sf_status sf_request_check(const struct sf_platform *platform,
                                const struct sf_counters_request *request, struct sf_error *err);
