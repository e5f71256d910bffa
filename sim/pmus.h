/* The kernel's PMUs, and the tree in sysfs that describes them. */
#pragma once

#include "sim/state.h"

enum sim_pmu_kind {
    PMU_SOFTWARE,
    PMU_MSR,
    PMU_POWER,
    PMU_FREE_RUNNING,
    PMU_CORE,
    PMU_CHA,
    PMU_IMC
};

struct sim_pmu {
    char name[40], alias[24];
    uint32_t type;
    enum sim_pmu_kind kind;
    int box;              /* -1 for a memory channel that the kernel only believes in */
    bool generic;         /* known to the kernel from the discovery table alone */
    uint64_t config_bits; /* the driver drops the others without a word */
};

enum sf_status sf_sim_pmus_init(struct sim *sim, struct sf_error *err);

static inline bool sim_pmu_is_per_socket(const struct sim_pmu *pmu)
{
    return pmu->kind != PMU_SOFTWARE && pmu->kind != PMU_MSR && pmu->kind != PMU_CORE;
}

/* The machine's operations of the same names. */
enum sf_status sf_sim_list_pmu_folder(void *self, const char *path, struct sf_strings *out,
                                      struct sf_error *err);
enum sf_status sf_sim_read_pmu_file(void *self, const char *path, char *line, size_t size,
                                    struct sf_error *err);
