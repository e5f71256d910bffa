/* devices SPEC FOLDER CPUS: serves a simulated Xeon's registers as the kernel's files, so that they
 * outlive the programs that use them. Under FOLDER it mounts:
 *
 *   msr/N/msr                      the msr driver's /dev/cpu
 *   safe/N/msr_safe, safe/msr_*    msr-safe's /dev/cpu, with its allowlist and batch call
 *   pci/ADDRESS/config, ...        /sys/bus/pci/devices
 *   status                         "DIGEST WRITES BATCHES": every control's digest, and two counts
 *   trap                           takes "N SIGNAL": the Nth write from now earns its writer that
 *                                  signal once it is done, or with signal 0 is refused
 */
#define FUSE_USE_VERSION 35
#include <errno.h>
#include <fuse.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "sim/sim.h"

enum { MOST_FILES = 8192, MOST_ALLOWED = 4096, MOST_ENTRIES = 4096 };

enum kind { TEXT, MSR, MSR_SAFE, BATCH, ALLOWLIST, CONFIG, STATUS, TRAP };

static struct file {
    char path[64], text[64];
    enum kind kind;
    int cpu;
    struct sf_pci_address pci;
} files[MOST_FILES];
static size_t file_count;

static struct allowed {
    uint64_t number, write_mask;
} allowlist[MOST_ALLOWED];
static size_t allowed_count;

static struct sf_machine *machine;
static uint64_t real_ns, writes, batches, trapped_write;
static int trap_signal, cpus;

static SF_PRINTF(2, 3) struct file *add_file(enum kind kind, const char *format, ...)
{
    struct file *file = &files[file_count++];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file->path, sizeof file->path, format, arguments);
    va_end(arguments);
    file->kind = kind;
    return file;
}

static void add_function(const struct sf_pci_function *function)
{
    const struct sf_pci_address at = function->address;
    char name[32];
    snprintf(name, sizeof name, "/pci/%04x:%02x:%02x.%x", at.segment, at.bus, at.device,
             at.function);
    add_file(CONFIG, "%s/config", name)->pci = at;
    sprintf(add_file(TEXT, "%s/vendor", name)->text, "0x%04x\n", function->vendor);
    sprintf(add_file(TEXT, "%s/device", name)->text, "0x%04x\n", function->id);
    sprintf(add_file(TEXT, "%s/numa_node", name)->text, "%d\n", function->node);
    sprintf(add_file(TEXT, "%s/class", name)->text, "0x088000\n");
    sprintf(add_file(TEXT, "%s/irq", name)->text, "0\n");
    add_file(TEXT, "%s/resource", name);
}

static void add_files(void)
{
    for (int cpu = 0; cpu < cpus; cpu++) {
        add_file(MSR, "/msr/%d/msr", cpu)->cpu = cpu;
        add_file(MSR_SAFE, "/safe/%d/msr_safe", cpu)->cpu = cpu;
    }
    add_file(BATCH, "/safe/msr_batch");
    add_file(ALLOWLIST, "/safe/msr_allowlist");
    add_file(STATUS, "/status");
    add_file(TRAP, "/trap");
    const struct sf_pci_function *functions;
    size_t count;
    sf_machine_list_pci(machine, &functions, &count, NULL);
    for (size_t i = 0; i < count; i++)
        add_function(&functions[i]);
}

/* ---- Registers. Each returns 0 or a negated errno. ---- */

static void keep_time(void)
{
    const uint64_t now = sf_monotonic_ns();
    sf_sim_advance(machine, now - real_ns);
    real_ns = now;
}

static int read_register(struct sf_register reg, uint64_t *value)
{
    keep_time();
    return sf_sim_peek(machine, reg, value) ? 0 : -EIO;
}

static int write_register(struct sf_register reg, uint64_t value)
{
    keep_time();
    const bool trapped = ++writes == trapped_write;
    if (trapped && trap_signal == 0)
        return -EACCES;
    if (sf_machine_write_registers(machine, &reg, 1, &value, NULL) != SF_OK)
        return -EIO;
    if (trapped)
        kill(fuse_get_context()->pid, trap_signal);
    return 0;
}

