#include "counters/turn.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/array.h"
#include "counters/discovery.h"
#include "counters/named.h"

/* ---- Building one. ---- */

enum sf_status sf_turn_add_setting(struct sf_turn *turn, struct sf_register control,
                                   struct sf_setting setting, struct sf_error *err)
{
    size_t count = turn->control_count;
    if (!SF_APPEND(turn->settings, count, setting) ||
        !SF_APPEND(turn->controls, turn->control_count, control))
        return sf_fail_memory(err);
    return SF_OK;
}

enum sf_status sf_turn_add_counter(struct sf_turn *turn, struct sf_register counter, unsigned width,
                                   size_t column, struct sf_error *err)
{
    const struct sf_tap tap = { column, .mask = SF_BIT(width) - 1, .high = UINT64_MAX };
    const bool split = counter.space == SF_SPACE_PCI;
    counter.bytes = split ? 4 : 8;
    if (!SF_APPEND(turn->taps, turn->tap_count, tap) ||
        !SF_APPEND(turn->counters, turn->counter_count, counter))
        return sf_fail_memory(err);
    counter.address += 4;
    if (split && !SF_APPEND(turn->counters, turn->counter_count, counter))
        return sf_fail_memory(err);
    return SF_OK;
}

enum sf_status sf_turn_add_event(struct sf_turn *turn, const struct sf_perf_target *target,
                                 uint32_t family, const struct sf_perf_event *event,
                                 const char *name, size_t column, struct sf_error *err)
{
    size_t g = 0;
    while (g < turn->group_count &&
           (turn->groups[g].family != family || turn->groups[g].target.cpu != target->cpu))
        g++;
    if (g == turn->group_count &&
        !SF_APPEND(turn->groups, turn->group_count,
                   (struct sf_group){ .target = *target, .family = family, .name = name }))
        return sf_fail_memory(err);

    struct sf_group *group = &turn->groups[g];
    size_t count = group->count;
    if (!SF_APPEND(group->columns, count, column) ||
        !SF_APPEND(group->events, group->count, *event))
        return sf_fail_memory(err);
    return SF_OK;
}

static enum sf_status read_controls(struct sf_turn *turn, struct sf_machine *machine,
                                    struct sf_error *err)
{
    if (turn->control_count == 0)
        return SF_OK;
    return sf_machine_read_registers(machine, turn->controls, turn->control_count, turn->scratch,
                                     err);
}

/* Each in the form in which it can be written back. */
static enum sf_status save_counts(struct sf_turn *turn, const struct sf_platform *platform,
                                  struct sf_guard *guard, int socket, struct sf_error *err)
{
    if (turn->counter_count == 0)
        return SF_OK;
    const struct sf_register_row general =
        platform->discovery->layout->units[SF_UNIT_CORE]->counters;
    SF_TRY(sf_machine_read_registers(platform->machine, turn->counters, turn->counter_count,
                                     turn->scratch, err));
    for (size_t i = 0; i < turn->counter_count; i++) {
        struct sf_register counter = turn->counters[i];
        if (counter.space == SF_SPACE_MMIO) {
            counter.bytes = 4;
            SF_TRY(sf_guard_save_count(guard, socket, sf_mmio(counter.address + 4, 4),
                                       turn->scratch[i] >> 32, err));
        } else if (counter.space == SF_SPACE_MSR &&
                   counter.address - general.first < general.count) {
            counter.address += SF_MSR_WHOLE_COUNTER - general.first;
        }
        SF_TRY(sf_guard_save_count(guard, socket, counter, turn->scratch[i], err));
    }
    return SF_OK;
}

enum sf_status sf_turn_prepare(struct sf_turn *turn, const struct sf_platform *platform,
                               struct sf_guard *guard, int socket, struct sf_error *err)
{
    size_t most = MAX(turn->control_count, turn->counter_count);
    for (size_t g = 0; g < turn->group_count; g++) {
        struct sf_group *group = &turn->groups[g];
        struct sf_error why;
        most = MAX(group->count, most);
        if (sf_machine_open_perf(platform->machine, &group->target, group->events, group->count,
                                 &group->open, &why) != SF_OK)
            return sf_fail(err, sf_failure(why.status), "cannot count %s%s: %s", group->name,
                           group->count > 1 ? " and its group" : "", why.message);
    }
    turn->scratch = calloc(most + 1, sizeof *turn->scratch);
    if (!turn->scratch)
        return sf_fail_memory(err);

