#include "host/processor.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "base/system.h"

#define SPACES " \t\r"

/* Enough for /proc/cpuinfo's first CPU. The whole file can take milliseconds to make. */
enum { HEAD_BYTES = 4096 };

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return *line ? line + 1 : line;
}

static const char *first_line(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text; /* a byte-order mark */
}

/* What follows "key:" on this line, or NULL. */
static const char *after_key(const char *line, const char *key)
{
    line += strspn(line, SPACES);
    if (!sf_starts_with(line, key))
        return NULL;
    line += strlen(key);
    line += strspn(line, SPACES);
    return *line == ':' ? line + 1 + strspn(line + 1, SPACES) : NULL;
}

bool sf_proc_field(const char *text, const char *key, char *value, size_t size)
{
    const char *found = NULL;
    for (text = first_line(text); *text && !found; text = next_line(text))
        found = after_key(text, key);

    size_t length = found ? strcspn(found, "\n") : 0;
    while (length > 0 && isspace((unsigned char)found[length - 1]))
        length--;
    snprintf(value, size, "%.*s", (int)length, found ? found : "");
    return found != NULL;
}

static int number(const char *text)
{
    uint64_t value;
    return text && sf_parse_number(text, 0xffff, &value, NULL) == SF_OK ? (int)value : -1;
}

static int number_field(const char *text, const char *key)
{
    char value[32];
    return sf_proc_field(text, key, value, sizeof value) ? number(value) : -1;
}

static bool has_flag(const char *cpuinfo, const char *flag)
{
    char flags[HEAD_BYTES], *rest = flags;
    sf_proc_field(cpuinfo, "flags", flags, sizeof flags);
    for (const char *word; (word = strsep(&rest, SPACES));)
        if (strcmp(word, flag) == 0)
            return true;
    return false;
}

static bool from_cpuinfo(const char *cpuinfo, struct sf_processor *out)
{
    sf_proc_field(cpuinfo, "vendor_id", out->vendor, sizeof out->vendor);
    if (!sf_proc_field(cpuinfo, "model name", out->name, sizeof out->name))
        sf_proc_field(cpuinfo, "cpu", out->name, sizeof out->name); /* POWER's word */
    out->family = number_field(cpuinfo, "cpu family");
    out->model = number_field(cpuinfo, "model");
    out->stepping = number_field(cpuinfo, "stepping");
    out->hypervisor = has_flag(cpuinfo, "hypervisor");
    return out->family >= 0 && out->model >= 0;
}

/* "cpu:type:x86,ven0000fam0006mod0055:feature:,0000,0001,…", which has no stepping. Old kernels
 * say "x86cpu:vendor:0000:family:0006:model:002D:feature:…". */
static bool from_modalias(const char *modalias, struct sf_processor *out)
{
    unsigned vendor, family, model;
    if (sscanf(modalias, "cpu:type:x86,ven%4xfam%4xmod%4x", &vendor, &family, &model) != 3 &&
        sscanf(modalias, "x86cpu:vendor:%4x:family:%4x:model:%4x", &vendor, &family, &model) != 3)
        return false;
    snprintf(out->vendor, sizeof out->vendor, "%s",
             vendor == 0   ? "GenuineIntel"
             : vendor == 2 ? "AuthenticAMD"
                           : "x86");
    out->family = (int)family;
    out->model = (int)model;
    out->hypervisor = strstr(modalias, ",009F") != NULL;
    return true;
}

static const char *hwloc_says(hwloc_topology_t hwloc, const char *name)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0);
    const char *value =
        hwloc_obj_get_info_by_name(package ? package : hwloc_get_root_obj(hwloc), name);
    return value ? value : "";
}

static bool from_hwloc(hwloc_topology_t hwloc, struct sf_processor *out)
{
    if (!hwloc)
        return false;
    if (!out->vendor[0])
        snprintf(out->vendor, sizeof out->vendor, "%s", hwloc_says(hwloc, "CPUVendor"));
    if (!out->name[0])
        snprintf(out->name, sizeof out->name, "%s", hwloc_says(hwloc, "CPUModel"));
    out->family = number(hwloc_says(hwloc, "CPUFamilyNumber"));
    out->model = number(hwloc_says(hwloc, "CPUModelNumber"));
    out->stepping = number(hwloc_says(hwloc, "CPUStepping"));
    return out->family >= 0 && out->model >= 0;
}

static void name_x86(struct sf_processor *out)
{
    int length = snprintf(out->identity, sizeof out->identity, "%s-%d-%X", out->vendor, out->family,
                          out->model);
    if (out->stepping >= 0)
        snprintf(out->identity + length, sizeof out->identity - length, "-%X", out->stepping);
}

