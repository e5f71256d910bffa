/* One of perf_event's PMUs as sysfs describes it: its type, its fields and its named events. */
#pragma once

#include "base/parse.h"
#include "machine/machine.h"

enum { SF_PERF_CONFIGS = 3 };

/* One file of format/, as in "config:8-15,32-57". A value fills the bits from the lowest up. */
struct sf_perf_field {
    char name[48];
    unsigned config; /* 0 for config, 1 for config1, 2 for config2 */
    uint64_t bits;
};

struct sf_perf_pmu {
    struct sf_machine *machine;
    char name[48];           /* its folder: "cpu", "uncore_cha_3" */
    char alias[48];          /* its other name, "uncore_type_0_3"; empty for none */
    uint32_t type;           /* for sf_perf_event.type */
    struct sf_cpu_list cpus; /* cpumask: one CPU for each socket; none if it counts on any CPU */
    struct sf_perf_field *fields;
    size_t field_count;
    uint64_t bits[SF_PERF_CONFIGS]; /* those that some field covers: the kernel drops the rest */
};

/* One file of events/, with its companions. */
struct sf_perf_named {
    uint64_t config[SF_PERF_CONFIGS];
    double scale;  /* NAME.scale; 0 for none */
    char unit[24]; /* NAME.unit, "Joules"; empty for none */
};

/* `name` is the folder's. SF_UNAVAILABLE if there is no such PMU. To list the PMUs, call
 * sf_machine_list_pmu_folder() with "". After a failure there is nothing to free. */
enum sf_status sf_perf_pmu_read(struct sf_machine *machine, const char *name,
                                struct sf_perf_pmu *out, struct sf_error *err);
void sf_perf_pmu_free(struct sf_perf_pmu *pmu); /* takes a zeroed one */

/* In any letter case; NULL if there is none. */
const struct sf_perf_field *sf_perf_pmu_field(const struct sf_perf_pmu *pmu, const char *name);

/* Replaces one field of `config`; "config", "config1" and "config2" name the whole words.
 * SF_INVALID if the PMU has no such field or the value does not fit it. */
enum sf_status sf_perf_pmu_set(const struct sf_perf_pmu *pmu, const char *field, uint64_t value,
                               uint64_t config[static SF_PERF_CONFIGS], struct sf_error *err);

/* Likewise for a list, "event=0x34,umask=3,edge"; a field without a value is set to 1. */
enum sf_status sf_perf_pmu_set_terms(const struct sf_perf_pmu *pmu, const char *terms,
                                     uint64_t config[static SF_PERF_CONFIGS], struct sf_error *err);

/* The names in events/, without the companion files. */
enum sf_status sf_perf_pmu_list_events(const struct sf_perf_pmu *pmu, struct sf_strings *out,
                                       struct sf_error *err);

/* In any letter case. SF_UNAVAILABLE if events/ has no such name. */
enum sf_status sf_perf_pmu_event(const struct sf_perf_pmu *pmu, const char *name,
                                 struct sf_perf_named *out, struct sf_error *err);

/* Parses the text of a format/ file into `config` and `bits`. */
enum sf_status sf_perf_field_parse(const char *text, struct sf_perf_field *out,
                                   struct sf_error *err);

/* Spreads `value` over the set bits of `bits`, from the lowest up. False if it does not fit. */
bool sf_bits_deposit(uint64_t value, uint64_t bits, uint64_t *out);
