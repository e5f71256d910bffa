/* A capture holds only the files, and the lines of them, that are named here. So no host name or
 * serial number gets in, wherever a later kernel may show one. */
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "report/json.h"
#include "report/text.h"
#include "tools/sfinfo/commands.h"
#include "tools/sfinfo/describe.h"
#include "tools/sfinfo/findings.h"

#define SYSTEM "/sys/devices/system/"

enum { MAX_FILE_BYTES = 256 << 20 };

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo capture [DIR] [OPTION]...\n"
             "Save what a bug report needs in a new folder (sfkit-capture), without host\n"
             "names or serial numbers. 'sfinfo --sysroot DIR' replays it on any machine.",
    .options = sfinfo_options,
    .max_operands = 1,
};

static const struct source {
    const char *files; /* a pattern with braces, for glob() */
    const char *lines; /* one with @(|), for fnmatch(); NULL for the whole file */
    bool name_only;    /* its being there is all that it says */
} sources[] = {
    { .files = "/proc/cpuinfo",
      .lines = "@(|@(processor|vendor_id|cpu family|model|model name|stepping|microcode|cpu|flags|"
               "Features|CPU @(implementer|architecture|variant|part|revision))*([ \t]):*)" },
    { .files = "/proc/sysinfo", .lines = "@(Manufacturer|Type|Model|VM00 Control Program):*" },
    { .files = "/proc/service_levels", .lines = "CPU-MF:*" },
    { .files = "/proc/iomem", .lines = "*: PCI @(MMCONFIG|ECAM) *" },
    { .files = "/proc/zoneinfo", .lines = "*( )@(Node |spanned |start_pfn:)*" },
    { .files = "/proc/meminfo", .lines = "@(MemTotal|Huge)*" },
    { .files = "/proc/sys/kernel/{osrelease,nmi_watchdog,perf_event_paranoid}" },
    { .files = SYSTEM "cpu/{online,possible,present,modalias}" },
    { .files = SYSTEM "cpu/cpu[0-9]*/{online,cpufreq/scaling_governor}" },
    { .files = SYSTEM "cpu/cpu[0-9]*/topology/*_{id,cpus,siblings}" },
    { .files = SYSTEM "cpu/cpu[0-9]*/cache/index[0-9]*/{level,type,size,shared_cpu_map,"
                      "coherency_line_size,number_of_sets,physical_line_partition}" },
    { .files = SYSTEM "node/{online,possible}" },
    { .files = SYSTEM "node/node[0-9]*/{cpumap,distance,access[01]/initiators/*_latency}" },
    { .files = SYSTEM "node/node[0-9]*/meminfo", .lines = "*@(MemTotal|Huge)*" },
    { .files = SYSTEM "node/node[0-9]*/{memory,access[01]/initiators/node}[0-9]*",
      .name_only = true },
    { .files = SYSTEM "memory/block_size_bytes" },
    { .files = "/sys/bus/pci/devices/*/{vendor,device,class,numa_node}" },
    { .files = "/sys/bus/event_source/devices/*/{type,alias,cpus,cpumask,format/*,events/*}" },
    { .files = "/sys/firmware/acpi/tables/MCFG*" },
    { .files = "/sys/kernel/{security/lockdown,mm/transparent_hugepage/enabled}" },
    { .files = "/sys/module/msr/parameters/allow_writes" },
};

struct capture {
    const char *root, *folder;
    size_t files;
};

static enum sf_status write_file(char *path, const void *data, size_t length, struct sf_error *err)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    enum sf_status status = sf_make_folders(path, err);
    *slash = '/';
    return status == SF_OK ? sf_file_replace(path, data, length, err) : status;
}

/* `name` starts with a slash. */
static enum sf_status save(struct capture *capture, const char *name, const void *data,
                           size_t length, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(sf_interrupt_check(err));
    SF_TRY(sf_path(path, err, "%s%s", capture->folder, name));
    sf_caller_enter();
    enum sf_status status = write_file(path, data, length, err);
    sf_caller_leave();
    capture->files++;
    return status;
}

/* Moves the matching lines to the front, and gives their length. */
static size_t keep_lines(char *text, const char *pattern)
{
    size_t kept = 0;
    for (char *rest = text; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (fnmatch(pattern, line, FNM_EXTMATCH) == 0) {
            const size_t length = strlen(line);
            memmove(text + kept, line, length + 1);
            kept += length;
            text[kept++] = '\n';
        }
    }
    return kept;
}

/* What cannot be read is left out: most machines lack some of these files. */
static enum sf_status copy(struct capture *capture, const struct source *source, const char *path,
                           struct sf_error *err)
{
    const char *name = path + strlen(capture->root);
    if (source->name_only)
        return save(capture, name, "", 0, err);

