/* Events that only the kernel knows how to count: perf's generic ones and its PMU/TERMS/ form. */
#pragma once

#include "counters/catalog.h"

/* Of one of the types that every kernel has, without a name yet. */
struct sf_event sf_perf_event_blank(uint32_t type, uint64_t config);

/* SF_UNAVAILABLE if the kernel cannot count a generic hardware event here. Privilege is left for
 * the session to ask about. */
enum sf_status sf_perf_event_check(struct sf_machine *machine, const struct sf_event *event,
                                   struct sf_error *err);

/* Whether it can tell user mode from the kernel. */
bool sf_perf_event_has_modes(const struct sf_event *event);

/* The PMUs that a name means: itself, or as in perf, "upi" for each of uncore_upi_N. If there is
 * none it fails with the nearest names. */
enum sf_status sf_perf_pmus_named(struct sf_machine *machine, const char *name,
                                  struct sf_strings *out, struct sf_error *err);

/* `terms` has the PMU's fields and at most one of its events. The name is left empty. */
enum sf_status sf_perf_event_parse(struct sf_machine *machine, const char *pmu, const char *terms,
                                   struct sf_event *out, struct sf_error *err);

/* Visits "pmu/name/" for each event in sysfs; numbered PMUs appear once, without the number. */
enum sf_status sf_perf_events_walk(struct sf_machine *machine, sf_catalog_visitor *visit,
                                   void *context, struct sf_error *err);
