#include "counters/journal.h"

#include <stdio.h>

#include "base/array.h"
#include "base/parse.h"
#include "report/json.h"

#define FORMAT "sfkit-journal"
enum { VERSION = 1 };

/* The first member names the register's space and gives its address there. */
static json_t *format_register(const struct sf_register *reg)
{
    json_t *address = sf_json_address(reg->address);
    if (reg->space == SF_SPACE_MSR)
        return json_pack("{so si}", "msr", address, "cpu", reg->cpu);
    if (reg->space == SF_SPACE_PCI)
        return json_pack("{so s[Iiii]}", "config", address, "function",
                         (json_int_t)reg->pci.segment, reg->pci.bus, reg->pci.device,
                         reg->pci.function);
    return json_pack("{so}", "mmio", address);
}

static json_t *format_saved(const struct sf_saved *saved)
{
    return json_pack("{so so so so}", "register", format_register(&saved->reg), "mask",
                     sf_json_address(saved->mask), "value", sf_json_address(saved->value), "ours",
                     sf_json_address(saved->ours));
}

char *sf_journal_format(const struct sf_journal *journal)
{
    json_t *registers = json_array();
    bool whole = true;
    for (size_t i = 0; whole && i < journal->count; i++)
        whole = json_array_append_new(registers, format_saved(&journal->saved[i])) == 0;
    json_t *root = json_pack("{ss si ss ss so}", "format", FORMAT, "version", VERSION, "machine",
                             journal->machine, "boot", journal->boot, "registers", registers);
    char *text = whole ? json_dumps(root, JSON_COMPACT) : NULL;
    json_decref(root);
    return text;
}

static bool within(json_int_t value, json_int_t most)
{
    return value >= 0 && value <= most;
}

static bool parse_register(json_t *entry, struct sf_register *out)
{
    uint64_t address;
    json_int_t cpu, segment, bus, device, function;
    if (sf_json_read_address(json_object_get(entry, "msr"), &address)) {
        if (json_unpack(entry, "{sI}", "cpu", &cpu) != 0)
            return false;
        *out = sf_msr((int)cpu, address);
        return within(cpu, SF_MAX_CPU_ID) && address <= UINT32_MAX;
    }
    if (sf_json_read_address(json_object_get(entry, "config"), &address)) {
        if (json_unpack(entry, "{s[IIII!]}", "function", &segment, &bus, &device, &function) != 0)
            return false;
        *out = sf_config((struct sf_pci_address){ segment, bus, device, function }, address);
        return within(segment, UINT32_MAX) && within(bus, 255) && within(device, 31) &&
               within(function, 7) && address < 4096;
    }
    if (!sf_json_read_address(json_object_get(entry, "mmio"), &address))
        return false;
    *out = sf_mmio(address, 4);
    return true;
}

static enum sf_status parse_entries(json_t *registers, struct sf_journal *out, struct sf_error *err)
{
    for (size_t i = 0; i < json_array_size(registers); i++) {
        json_t *entry = json_array_get(registers, i);
        struct sf_saved saved;
        if (!parse_register(json_object_get(entry, "register"), &saved.reg) ||
            !sf_json_read_address(json_object_get(entry, "mask"), &saved.mask) ||
            !sf_json_read_address(json_object_get(entry, "value"), &saved.value) ||
            !sf_json_read_address(json_object_get(entry, "ours"), &saved.ours) ||
            (saved.value | saved.ours) & ~saved.mask)
            return sf_fail(err, SF_INVALID, "its entry %zu is not a saved register", i + 1);
        if (!SF_APPEND(out->saved, out->count, saved))
            return sf_fail_memory(err);
    }
    return SF_OK;
}

static enum sf_status parse_object(json_t *root, struct sf_journal *out, struct sf_error *err)
{
    const char *format, *machine, *boot;
    json_int_t version;
    json_t *registers;
    if (json_unpack(root, "{ss sI}", "format", &format, "version", &version) != 0 ||
        strcmp(format, FORMAT) != 0)
        return sf_fail(err, SF_INVALID, "it is not an sfkit journal");
    if (version != VERSION)
        return sf_fail(err, SF_INVALID, "it has version %lld, and this sfkit reads version %d",
                       (long long)version, VERSION);
    if (json_unpack(root, "{ss ss so}", "machine", &machine, "boot", &boot, "registers",
                    &registers) != 0 ||
        !json_is_array(registers) || strlen(machine) >= sizeof out->machine ||
        strlen(boot) >= sizeof out->boot)
        return sf_fail(err, SF_INVALID, "it lacks a machine, a boot id or a list of registers");
    snprintf(out->machine, sizeof out->machine, "%s", machine);
    snprintf(out->boot, sizeof out->boot, "%s", boot);
    return parse_entries(registers, out, err);
}

enum sf_status sf_journal_parse(const char *text, size_t length, struct sf_journal *out,
                                struct sf_error *err)
{
    json_error_t why;
    json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &why);
    if (!root)
        return sf_fail(err, SF_INVALID, "it is damaged at byte %d", why.position);

    struct sf_journal journal = { 0 };
    enum sf_status status = parse_object(root, &journal, err);
    json_decref(root);
    if (status == SF_OK)
        *out = journal;
    else
        free(journal.saved);
    return status;
}
