/* A machine with its catalog, for tests that name events. */
#pragma once

#include "counters/events.h"

struct test_catalog {
    struct sf_machine *machine;
    struct sf_platform *platform;
    struct sf_catalog *catalog;
    struct sf_event_set set; /* the last that was parsed */
};

/* Closes the one before; each stays valid until then. */
struct test_catalog *test_catalog(const char *spec);
int test_catalog_teardown(void **state);

enum sf_status test_parse(const char *text);
/* The list must parse to exactly one event. */
const struct sf_event *test_event(const char *text);
