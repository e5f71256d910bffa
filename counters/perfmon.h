/* Intel's perfmon JSON (github.com/intel/perfmon) as catalog entries. */
#pragma once

#include "counters/catalog.h"

/* `path` is one file, a folder of them, or a whole checkout. A file that
 * Intel has named for another processor is refused, since its codes would count other things. */
enum sf_status sf_perfmon_load(struct sf_catalog *catalog, const char *path, struct sf_error *err);

/* One file's text. The catalog's platform must be a Xeon that we know. */
enum sf_status sf_perfmon_parse(struct sf_catalog *catalog, const char *text, size_t length,
                                struct sf_error *err);