    SF_TRY(save_counts(turn, platform, guard, socket, err));
    SF_TRY(read_controls(turn, platform->machine, err));
    for (size_t i = 0; i < turn->control_count; i++) {
        const struct sf_saved saved = { turn->controls[i], turn->settings[i].mask, turn->scratch[i],
                                        turn->settings[i].value };
        SF_TRY(sf_guard_save(guard, socket, saved, err));
    }
    return SF_OK;
}

void sf_turn_free(struct sf_turn *turn, struct sf_machine *machine)
{
    for (size_t g = 0; g < turn->group_count; g++) {
        sf_machine_close_perf(machine, turn->groups[g].open);
        free(turn->groups[g].events);
        free(turn->groups[g].columns);
    }
    free(turn->groups);
    free(turn->taps);
    free(turn->counters);
    free(turn->settings);
    free(turn->controls);
    free(turn->scratch);
}

/* ---- Controls. ---- */

/* After read_controls(): the first that is not as we set it, or `control_count`. */
static size_t first_astray(const struct sf_turn *turn)
{
    size_t i = 0;
    while (i < turn->control_count &&
           !((turn->scratch[i] ^ turn->settings[i].value) & turn->settings[i].watched))
        i++;
    return i;
}

static uint64_t wanted_value(const struct sf_turn *turn, size_t i)
{
    return (turn->scratch[i] & ~turn->settings[i].mask) | turn->settings[i].value;
}

enum sf_status sf_turn_program(struct sf_turn *turn, const struct sf_platform *platform,
                               struct sf_error *err)
{
    char name[64];
    SF_TRY(read_controls(turn, platform->machine, err));
    for (size_t i = 0; i < turn->control_count; i++) {
        const struct sf_register *control = &turn->controls[i];
        const uint64_t now = turn->scratch[i], wanted = wanted_value(turn, i);
        if (sf_kernel_bits(platform->discovery->layout, control, now) & turn->settings[i].mask)
            return sf_fail(err, SF_DISTURBED, "the kernel has taken the counter of %s",
                           sf_register_name(control, name));
        if (now != wanted || turn->settings[i].blind)
            SF_TRY(sf_machine_write_registers(platform->machine, control, 1, &wanted, err));
    }

    SF_TRY(read_controls(turn, platform->machine, err));
    const size_t i = first_astray(turn);
    if (i == turn->control_count)
        return SF_OK;
    return sf_fail(
        err, SF_UNAVAILABLE,
        "%s failed its read-back: it holds 0x%" PRIx64 " after 0x%" PRIx64 " was written; %s",
        sf_register_name(&turn->controls[i], name), turn->scratch[i], wanted_value(turn, i),
        platform->access == SF_ACCESS_MSR_SAFE
            ? "compare its write mask with 'sfinfo allowlist'"
            : "firmware or a hypervisor may be discarding writes");
}

enum sf_status sf_turn_enable(struct sf_turn *turn, struct sf_machine *machine, bool on,
                              struct sf_error *err)
{
    for (size_t g = 0; g < turn->group_count; g++)
        SF_TRY(sf_machine_enable_perf(machine, turn->groups[g].open, on, err));
    return SF_OK;
}

/* The kernel accepts a group that fits only without the watchdog, and then never runs it. */
enum sf_status sf_turn_check_started(struct sf_turn *turn, struct sf_machine *machine,
                                     struct sf_error *err)
{
    for (size_t g = 0; g < turn->group_count; g++) {
        struct sf_group *group = &turn->groups[g];
        if (group->target.pid != -1) /* a task's runs only when the task does */
            continue;
        SF_TRY(sf_machine_read_perf(machine, group->open, group->count, turn->scratch,
                                    &group->times, err));
        if (group->times.enabled_ns > 0 && group->times.running_ns == 0)
            return sf_fail(
                err, SF_BUSY,
                "the kernel has too few free counters on CPU %d for %s and its group; "
                "the NMI watchdog or another perf user holds one, so count fewer at once",
                group->target.cpu, group->name);
    }
    return SF_OK;
}

