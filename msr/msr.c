#include "msr/msr.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "msr/batch.h"
#include "msr/explain.h"

enum { BATCH_ENTRIES = 128, MAX_BORROWERS = 8 };

struct sf_msrs {
    const char *root;
    bool safe;
    int cpu_limit;
    _Atomic bool batching; /* until the batch device turns out to be absent or another version */
    _Atomic int batch_fd;
    _Atomic int borrowers; /* threads that hold a descriptor which is not in `fds` */
    _Atomic int fds[];     /* by CPU; -1 until opened */
};

/* Exactly one of `in` and `out` is set. */
struct transfer {
    const struct sf_register *registers;
    size_t count;
    uint64_t *in;
    const uint64_t *out;
};

struct sf_msrs *sf_msrs_new(const char *root, int cpu_limit, bool safe)
{
    struct sf_msrs *msrs = malloc(sizeof *msrs + cpu_limit * sizeof *msrs->fds);
    if (!msrs)
        return NULL;
    *msrs = (struct sf_msrs){
        .root = root, .safe = safe, .cpu_limit = cpu_limit, .batching = safe, .batch_fd = -1
    };
    for (int cpu = 0; cpu < cpu_limit; cpu++)
        atomic_init(&msrs->fds[cpu], -1);
    return msrs;
}

void sf_msrs_free(struct sf_msrs *msrs)
{
    if (!msrs)
        return;
    for (int cpu = 0; cpu < msrs->cpu_limit; cpu++)
        if (msrs->fds[cpu] >= 0)
            close(msrs->fds[cpu]);
    if (msrs->batch_fd >= 0)
        close(msrs->batch_fd);
    free(msrs);
}

static int open_device(const char *path)
{
    int fd;
    do
        fd = open(path, O_RDWR | O_CLOEXEC);
    while (sf_descriptors_retry(fd));
    return fd;
}

/* If two threads race, the slot keeps the winner's descriptor. */
static bool keep(_Atomic int *slot, int fd)
{
    int empty = -1;
    return atomic_compare_exchange_strong(slot, &empty, fd);
}

static struct sf_msr_failure failure(const struct sf_msrs *msrs, int cpu, int cause)
{
    return (struct sf_msr_failure){
        .root = msrs->root, .safe = msrs->safe, .cpu = cpu, .cause = cause
    };
}

static enum sf_status device_path(const struct sf_msrs *msrs, int cpu, char path[static PATH_MAX],
                                  struct sf_error *err)
{
    return sf_path(path, err, "%s/dev/cpu/%d/%s", msrs->root, cpu, msrs->safe ? "msr_safe" : "msr");
}

enum sf_status sf_msrs_check_driver(struct sf_msrs *msrs, int cpu, struct sf_error *err)
{
    char path[PATH_MAX];
    SF_TRY(device_path(msrs, cpu, path, err));
    return access(path, F_OK) == 0 ? SF_OK : sf_msr_explain_open(failure(msrs, cpu, errno), err);
}

/* A CPU's descriptor stays open while they are plentiful. Near the hard limit it is opened for
 * each access, by a few threads at a time, so that any number of CPUs can still be served. */
static enum sf_status borrow(struct sf_msrs *msrs, int cpu, int *fd, struct sf_error *err)
{
    if (cpu < 0 || cpu >= msrs->cpu_limit)
        return sf_fail(err, SF_UNAVAILABLE, "CPU %d is offline or does not exist", cpu);
    if ((*fd = msrs->fds[cpu]) >= 0)
        return SF_OK;

    char path[PATH_MAX];
    SF_TRY(device_path(msrs, cpu, path, err));
    while (msrs->borrowers++ >= MAX_BORROWERS) {
        msrs->borrowers--;
        sched_yield();
    }
    *fd = open_device(path);
    if (*fd < 0 || (!sf_descriptors_scarce(*fd) && keep(&msrs->fds[cpu], *fd)))
        msrs->borrowers--;
    return *fd >= 0 ? SF_OK : sf_msr_explain_open(failure(msrs, cpu, errno), err);
}

static void give_back(struct sf_msrs *msrs, int cpu, int fd)
{
    if (fd != msrs->fds[cpu]) {
        close(fd);
        msrs->borrowers--;
    }
}

static bool can_batch(struct sf_msrs *msrs)
{
    char path[PATH_MAX];
    if (!msrs->batching || msrs->batch_fd >= 0)
        return msrs->batching;
    const int fd =
        sf_path(path, NULL, "%s/dev/cpu/msr_batch", msrs->root) == SF_OK ? open_device(path) : -1;
    if (fd < 0)
        msrs->batching = false;
    else if (!keep(&msrs->batch_fd, fd))
        close(fd);
    return msrs->batching;
}

