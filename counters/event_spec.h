/* One item of an event list: NAME, UNIT/TERMS/ or rCODE, with perf's :u or :k after it. */
#pragma once

#include "counters/catalog.h"

enum { SF_MAX_SET_EVENTS = 256 };

/* Appends what the item stands for to `set`, whose array has room for SF_MAX_SET_EVENTS. `counter`
 * is the N of cpustat's picN=, or -1. An event has the modes that the item names, which may be
 * neither. It changes `text`, and a failure does not repeat it. */
enum sf_status sf_event_spec_parse(const struct sf_catalog *catalog, char *text, int counter,
                                   struct sf_event_set *set, struct sf_error *err);

/* Whether it can tell user mode from the kernel. */
bool sf_event_has_modes(const struct sf_event *event);
bool sf_event_counts_both_modes(const struct sf_event *event);
bool sf_event_is_software(const struct sf_event *event);