static enum sf_status check_groups(struct sf_turn *turn, struct sf_error *err)
{
    enum sf_status status = SF_OK;
    for (size_t g = 0; g < turn->group_count; g++) {
        struct sf_group *group = &turn->groups[g];
        const uint64_t lost_ns = group->times.enabled_ns - group->times.running_ns;
        if (group->times.enabled_ns <= group->times.running_ns || lost_ns <= group->lost_ns)
            continue;
        status = sf_fail(err, SF_DISTURBED,
                         "%s went uncounted for %.3f ms, while the kernel gave its counter to "
                         "another perf user or the NMI watchdog",
                         group->name, (double)(lost_ns - group->lost_ns) / 1e6);
        group->lost_ns = lost_ns;
    }
    return status;
}

enum sf_status sf_turn_check(struct sf_turn *turn, struct sf_machine *machine, struct sf_error *err)
{
    char name[64];
    SF_TRY(check_groups(turn, err));
    SF_TRY(read_controls(turn, machine, err));
    const size_t i = first_astray(turn);
    if (i == turn->control_count)
        return SF_OK;
    return sf_fail(err, SF_DISTURBED,
                   "another program has reprogrammed %s: it holds 0x%" PRIx64 ", not 0x%" PRIx64,
                   sf_register_name(&turn->controls[i], name), turn->scratch[i],
                   wanted_value(turn, i));
}

/* ---- Counters. ---- */

static enum sf_status fail_all_ones(const struct sf_register *counter, struct sf_error *err)
{
    char name[64];
    return sf_fail(err, SF_IO, "%s reads as all ones: its device is gone",
                   sf_register_name(counter, name));
}

/* The lower half is read first. It belongs to the upper half if that is still what it was before,
 * which the last sample tells for free: so only a carry costs a second look. */
static enum sf_status join_halves(struct sf_machine *machine, const struct sf_register *halves,
                                  uint64_t *words, struct sf_tap *tap, struct sf_error *err)
{
    enum { MOST_LOOKS = 8 };
    char name[64];
    for (unsigned look = 1;; look++) {
        if (words[1] == UINT32_MAX)
            return fail_all_ones(&halves[1], err);
        if (words[1] == tap->high)
            break;
        if (look == MOST_LOOKS)
            return sf_fail(err, SF_DISTURBED, "%s changes faster than any counter's upper half",
                           sf_register_name(&halves[1], name));
        tap->high = words[1];
        SF_TRY(sf_machine_read_registers(machine, halves, 2, words, err));
    }
    words[0] |= words[1] << 32;
    return SF_OK;
}

static enum sf_status read_taps(struct sf_turn *turn, struct sf_machine *machine, uint64_t *values,
                                struct sf_error *err)
{
    const struct sf_register *counter = turn->counters;
    uint64_t *word = turn->scratch;
    SF_TRY(sf_machine_read_registers(machine, counter, turn->counter_count, word, err));
    for (struct sf_tap *tap = turn->taps; tap < turn->taps + turn->tap_count; tap++) {
        const bool split = counter->space == SF_SPACE_PCI;
        if (split)
            SF_TRY(join_halves(machine, counter, word, tap, err));
        else if (*word == UINT64_MAX)
            return fail_all_ones(counter, err);
        values[tap->column] = *word & tap->mask;
        counter += 1 + split;
        word += 1 + split;
    }
    return SF_OK;
}

enum sf_status sf_turn_read(struct sf_turn *turn, struct sf_machine *machine, uint64_t *values,
                            struct sf_error *err)
{
    if (turn->tap_count > 0)
        SF_TRY(read_taps(turn, machine, values, err));
    for (size_t g = 0; g < turn->group_count; g++) {
        struct sf_group *group = &turn->groups[g];
        SF_TRY(sf_machine_read_perf(machine, group->open, group->count, turn->scratch,
                                    &group->times, err));
        for (size_t i = 0; i < group->count; i++)
            values[group->columns[i]] = turn->scratch[i];
    }
    return SF_OK;
}
