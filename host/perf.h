/* perf_event: the kernel's PMUs as sysfs describes them, and groups of events on them. */
#pragma once

#include "machine/machine.h"

enum sf_status sf_host_list_pmu_folder(void *self, const char *path, struct sf_strings *out,
                                       struct sf_error *err);
enum sf_status sf_host_read_pmu_file(void *self, const char *path, char *line, size_t size,
                                     struct sf_error *err);

enum sf_status sf_host_open_perf(void *self, const struct sf_perf_target *target,
                                 const struct sf_perf_event *events, size_t count,
                                 struct sf_perf_group **out, struct sf_error *err);
enum sf_status sf_host_enable_perf(void *self, struct sf_perf_group *group, bool on,
                                   struct sf_error *err);
enum sf_status sf_host_read_perf(void *self, struct sf_perf_group *group, uint64_t *values,
                                 struct sf_perf_times *times, struct sf_error *err);
void sf_host_close_perf(void *self, struct sf_perf_group *group);
