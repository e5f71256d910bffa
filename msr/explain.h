/* From an errno to its cause and remedy. The kernel gives EPERM for three different reasons. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/register.h"

struct sf_msr_failure {
    const char *root;
    bool safe; /* it came from msr-safe */
    int cpu, cause;
};

enum sf_status sf_msr_explain_open(struct sf_msr_failure failure, struct sf_error *err);
enum sf_status sf_msr_explain_access(struct sf_msr_failure failure, bool writing,
                                     struct sf_error *err);

/* SF_DENIED if the msr driver has been told to refuse all writes. */
enum sf_status sf_msr_check_allow_writes(const char *root, struct sf_error *err);
