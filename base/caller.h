/* The user behind sudo. Without sudo the caller is this process, and nothing here changes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

uid_t sf_caller_uid(void);

/* Between these, this thread opens and creates files with the caller's rights. They nest. */
void sf_caller_enter(void);
void sf_caller_leave(void);

/* For a forked child about to exec: takes the caller's ids, groups and HOME for good. */
enum sf_status sf_caller_become(struct sf_error *err);