/* perf knows an Arm core by its MIDR register, which /proc/cpuinfo shows field by field. */
static bool name_arm(const char *cpuinfo, struct sf_processor *out)
{
    const int implementer = number_field(cpuinfo, "CPU implementer");
    const int variant = number_field(cpuinfo, "CPU variant");
    const int part = number_field(cpuinfo, "CPU part");
    const int revision = number_field(cpuinfo, "CPU revision");
    if (implementer < 0 || variant < 0 || part < 0 || revision < 0)
        return false;
    snprintf(out->identity, sizeof out->identity, "0x00000000%02x%xf%03x%x", implementer, variant,
             part, revision);
    strcpy(out->vendor, "Arm");
    snprintf(out->name, sizeof out->name, "Arm implementer 0x%02x, part 0x%03x", implementer, part);
    return true;
}

/* Of the CPU-MF lines, the counter facility's has these and the sampling facility's does not. */
static bool counter_facility(const char *levels, const char *name, char value[static 16])
{
    for (const char *line = first_line(levels); *line; line = next_line(line)) {
        const char *words = after_key(line, "CPU-MF");
        const char *found = words ? memmem(words, strcspn(words, "\n"), name, strlen(name)) : NULL;
        if (found) {
            found += strlen(name);
            snprintf(value, 16, "%.*s", (int)strcspn(found, SPACES "\n"), found);
            return value[0] != '\0';
        }
    }
    return false;
}

static bool name_ibm_z(const struct sf_processor_files *files, struct sf_processor *out)
{
    char maker[17], type[17], words[64], capacity[17], model[17] = "";
    if (!sf_proc_field(files->sysinfo, "Manufacturer", maker, sizeof maker) ||
        !sf_proc_field(files->sysinfo, "Type", type, sizeof type) ||
        !sf_proc_field(files->sysinfo, "Model", words, sizeof words) ||
        sscanf(words, "%16s %16s", capacity, model) < 1)
        return false;

    int length = snprintf(out->identity, sizeof out->identity, "%s,%s,%s%s%s", maker, type,
                          capacity, model[0] ? "," : "", model);
    char version[16], authorization[16];
    if (counter_facility(files->service_levels, "version=", version) &&
        counter_facility(files->service_levels, "authorization=", authorization))
        snprintf(out->identity + length, sizeof out->identity - length, ",%s,%s", version,
                 authorization);

    snprintf(out->vendor, sizeof out->vendor, "%s", maker);
    snprintf(out->name, sizeof out->name, "%s Z type %s", maker, type);
    out->hypervisor = sf_proc_field(files->sysinfo, "VM00 Control Program", words, sizeof words);
    return true;
}

void sf_processor_parse(const struct sf_processor_files *files, hwloc_topology_t hwloc,
                        struct sf_processor *out)
{
    *out = (struct sf_processor){ .family = -1, .model = -1, .stepping = -1 };
    if (name_ibm_z(files, out) || name_arm(files->cpuinfo, out))
        return;
    if (from_cpuinfo(files->cpuinfo, out) || from_hwloc(hwloc, out) ||
        from_modalias(files->modalias, out))
        name_x86(out);
    else
        snprintf(out->identity, sizeof out->identity, "%s", out->name[0] ? out->name : out->vendor);
}

/* Efficiency cores have their own PMU, and in a capture without PMUs, an L2 of another size. */
static bool is_hybrid(const char *root, hwloc_topology_t hwloc)
{
    hwloc_obj_t l2 = hwloc ? hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_L2CACHE, 0) : NULL;
    for (; l2 && l2->next_cousin; l2 = l2->next_cousin)
        if (l2->attr->cache.size != l2->next_cousin->attr->cache.size)
            return true;
    return sf_system_has(root, "/sys/bus/event_source/devices/cpu_atom");
}

void sf_host_identify(const char *root, hwloc_topology_t hwloc, struct sf_processor *out)
{
    char cpuinfo[HEAD_BYTES], modalias[HEAD_BYTES], levels[HEAD_BYTES], sysinfo[4 * HEAD_BYTES];
    sf_system_head(root, "/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    sf_system_head(root, "/sys/devices/system/cpu/modalias", modalias, sizeof modalias);
    sf_system_head(root, "/proc/sysinfo", sysinfo, sizeof sysinfo);
    sf_system_head(root, "/proc/service_levels", levels, sizeof levels);
    sf_processor_parse(&(struct sf_processor_files){ cpuinfo, modalias, sysinfo, levels }, hwloc,
                       out);
    out->hybrid = is_hybrid(root, hwloc);
}
