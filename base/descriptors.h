/* One descriptor for each CPU and event soon outgrows the usual soft limit on open files. */
#pragma once

#include <stdbool.h>

/* Takes the result of an open. If that used one of the last descriptors, or found none left, it
 * raises the soft limit. True if the open failed and is now worth repeating. Keeps errno. */
bool sf_descriptors_retry(int fd);

/* Whether keeping this one open would leave the rest of the program too few. */
bool sf_descriptors_scarce(int fd);

/* A remedy to append to strerror(cause), or "" unless the cause is that limit. */
const char *sf_descriptors_remedy(int cause);

/* For a forked child about to exec: puts back the limit that we started with. */
void sf_descriptors_restore_limit(void);
