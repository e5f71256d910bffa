#include "tools/sfinfo/findings.h"

#include <string.h>

#include "base/system.h"
#include "counters/access.h"
#include "counters/counters.h"
#include "counters/generation.h"
#include "report/json.h"
#include "tools/cli/tool.h"
#include "tools/sfinfo/describe.h"

/* SF_INCONCLUSIVE if it cannot be told. A check that passes may say what it found in `detail`. */
typedef enum sf_status check(const struct examination *exam, int which, struct sf_error *detail);

static enum sf_status check_processor(const struct examination *exam, int which,
                                      struct sf_error *detail)
{
    (void)which;
    const struct sf_processor *cpu = &exam->machine->is.processor;
    SF_TRY(sf_access_check_processor(cpu, detail));
    return sf_fail(detail, SF_OK, "%s", sf_generation_identify(cpu)->name);
}

static enum sf_status check_dies(const struct examination *exam, int which, struct sf_error *detail)
{
    (void)which;
    return sf_access_check_dies(&exam->machine->is.topology, detail);
}

static enum sf_status check_cpuset(const struct examination *exam, int which,
                                   struct sf_error *detail)
{
    (void)which;
    const struct sf_topology *topology = &exam->machine->is.topology;
    const struct sf_cpu *cpu;
    for (size_t i = 0; i < topology->socket_count; i++)
        if (sf_topology_find_cpu(topology, topology->sockets[i], -1, &cpu, detail) != SF_OK)
            return sf_fail(detail, detail->status, "%s; ask for a CPU there to count it",
                           detail->message);
    return SF_OK;
}

static enum sf_status check_machine(const struct examination *exam, int which,
                                    struct sf_error *detail)
{
    return sf_machine_check(exam->machine, (enum sf_prerequisite)which, detail);
}

/* Only a capture cannot tell whether it may see frame numbers. */
bool findings_of_capture(const struct examination *exam)
{
    return sf_machine_check(exam->machine, SF_NEED_FRAME_NUMBERS, NULL) == SF_INCONCLUSIVE;
}

static enum sf_status need_live_platform(const struct examination *exam, struct sf_error *detail)
{
    if (findings_of_capture(exam))
        return SF_INCONCLUSIVE;
    if (!exam->platform)
        return sf_fail(detail, SF_UNAVAILABLE, "%s", exam->refusal.message);
    return SF_OK;
}

static enum sf_status check_unit(const struct examination *exam, int which, struct sf_error *detail)
{
    SF_TRY(need_live_platform(exam, detail));
    return sf_platform_need(exam->platform, (enum sf_unit)which, detail);
}

/* A driver may open and still refuse this register, as a hypervisor or an allowlist does. */
static enum sf_status check_read(const struct examination *exam, int which, struct sf_error *detail)
{
    struct sf_machine *machine = exam->machine;
    const struct sf_generation_layout *part = sf_generation_identify(&machine->is.processor);
    SF_TRY(need_live_platform(exam, detail));
    if (!part)
        return check_processor(exam, which, detail);
    if (exam->platform->access != SF_ACCESS_MSR_SAFE) {
        SF_TRY(sf_machine_check(machine, SF_NEED_MSR_PRIVILEGE, detail));
        sf_machine_use_msr_driver(machine, SF_MSR_DIRECT);
    }
    const struct sf_cpu *cpu;
    SF_TRY(sf_topology_find_cpu(&machine->is.topology, -1, -1, &cpu, detail));
    const struct sf_box_layout *cha = part->units[SF_UNIT_CHA];
    const struct sf_register reg = sf_msr(cpu->id, sf_box_base(cha, 0) + cha->controls.first);
    return sf_machine_read_registers(machine, &reg, 1, &(uint64_t){ 0 }, detail);
}

/* A session locks, journals, writes and reads back, and its message says which step failed. */
static enum sf_status check_write(const struct examination *exam, int which,
                                  struct sf_error *detail)
{
    const struct sf_cpu *cpu;
    SF_TRY(check_unit(exam, which, detail));
    SF_TRY(sf_topology_find_cpu(&exam->machine->is.topology, -1, -1, &cpu, detail));

