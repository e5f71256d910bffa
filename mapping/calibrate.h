/* Measures how the counters answer, in a few milliseconds, on the meter's page. */
#pragma once

#include "mapping/meter.h"
#include "mapping/response.h"

/* SF_INCONCLUSIVE if they do not see our accesses. */
enum sf_status sf_calibrate(struct sf_meter *meter, struct sf_response *out, struct sf_error *err);
