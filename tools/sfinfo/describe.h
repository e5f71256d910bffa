/* What several of sfinfo's commands say about a machine. Each json_t is a new reference. */
#pragma once

#include <jansson.h>

#include "counters/platform.h"

/* Where a capture keeps what doctor found, below its root. */
#define SFINFO_FINDINGS_FILE "sfinfo/doctor.json"
enum { SFINFO_CAPTURE_VERSION = 1 };

json_t *sfinfo_processor_json(const struct sf_processor *processor);
json_t *sfinfo_topology_json(const struct sf_platform *platform);

/* Two lines: the processor, and how many there are of everything. */
enum sf_status sfinfo_print_heading(const struct sf_machine *machine, struct sf_error *err);

/* The kernel's form, "0-3,8", of the CPUs that `keep` accepts. NULL if out of memory. */
typedef bool sfinfo_cpu_filter(const struct sf_cpu *cpu, int id);
sfinfo_cpu_filter sfinfo_cpu_is_allowed;
char *sfinfo_cpu_list(const struct sf_topology *topology, sfinfo_cpu_filter *keep, int id);