/* This computer may have more CPUs than the simulated one. */
static struct sf_register msr(int cpu, uint64_t number)
{
    return sf_msr(cpu % (int)machine->is.topology.cpu_count, number);
}

static const struct allowed *find_allowed(uint64_t number)
{
    for (size_t i = 0; i < allowed_count; i++)
        if (allowlist[i].number == number)
            return &allowlist[i];
    return NULL;
}

static int check_allowed(uint64_t number, bool writing)
{
    const struct allowed *allowed = find_allowed(number);
    return allowed && (!writing || allowed->write_mask) ? 0 : -EACCES;
}

/* msr-safe keeps the bits outside the write mask without a word. */
static int access_safely(int cpu, uint64_t number, bool writing, uint64_t *value)
{
    uint64_t old = 0;
    int result = check_allowed(number, writing);
    if (result == 0)
        result = read_register(msr(cpu, number), writing ? &old : value);
    if (result != 0 || !writing)
        return result;
    const uint64_t mask = find_allowed(number)->write_mask;
    return write_register(msr(cpu, number), (old & ~mask) | (*value & mask));
}

static int access_file(const struct file *file, off_t offset, size_t size, bool writing,
                       uint64_t *value)
{
    if (size != (file->kind == CONFIG ? 4 : 8))
        return -EINVAL;
    if (file->kind == MSR_SAFE)
        return access_safely(file->cpu, offset, writing, value);
    const struct sf_register reg =
        file->kind == MSR ? msr(file->cpu, offset) : sf_config(file->pci, offset);
    return writing ? write_register(reg, *value) : read_register(reg, value);
}

/* ---- msr-safe's batch call, laid out here a second time so that it can judge ours. ---- */

struct batch_entry {
    uint16_t cpu, is_read;
    int32_t error;
    uint32_t number, padding;
    uint64_t value, write_mask;
};

struct batch {
    uint32_t count, version;
    void *entries;
};

#define BATCH_CALL 0xc01063a2

/* One refused entry stops the whole batch before it runs. */
static int run_batch(struct batch_entry *entries, size_t count)
{
    int result = 0;
    for (struct batch_entry *e = entries; e < entries + count; e++) {
        e->error = e->cpu < cpus ? check_allowed(e->number, !e->is_read) : -ENXIO;
        result = result ? result : e->error;
    }
    if (result != 0)
        return result;
    for (struct batch_entry *e = entries; e < entries + count; e++) {
        e->error = access_safely(e->cpu, e->number, !e->is_read, &e->value);
        result = result ? result : e->error;
    }
    return result;
}

/* FUSE passes the argument, but not what it points to. */
static int on_ioctl(const char *path, unsigned call, void *argument, struct fuse_file_info *info,
                    unsigned flags, void *data)
{
    (void)path, (void)argument, (void)flags;
    static struct batch_entry entries[MOST_ENTRIES];
    const struct batch *batch = data;
    if (files[info->fh].kind != BATCH || call != BATCH_CALL)
        return -ENOTTY;
    if (batch->count == 0 || batch->count > MOST_ENTRIES)
        return -EINVAL;

    const pid_t caller = fuse_get_context()->pid;
    const struct iovec ours = { entries, batch->count * sizeof *entries };
    const struct iovec theirs = { batch->entries, ours.iov_len };
    if (process_vm_readv(caller, &ours, 1, &theirs, 1, 0) < 0)
        return -EFAULT;
    batches++;
    const int result = run_batch(entries, batch->count);
    return process_vm_writev(caller, &ours, 1, &theirs, 1, 0) < 0 ? -EFAULT : result;
}

/* ---- The file system. ---- */

/* The name in `folder` that leads to the file, or NULL. */
static const char *below(const struct file *file, const char *folder)
{
    const size_t length = folder[1] ? strlen(folder) : 0;
    const bool inside = strncmp(file->path, folder, length) == 0 && file->path[length] == '/';
    return inside ? file->path + length + 1 : NULL;
}

static int on_getattr(const char *path, struct stat *out, struct fuse_file_info *info)
{
    (void)info;
    for (const struct file *file = files; file < files + file_count; file++)
        if (strcmp(file->path, path) == 0 || below(file, path)) {
            *out = (struct stat){ .st_mode = below(file, path) ? S_IFDIR | 0755 : S_IFREG | 0600,
                                  .st_nlink = 1 };
            return 0;
        }
    return -ENOENT;
}

