/* The fields of a Xeon's event controls and filters, and the rules that follow from a code. */
#pragma once

#include "counters/events.h"

/* A core, CHA or IMC event that may use any counter, with nothing set yet. */
struct sf_event sf_event_blank(enum sf_generation generation, enum sf_unit unit);

/* Sets `event`, `umask`, `filter_state` and so on. SF_INVALID if this generation's unit has no
 * such field, or the value does not fit. */
enum sf_status sf_event_set_field(struct sf_event *event, enum sf_generation generation,
                                  const char *field, uint64_t value, struct sf_error *err);
bool sf_event_field_exists(const char *field);

/* Narrows the counters to those that can count its code, and supplies the filters without which it
 * would count nothing. */
void sf_event_apply_rules(struct sf_event *event, enum sf_generation generation);