    struct sf_event_set set = { 0 };
    struct sf_counters *counters = NULL;
    const struct sf_counters_request request = {
        .sets = &set, .set_count = 1, .sockets = &cpu->socket, .socket_count = 1
    };
    enum sf_status status = sf_events_of(exam->platform, NULL, "lookups", &set, detail);
    if (status == SF_OK)
        status = sf_counters_open(exam->platform, &request, &counters, detail);
    if (status == SF_OK)
        status = sf_counters_close(counters, detail);
    sf_event_set_free(&set);
    return status;
}

enum weight {
    ESSENTIAL,
    ONE_WAY, /* to the slices' counters: it matters unless another way is open */
    EXTRA,
};

static const struct row {
    const char *key, *title;
    enum weight weight;
    check *run;
    int which;
} rows[] = {
    { "processor", "processor", ESSENTIAL, check_processor, 0 },
    { "dies", "one die a socket", ESSENTIAL, check_dies, 0 },
    { "bare_metal", "bare metal", ESSENTIAL, check_machine, SF_NEED_BARE_METAL },
    { "cpuset", "a CPU on each socket", EXTRA, check_cpuset, 0 },
    { "msr_driver", "msr driver", ONE_WAY, check_machine, SF_NEED_MSR_DRIVER },
    { "msr_privilege", "msr privilege", ONE_WAY, check_machine, SF_NEED_MSR_PRIVILEGE },
    { "msr_writes", "msr writes allowed", ONE_WAY, check_machine, SF_NEED_MSR_WRITES },
    { "read", "register reads", ONE_WAY, check_read, 0 },
    { "no_lockdown", "kernel unlocked", ONE_WAY, check_machine, SF_NEED_NO_LOCKDOWN },
    { "pci_config", "PCI configuration", ONE_WAY, check_machine, SF_NEED_PCI_CONFIG },
    { "dev_mem", "/dev/mem", ONE_WAY, check_machine, SF_NEED_DEV_MEM },
    { "msr_safe", "msr-safe", EXTRA, check_machine, SF_NEED_MSR_SAFE },
    { "perf_event", "perf_event", ONE_WAY, check_machine, SF_NEED_PERF_CPU_WIDE },
    { "frame_numbers", "physical addresses", ESSENTIAL, check_machine, SF_NEED_FRAME_NUMBERS },
    { "huge_pages", "huge pages", EXTRA, check_machine, SF_NEED_HUGE_PAGES },
    { "cha", "CHA counters", ESSENTIAL, check_unit, SF_UNIT_CHA },
    { "write", "writes read back", ESSENTIAL, check_write, SF_UNIT_CHA },
    { "imc", "memory counters", EXTRA, check_unit, SF_UNIT_IMC },
    { "core", "core counters", EXTRA, check_unit, SF_UNIT_CORE },
    { "rapl", "energy counters", EXTRA, check_unit, SF_UNIT_RAPL },
};

_Static_assert(SF_COUNT(rows) <= MAX_FINDINGS, "every row needs room");

enum sf_status findings_prepare(struct examination *exam, struct sf_error *err)
{
    SF_TRY(cli_open_machine(&exam->machine, err));
    exam->platform = NULL;
    if (exam->machine->is.topology.cpu_count > 0)
        cli_open_platform(&exam->platform, &exam->refusal);
    return SF_OK;
}

/* What doctor found on the machine itself, if the capture kept it. */
static json_t *recorded_checks(void)
{
    char text[MAX_FINDINGS * 2048];
    if (!cli.machine.sysroot ||
        !sf_system_head(cli.machine.sysroot, "/" SFINFO_FINDINGS_FILE, text, sizeof text))
        return NULL;
    json_t *record = json_loads(text, 0, NULL);
    json_t *checks = json_incref(json_object_get(record, "checks"));
    const bool readable = json_is_object(checks) &&
                          sf_json_integer_at(record, "format_version") == SFINFO_CAPTURE_VERSION;
    json_decref(record);
    if (readable)
        return checks;
    cli_note("ignoring %s/" SFINFO_FINDINGS_FILE ", which is damaged or from a newer sfkit",
             cli.machine.sysroot);
    json_decref(checks);
    return NULL;
}

