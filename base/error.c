#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

SF_PRINTF(4, 0)
static void store(struct sf_error *err, enum sf_status status, const char *cause,
                  const char *format, va_list arguments)
{
    if (!err)
        return;
    /* Not in place, as an argument may be the old message. */
    struct sf_error fresh = { .status = status };
    size_t length = (size_t)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    if (cause && length < sizeof fresh.message)
        snprintf(fresh.message + length, sizeof fresh.message - length, ": %s", cause);
    *err = fresh;
}

void sf_error_set(struct sf_error *err, enum sf_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(err, status, NULL, format, arguments);
    va_end(arguments);
}

enum sf_status sf_error_set_errno(struct sf_error *err, const char *format, ...)
{
    int cause = errno;
    enum sf_status status = cause == EACCES || cause == EPERM ? SF_DENIED
                            : cause == ENOMEM                 ? SF_NO_MEMORY
                                                              : SF_IO;
    va_list arguments;
    va_start(arguments, format);
    store(err, status, strerror(cause), format, arguments);
    va_end(arguments);
    errno = cause;
    return status;
}
