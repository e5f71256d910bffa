/* The first failure among steps that all have to run, as when closing. */
#pragma once

#include "base/error.h"

struct outcome {
    enum sf_status status;
    struct sf_error *err; /* for the next step: NULL once there is a message to keep */
};

static inline void outcome_add(struct outcome *outcome, enum sf_status status)
{
    if (outcome->status == SF_OK && status != SF_OK)
        *outcome = (struct outcome){ status, NULL };
}