    struct stat about;
    char *data;
    size_t length;
    if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode) ||
        sf_file_read(path, MAX_FILE_BYTES, &data, &length, NULL) != SF_OK)
        return SF_OK;
    if (source->lines)
        length = keep_lines(data, source->lines);
    enum sf_status status = save(capture, name, data, length, err);
    free(data);
    return status;
}

static enum sf_status copy_all(struct capture *capture, const struct source *source,
                               struct sf_error *err)
{
    struct sf_text pattern = { 0 };
    for (const char *at = capture->root; *at; at++)
        sf_text_printf(&pattern, "%s%c", strchr("\\*?[{},", *at) ? "\\" : "", *at);
    sf_text_add(&pattern, source->files, strlen(source->files) + 1);

    glob_t found = { 0 };
    const bool failed =
        pattern.failed || glob(pattern.data, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE;
    enum sf_status status = failed ? sf_fail_memory(err) : SF_OK;
    for (size_t i = 0; status == SF_OK && i < found.gl_pathc; i++)
        status = copy(capture, source, found.gl_pathv[i], err);
    globfree(&found);
    sf_text_free(&pattern);
    return status;
}

/* As a root cgroup's, since the real one's name may be a user's or a job's. */
static enum sf_status save_cpuset(struct capture *capture, const struct sf_topology *topology,
                                  struct sf_error *err)
{
    static const char *const files[][2] = {
        { "/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n" },
        { "/proc/self/cpuset", "/\n" },
        { "/sys/fs/cgroup/cgroup.controllers", "cpuset\n" },
    };
    for (size_t i = 0; i < SF_COUNT(files); i++)
        SF_TRY(save(capture, files[i][0], files[i][1], strlen(files[i][1]), err));

    char *cpus = sfinfo_cpu_list(topology, sfinfo_cpu_is_allowed, 0);
    if (!cpus)
        return sf_fail_memory(err);
    enum sf_status status =
        save(capture, "/sys/fs/cgroup/cpuset.cpus.effective", cpus, strlen(cpus), err);
    free(cpus);
    return status;
}

/* Releases `object`. */
static enum sf_status save_json(struct capture *capture, const char *name, json_t *object,
                                struct sf_error *err)
{
    json_object_update_new(object, json_pack("{siss}", "format_version", SFINFO_CAPTURE_VERSION,
                                             "sfkit", SFKIT_VERSION));
    char *text = json_dumps(object, JSON_INDENT(2));
    json_decref(object);
    enum sf_status status =
        text ? save(capture, name, text, strlen(text), err) : sf_fail_memory(err);
    free(text);
    return status;
}

static enum sf_status save_findings(struct capture *capture, const struct examination *exam,
                                    struct sf_error *err)
{
    struct findings all;
    findings_gather(exam, &all);
    SF_TRY(save_json(capture, "/" SFINFO_FINDINGS_FILE, findings_json(exam, &all), err));
    if (!exam->platform)
        return SF_OK;
    SF_TRY(save_cpuset(capture, &exam->machine->is.topology, err));
    return save_json(capture, "/sfinfo/topology.json", sfinfo_topology_json(exam->platform), err);
}

static enum sf_status make_new_folder(const char *folder, struct sf_error *err)
{
    sf_caller_enter();
    const int cause = mkdir(folder, 0777) == 0 ? 0 : errno;
    sf_caller_leave();
    if (cause == 0)
        return SF_OK;
    return sf_fail(err, SF_INVALID, "cannot create %s: %s%s", folder, strerror(cause),
                   cause == EEXIST ? "; a capture needs a new folder" : "");
}

static enum sf_status capture_machine(struct capture *capture, struct sf_error *err)
{
    struct examination exam = { 0 };
    SF_TRY(findings_prepare(&exam, err));
    if (exam.machine->is.simulated)
        return sf_fail(err, SF_INVALID, "a simulated machine needs no capture: report its SPEC");
    if (!cli.machine.sysroot && findings_of_capture(&exam))
        return sf_fail(err, SF_INVALID,
                       "hwloc's variables select another machine; unset them, or use --sysroot");

    SF_TRY(make_new_folder(capture->folder, err));
    for (size_t i = 0; i < SF_COUNT(sources); i++)
        SF_TRY(copy_all(capture, &sources[i], err));
    SF_TRY(save_findings(capture, &exam, err));

    if (cli.json)
        return cli_print_json(false,
                              json_pack("{sosI}", "folder", sf_json_text(capture->folder), "files",
                                        (json_int_t)capture->files),
                              err);
    cli_note("saved %zu files in %s; pack it with tar and attach it to your report", capture->files,
             capture->folder);
    return SF_OK;
}

int sfinfo_capture(int argc, char **argv)
{
    struct sf_error err;
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    struct capture capture = {
        .root = cli.machine.sysroot ? cli.machine.sysroot : "",
        .folder = arguments.operand_count > 0 ? arguments.operands[0] : "sfkit-capture",
    };
    return cli_finish(capture_machine(&capture, &err), &err);
}