static enum sf_status replay(const json_t *recorded, struct sf_error *detail)
{
    const char *state = json_string_value(json_object_get(recorded, "state"));
    const char *text = json_string_value(json_object_get(recorded, "detail"));
    if (!state || strcmp(state, findings_state_name(FINDING_UNKNOWN)) == 0)
        return SF_INCONCLUSIVE;
    const bool passed = strcmp(state, findings_state_name(FINDING_OK)) == 0;
    return sf_fail(detail, passed ? SF_OK : SF_UNAVAILABLE, "%s", text ? text : "");
}

static struct finding examine(const struct examination *exam, const struct row *row,
                              const json_t *recorded)
{
    struct finding found = { row->key, row->title, .essential = row->weight == ESSENTIAL };
    enum sf_status status = row->run(exam, row->which, &found.detail);
    if (status == SF_INCONCLUSIVE)
        status = replay(json_object_get(recorded, row->key), &found.detail);

    if (status == SF_INCONCLUSIVE || (status == SF_OK && found.detail.status != SF_OK))
        found.detail.message[0] = '\0'; /* no verdict, or that of a way which was tried first */
    if (status == SF_INCONCLUSIVE)
        found.state = FINDING_UNKNOWN;
    else if (status != SF_OK)
        found.state = row->weight == EXTRA ? FINDING_OPTIONAL : FINDING_MISSING;
    return found;
}

void findings_gather(const struct examination *exam, struct findings *out)
{
    json_t *recorded = recorded_checks();
    bool slices_reached = false;
    out->count = 0;
    out->overall = FINDING_OK;
    for (const struct row *row = rows; row < rows + SF_COUNT(rows); row++) {
        if (row->run == check_write && !exam->try_writing)
            continue;
        const struct finding *found = &out->at[out->count];
        out->at[out->count++] = examine(exam, row, recorded);
        if (found->essential && found->state != FINDING_OK && out->overall != FINDING_MISSING)
            out->overall = found->state;
        if (row->run == check_unit && row->which == SF_UNIT_CHA)
            slices_reached = found->state == FINDING_OK;
    }
    json_decref(recorded);

    for (struct finding *found = out->at; slices_reached && found < out->at + out->count; found++)
        if (found->state == FINDING_MISSING && !found->essential)
            found->state = FINDING_OPTIONAL;
}

const char *findings_state_name(enum finding_state state)
{
    static const char *const names[] = {
        [FINDING_OK] = "ok",
        [FINDING_MISSING] = "missing",
        [FINDING_OPTIONAL] = "optional",
        [FINDING_UNKNOWN] = "unknown",
    };
    return names[state];
}

json_t *findings_json(const struct examination *exam, const struct findings *findings)
{
    json_t *object = sfinfo_processor_json(&exam->machine->is.processor);
    json_t *checks = json_object(), *warnings = json_array();
    for (const struct finding *found = findings->at; found < findings->at + findings->count;
         found++)
        json_object_set_new(checks, found->key,
                            json_pack("{ssso}", "state", findings_state_name(found->state),
                                      "detail", sf_json_text(found->detail.message)));
    for (size_t i = 0; exam->platform && i < exam->platform->warnings.count; i++)
        json_array_append_new(warnings, sf_json_text(exam->platform->warnings.items[i]));

    json_object_set_new(object, "ready",
                        findings->overall == FINDING_UNKNOWN
                            ? json_null()
                            : json_boolean(findings->overall == FINDING_OK));
    json_object_set_new(object, "access", sf_json_text(findings_access(exam)));
    json_object_set_new(object, "checks", checks);
    json_object_set_new(object, "warnings", warnings);
    return object;
}

const char *findings_access(const struct examination *exam)
{
    if (need_live_platform(exam, NULL) != SF_OK)
        return NULL;
    /* perf is what a platform is left with, even where that is closed too. */
    const enum sf_access access = exam->platform->access;
    const bool closed = access == SF_ACCESS_PERF &&
                        sf_machine_check(exam->machine, SF_NEED_PERF_CPU_WIDE, NULL) != SF_OK;
    return closed ? NULL : sf_access_name(access);
}