enum sf_status sf_msrs_check_open(struct sf_msrs *msrs, int cpu, struct sf_error *err)
{
    int fd;
    if (can_batch(msrs))
        return SF_OK;
    SF_TRY(borrow(msrs, cpu, &fd, err));
    give_back(msrs, cpu, fd);
    return SF_OK;
}

/* Puts the register's name before the cause in `err`. */
static enum sf_status blame(const struct transfer *t, size_t i, enum sf_status status,
                            struct sf_error *err)
{
    char name[64];
    return sf_fail(err, status, "cannot %s %s: %s", t->out ? "write" : "read",
                   sf_register_name(&t->registers[i], name), err ? err->message : "");
}

static enum sf_status refused(const struct sf_msrs *msrs, const struct transfer *t, size_t i,
                              int cause, struct sf_error *err)
{
    struct sf_msr_failure what = failure(msrs, t->registers[i].cpu, cause);
    return blame(t, i, sf_msr_explain_access(what, t->out != NULL, err), err);
}

static enum sf_status transfer_one(struct sf_msrs *msrs, const struct transfer *t, size_t i,
                                   struct sf_error *err)
{
    const struct sf_register *reg = &t->registers[i];
    int fd;
    enum sf_status status = borrow(msrs, reg->cpu, &fd, err);
    if (status != SF_OK)
        return blame(t, i, status, err);

    ssize_t done = TEMP_FAILURE_RETRY(t->out ? pwrite(fd, &t->out[i], 8, (off_t)reg->address)
                                             : pread(fd, &t->in[i], 8, (off_t)reg->address));
    const int cause = done < 0 ? errno : EIO;
    give_back(msrs, reg->cpu, fd);
    return done == 8 ? SF_OK : refused(msrs, t, i, cause, err);
}

/* The driver serves CPUs side by side, so writes keep their order only within one CPU. */
static size_t fill_batch(const struct transfer *t, size_t first, struct sf_msr_batch_entry *entries)
{
    size_t count = 0;
    for (size_t i = first; i < t->count && count < BATCH_ENTRIES; i++) {
        const struct sf_register *reg = &t->registers[i];
        if (t->out && reg->cpu != t->registers[first].cpu)
            break;
        entries[count++] = (struct sf_msr_batch_entry){
            .cpu = reg->cpu,
            .is_read = !t->out,
            .number = reg->address,
            .value = t->out ? t->out[i] : 0,
        };
    }
    return count;
}

/* Moves *next past the registers that it served. */
static enum sf_status transfer_batch(struct sf_msrs *msrs, const struct transfer *t, size_t *next,
                                     struct sf_error *err)
{
    struct sf_msr_batch_entry entries[BATCH_ENTRIES];
    const size_t first = *next, count = fill_batch(t, first, entries);
    struct sf_msr_batch batch = { count, SF_MSR_BATCH_VERSION, entries };
    const int result = TEMP_FAILURE_RETRY(ioctl(msrs->batch_fd, SF_MSR_BATCH_CALL, &batch));

    for (size_t i = 0; i < count; i++)
        if (entries[i].error != 0)
            return refused(msrs, t, first + i, abs(entries[i].error), err);
    if (result < 0) {
        msrs->batching = false; /* it refused the call itself, and ran none of it */
        return SF_OK;
    }
    for (size_t i = 0; t->in && i < count; i++)
        t->in[first + i] = entries[i].value;
    *next += count;
    return SF_OK;
}

static enum sf_status transfer(struct sf_msrs *msrs, const struct transfer *t, struct sf_error *err)
{
    for (size_t next = 0; next < t->count;)
        SF_TRY(can_batch(msrs) ? transfer_batch(msrs, t, &next, err)
                               : transfer_one(msrs, t, next++, err));
    return SF_OK;
}

enum sf_status sf_msrs_read(struct sf_msrs *msrs, const struct sf_register *registers, size_t count,
                            uint64_t *values, struct sf_error *err)
{
    return transfer(msrs, &(struct transfer){ registers, count, .in = values }, err);
}

enum sf_status sf_msrs_write(struct sf_msrs *msrs, const struct sf_register *registers,
                             size_t count, const uint64_t *values, struct sf_error *err)
{
    return transfer(msrs, &(struct transfer){ registers, count, .out = values }, err);
}
