/* An error is a status for the program and a sentence for the person. */
#pragma once

#include "sfkit.h"

#define SF_COUNT(array) (sizeof(array) / sizeof *(array))
#define SF_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Returns from the caller unless the call gives SF_OK. Only for code that owns nothing yet. */
#define SF_TRY(call)                                                                               \
    do {                                                                                           \
        enum sf_status tried_ = (call);                                                            \
        if (tried_ != SF_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Stores the cause, then the remedy if there is one, and yields `status`. An argument may be
 * err->message itself, to put context around it. A macro, so that analysers see the status. */
#define sf_fail(err, status, ...) (sf_error_set(err, status, __VA_ARGS__), (enum sf_status)(status))

/* Appends ": strerror(errno)" and yields SF_DENIED, SF_NO_MEMORY or SF_IO to suit errno. */
#define sf_fail_errno(err, ...) sf_failure(sf_error_set_errno(err, __VA_ARGS__))

#define sf_fail_memory(err) sf_fail(err, SF_NO_MEMORY, "out of memory")

void sf_error_set(struct sf_error *err, enum sf_status status, const char *format, ...)
    SF_PRINTF(3, 4);
enum sf_status sf_error_set_errno(struct sf_error *err, const char *format, ...) SF_PRINTF(2, 3);

/* Tells an analyser what it cannot see in another file: that this status is a failure. */
static inline enum sf_status sf_failure(enum sf_status status)
{
    return status == SF_OK ? SF_IO : status;
}