static int on_readdir(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset,
                      struct fuse_file_info *info, enum fuse_readdir_flags flags)
{
    (void)offset, (void)info, (void)flags;
    char last[64] = "", name[64];
    for (const struct file *file = files; file < files + file_count; file++) {
        const char *rest = below(file, path);
        if (!rest)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "/"), rest);
        if (strcmp(name, last) != 0)
            fill(buffer, name, NULL, 0, 0);
        memcpy(last, name, sizeof last);
    }
    return 0;
}

static int on_open(const char *path, struct fuse_file_info *info)
{
    info->direct_io = true;
    for (info->fh = 0; info->fh < file_count; info->fh++)
        if (strcmp(files[info->fh].path, path) == 0)
            return 0;
    return -ENOENT;
}

static int on_read(const char *path, char *buffer, size_t size, off_t offset,
                   struct fuse_file_info *info)
{
    (void)path;
    struct file *file = &files[info->fh];
    if (file->kind == MSR || file->kind == MSR_SAFE || file->kind == CONFIG) {
        uint64_t value = 0;
        const int result = access_file(file, offset, size, false, &value);
        if (result == 0)
            memcpy(buffer, &value, size);
        return result ? result : (int)size;
    }
    if (file->kind == STATUS && offset == 0)
        snprintf(file->text, sizeof file->text, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
                 sf_sim_controls(machine), writes, batches);
    if ((size_t)offset >= strlen(file->text))
        return 0;
    const size_t length = strnlen(file->text + offset, size);
    memcpy(buffer, file->text + offset, length);
    return (int)length;
}

/* "0xMSR 0xMASK" a line, with comments after '#'. Like the driver, it takes one whole write. */
static int set_allowlist(char *text)
{
    allowed_count = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        if (!line[strspn(line, " \t")])
            continue;
        char *mask, *end;
        const uint64_t number = strtoull(line, &mask, 0), write_mask = strtoull(mask, &end, 0);
        if (end == mask || allowed_count == MOST_ALLOWED || find_allowed(number))
            return -EINVAL;
        allowlist[allowed_count++] = (struct allowed){ number, write_mask };
    }
    return 0;
}

static int set_trap(const char *text)
{
    char *rest;
    trapped_write = writes + strtoull(text, &rest, 10);
    trap_signal = (int)strtol(rest, NULL, 10);
    return 0;
}

static int on_write(const char *path, const char *buffer, size_t size, off_t offset,
                    struct fuse_file_info *info)
{
    (void)path;
    const struct file *file = &files[info->fh];
    int result = -EINVAL;
    if (file->kind == MSR || file->kind == MSR_SAFE || file->kind == CONFIG) {
        uint64_t value = 0;
        memcpy(&value, buffer, size < sizeof value ? size : sizeof value);
        result = access_file(file, offset, size, true, &value);
    } else if (file->kind == ALLOWLIST || file->kind == TRAP) {
        char *text = strndup(buffer, size);
        result = !text ? -ENOMEM : file->kind == TRAP ? set_trap(text) : set_allowlist(text);
        free(text);
    }
    return result ? result : (int)size;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    (void)connection, (void)config;
    puts("ready");
    fflush(stdout);
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .init = on_init,
        .getattr = on_getattr,
        .readdir = on_readdir,
        .open = on_open,
        .read = on_read,
        .write = on_write,
        .ioctl = on_ioctl,
    };
    struct sf_error err = { .message = "usage: devices SPEC FOLDER CPUS" };
    cpus = argc == 4 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (cpus < 1 || cpus > MOST_FILES / 4 ||
        sf_machine_open(&(struct sf_machine_options){ .spec = argv[1] }, &machine, &err) != SF_OK) {
        fprintf(stderr, "devices: %s\n", err.message);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    add_files();
    real_ns = sf_monotonic_ns();

    char *arguments[] = { argv[0], "-f", "-s", argv[2], NULL };
    const int status = fuse_main(SF_COUNT(arguments) - 1, arguments, &operations, NULL);
    sf_machine_close(machine);
    return status;
}
