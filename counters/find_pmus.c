/* The kernel's own PMUs for each unit. */
#include "base/array.h"
#include "counters/discovery.h"

/* "uncore_imc_3" is box 3 and a lone "uncore_imc" box 0; "uncore_imc_free_running_0" is none. */
static bool box_number(const char *name, const char *stem, unsigned *number)
{
    const size_t length = strlen(stem);
    uint64_t parsed = 0;
    if (strncmp(name, stem, length) != 0 ||
        (name[length] && (name[length] != '_' ||
                          sf_parse_number(name + length + 1, UINT16_MAX, &parsed, NULL) != SF_OK)))
        return false;
    *number = parsed;
    return true;
}

static void collect(struct sf_platform *platform, const struct sf_strings *names, const char *stem,
                    struct sf_unit_access *unit)
{
    for (size_t i = 0; i < names->count; i++) {
        struct sf_box_pmu box;
        struct sf_error why;
        if (!box_number(names->items[i], stem, &box.number))
            continue;
        if (sf_perf_pmu_read(platform->machine, names->items[i], &box.pmu, &why) != SF_OK) {
            /* A capture may keep only the names. */
            if (why.status != SF_UNAVAILABLE)
                sf_platform_warn(platform, "ignoring the PMU %s: %s", names->items[i], why.message);
        } else if (!SF_APPEND(unit->pmus, unit->pmu_count, box)) {
            sf_perf_pmu_free(&box.pmu);
            platform->discovery->out_of_memory = true;
        }
    }
}

/* Leaves the boxes that exist, numbered as their registers are. */
static void drop_idle(struct sf_unit_access *unit, unsigned period)
{
    size_t kept = 0;
    for (size_t i = 0; i < unit->pmu_count; i++) {
        struct sf_box_pmu box = unit->pmus[i];
        if (box.number % period == period - 1) {
            sf_perf_pmu_free(&box.pmu);
        } else {
            box.number -= box.number / period;
            unit->pmus[kept++] = box;
        }
    }
    unit->pmu_count = kept;
}

void sf_find_pmus(struct sf_platform *platform)
{
    struct sf_strings names;
    if (sf_machine_list_pmu_folder(platform->machine, "", &names, NULL) != SF_OK)
        return;
    for (enum sf_unit u = 0; u < SF_UNIT_PERF; u++) {
        const struct sf_box_layout *layout = platform->discovery->layout->units[u];
        struct sf_unit_access *unit = &platform->discovery->units[u];
        collect(platform, &names, layout->pmu, unit);
        if (unit->pmu_count == 0 && layout->generic_pmu) {
            collect(platform, &names, layout->generic_pmu, unit);
            unit->generic = unit->pmu_count > 0;
        }
        if (layout->idle_pmu_period && unit->pmu_count > layout->most_boxes)
            drop_idle(unit, layout->idle_pmu_period);
    }
    sf_strings_free(&names);
}
