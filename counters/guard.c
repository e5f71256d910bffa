#include "counters/guard.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/interrupt.h"
#include "counters/discovery.h"
#include "counters/guard_folder.h"
#include "counters/named.h"

struct ward {
    int socket;
    int lock; /* -1 for none */
    bool held;
    char file[32];
    struct sf_journal journal;
    size_t committed; /* of its entries: those whose registers may have changed */
};

struct sf_guard {
    const struct sf_platform *platform;
    struct sf_guard_folder folder; /* its fd is -1 until it is needed */
    pid_t owner;                   /* a forked child must leave the registers alone */
    struct sf_guard *_Atomic next;
    struct ward wards[]; /* beside the platform's sockets */
};

static struct sf_guard *_Atomic open_guards;
static pthread_mutex_t open_guards_lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- Undoing. It allocates nothing, as it also runs in a crash handler. ---- */

static enum sf_status put_back(const struct sf_platform *platform, const struct sf_saved *saved,
                               struct sf_gate gate, size_t *written, struct sf_error *err)
{
    uint64_t now;
    char name[64];
    if (gate.bits) {
        struct sf_register control = saved->reg;
        control.address = gate.address;
        SF_TRY(sf_machine_read_registers(platform->machine, &control, 1, &now, err));
        if (now & gate.bits)
            return SF_OK; /* it is counting for someone else */
    }
    SF_TRY(sf_machine_read_registers(platform->machine, &saved->reg, 1, &now, err));
    const uint64_t mask =
        saved->mask & ~sf_kernel_bits(platform->discovery->layout, &saved->reg, now);
    const uint64_t wanted = (now & ~mask) | (saved->value & mask);
    if (now == wanted && !gate.bits) /* what a run writes must not hang on what it counted */
        return SF_OK;

    SF_TRY(sf_machine_write_registers(platform->machine, &saved->reg, 1, &wanted, err));
    SF_TRY(sf_machine_read_registers(platform->machine, &saved->reg, 1, &now, err));
    if ((now ^ wanted) & mask)
        return sf_fail(err, SF_IO, "%s holds 0x%" PRIx64 " and will not go back to 0x%" PRIx64,
                       sf_register_name(&saved->reg, name), now, wanted);
    ++*written;
    return SF_OK;
}

/* A refusal may pass, and a CPU that went offline has neighbours that reach the same uncore. */
static enum sf_status insist(const struct sf_platform *platform, int socket, struct sf_saved saved,
                             struct sf_permit permit, size_t *written, struct sf_error *err)
{
    const struct sf_topology *topology = &platform->machine->is.topology;
    if (put_back(platform, &saved, permit.gate, written, NULL) == SF_OK)
        return SF_OK;
    enum sf_status status = put_back(platform, &saved, permit.gate, written, err);
    if (status == SF_OK || !permit.socket_wide)
        return status;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        saved.reg.cpu = topology->cpus[i].id;
        if (topology->cpus[i].socket == socket &&
            put_back(platform, &saved, permit.gate, written, NULL) == SF_OK)
            return SF_OK;
    }
    return status;
}

/* The count in an idle counter troubles nobody, and a site's allowlist may forbid writing it. So
 * one that will not go back is no failure, and keeps no later run out. */
static enum sf_status undo(const struct sf_platform *platform, int socket,
                           const struct sf_saved *saved, size_t count, size_t *written,
                           struct sf_error *err)
{
    enum sf_status status = SF_OK;
    for (size_t i = count; i-- > 0;) {
        const struct sf_permit permit = sf_named_permit(platform, socket, &saved[i].reg);
        if (status != SF_OK || permit.gate.bits)
            insist(platform, socket, saved[i], permit, written, NULL);
        else
            status = insist(platform, socket, saved[i], permit, written, err);
    }
    return status;
}

static enum sf_status undo_all(struct sf_guard *guard, struct sf_error *err)
{
    enum sf_status status = SF_OK;
    for (size_t s = 0; guard->owner == getpid() && s < guard->platform->socket_count; s++) {
        const struct ward *ward = &guard->wards[s];
        size_t written = 0;
        enum sf_status one = undo(guard->platform, ward->socket, ward->journal.saved,
                                  ward->committed, &written, status ? NULL : err);
        if (one == SF_OK && ward->committed > 0 && guard->folder.fd >= 0)
            unlinkat(guard->folder.fd, ward->file, 0);
        status = status ? status : one;
    }
    return status;
}

/* Also after exit(), which libgomp calls when it cannot start a thread; and after every other
 * destructor, since one of them may still read counters. */
__attribute__((destructor(101))) static void rescue(void)
{
    for (struct sf_guard *guard = atomic_exchange(&open_guards, NULL); guard; guard = guard->next)
        undo_all(guard, NULL);
}

/* ---- The journal of an earlier run. ---- */

static enum sf_status check_named(const struct sf_platform *platform, int socket,
                                  const struct sf_register *reg, uint64_t mask,
                                  struct sf_error *err)
{
    char name[64];
    const uint64_t writable = sf_named_permit(platform, socket, reg).writable;
    if (writable && !(mask & ~writable))
        return SF_OK;
    return sf_fail(err, SF_INVALID,
                   "bits 0x%" PRIx64 " of %s are not among the controls that we can reach in "
                   "socket %d",
                   mask & ~writable, sf_register_name(reg, name), socket);
}

/* The kill may be days old. An event control or a filter that holds none of the values that the run
 * gave it belongs to whoever has programmed it since. A run's sets each have their own entry. */
static void drop_taken_over(const struct sf_platform *platform, int socket, struct sf_journal *old)
{
    size_t kept = 0;
    for (size_t i = 0; i < old->count; i++) {
        const struct sf_saved saved = old->saved[i];
        const bool whole = (uint32_t)saved.mask == UINT32_MAX &&
                           !sf_named_permit(platform, socket, &saved.reg).gate.bits;
        uint64_t now;
        if (!whole ||
            sf_machine_read_registers(platform->machine, &saved.reg, 1, &now, NULL) != SF_OK ||
            (now & saved.mask) == saved.ours)
            old->saved[kept++] = saved;
    }
    old->count = kept;
}

static enum sf_status replay(const struct sf_guard *guard, const struct ward *ward,
                             struct sf_journal *old, struct sf_recovery *recovery,
                             struct sf_error *err)
{
    const struct sf_platform *platform = guard->platform;
    if (strcmp(old->machine, ward->journal.machine) != 0)
        return sf_fail(err, SF_INVALID, "it is of another kind of machine");
    if (strcmp(old->boot, ward->journal.boot) != 0) {
        recovery->outcome = SF_JOURNAL_VOID;
        return SF_OK;
    }
    for (size_t i = 0; i < old->count; i++)
        SF_TRY(check_named(platform, ward->socket, &old->saved[i].reg, old->saved[i].mask, err));
    drop_taken_over(platform, ward->socket, old);
    recovery->outcome = SF_JOURNAL_UNDONE;
    return undo(platform, ward->socket, old->saved, old->count, &recovery->registers, err);
}

static enum sf_status follow_journal(const struct sf_guard *guard, const struct ward *ward,
                                     struct sf_recovery *recovery, struct sf_error *err)
{
    char *text;
    size_t length;
    SF_TRY(sf_guard_folder_read(&guard->folder, ward->file, SF_JOURNAL_MAX_BYTES, &text, &length,
                                err));
    if (!text)
        return SF_OK;

    struct sf_journal old = { 0 };
    enum sf_status status = sf_journal_parse(text, length, &old, err);
    if (status == SF_OK)
        status = replay(guard, ward, &old, recovery, err);
    free(old.saved);
    free(text);
    if (status != SF_OK)
        return sf_fail(err, status, "cannot undo the killed run that left %s/%s: %s",
                       guard->folder.path, ward->file, err->message);
    return SF_OK;
}

static enum sf_status recover(const struct sf_guard *guard, const struct ward *ward, bool discard,
                              struct sf_recovery *recovery, struct sf_error *err)
{
    struct sf_error why;
    if (follow_journal(guard, ward, recovery, &why) != SF_OK) {
        /* A bad journal is the machine's state, not the user's mistake. */
        if (!discard)
            return sf_fail(err, why.status == SF_INVALID ? SF_UNAVAILABLE : sf_failure(why.status),
                           "%s; 'sfinfo restore --force' discards it", why.message);
        recovery->outcome = SF_JOURNAL_DISCARDED;
    }
    if (recovery->outcome != SF_JOURNAL_NONE && unlinkat(guard->folder.fd, ward->file, 0) != 0)
        return sf_fail_errno(err, "cannot remove %s/%s", guard->folder.path, ward->file);
    return SF_OK;
}

/* ---- Holding sockets. ---- */

enum sf_status sf_guard_open(const struct sf_platform *platform, struct sf_guard **out,
                             struct sf_error *err)
{
    const struct sf_description *is = &platform->machine->is;
    struct sf_guard *guard =
        calloc(1, sizeof *guard + platform->socket_count * sizeof *guard->wards);
    if (!guard)
        return sf_fail_memory(err);
    guard->platform = platform;
    guard->folder.fd = -1;
    guard->owner = getpid();
    for (size_t s = 0; s < platform->socket_count; s++) {
        struct ward *ward = &guard->wards[s];
        *ward = (struct ward){ .socket = platform->sockets[s].id, .lock = -1 };
        snprintf(ward->file, sizeof ward->file, "socket%d.journal", ward->socket);
        snprintf(ward->journal.machine, sizeof ward->journal.machine, "%s%s",
                 is->simulated ? "simulated " : "", is->processor.identity);
        snprintf(ward->journal.boot, sizeof ward->journal.boot, "%s", is->settings.boot);
    }

    pthread_mutex_lock(&open_guards_lock);
    guard->next = open_guards;
    open_guards = guard;
    pthread_mutex_unlock(&open_guards_lock);
    sf_interrupt_on_crash(rescue);
    *out = guard;
    return SF_OK;
}

static struct ward *ward_of(struct sf_guard *guard, int socket)
{
    return &guard->wards[sf_platform_socket(guard->platform, socket) - guard->platform->sockets];
}

static enum sf_status lock(struct sf_guard *guard, struct ward *ward, bool shared,
                           struct sf_error *err)
{
    const char *path = guard->platform->machine->is.guard_folder;
    if (!path || ward->lock >= 0)
        return SF_OK;
    if (guard->folder.fd < 0)
        SF_TRY(sf_guard_folder_open(path, &guard->folder, err));

    const struct sf_platform_options *options = &guard->platform->options;
    struct sf_error why;
    const enum sf_status status =
        sf_guard_folder_lock(&guard->folder, ward->socket, shared, false, &ward->lock, &why);
    if (status == SF_OK)
        return SF_OK;
    if (status != SF_BUSY || !options->wait)
        return sf_fail(err, status, "%s%s", why.message,
                       status == SF_BUSY ? "; --wait queues for them" : "");
    if (options->on_wait)
        options->on_wait(why.message);
    return sf_guard_folder_lock(&guard->folder, ward->socket, shared, true, &ward->lock, err);
}

enum sf_status sf_guard_recover(struct sf_guard *guard, int socket, bool discard,
                                struct sf_recovery *out, struct sf_error *err)
{
    struct ward *ward = ward_of(guard, socket);
    *out = (struct sf_recovery){ 0 };
    SF_TRY(lock(guard, ward, false, err));
    if (ward->lock >= 0 && !ward->held)
        SF_TRY(recover(guard, ward, discard, out, err));
    ward->held = true;
    return SF_OK;
}

enum sf_status sf_guard_hold(struct sf_guard *guard, int socket, struct sf_error *err)
{
    struct sf_recovery recovery;
    return sf_guard_recover(guard, socket, false, &recovery, err);
}

enum sf_status sf_guard_share(struct sf_guard *guard, int socket, struct sf_error *err)
{
    struct sf_error why;
    const enum sf_status status = lock(guard, ward_of(guard, socket), true, &why);
    if (status == SF_BUSY || status == SF_INTERRUPTED)
        return sf_fail(err, status, "%s", why.message);
    return SF_OK;
}

enum sf_status sf_guard_save(struct sf_guard *guard, int socket, struct sf_saved saved,
                             struct sf_error *err)
{
    struct sf_journal *journal = &ward_of(guard, socket)->journal;
    SF_TRY(check_named(guard->platform, socket, &saved.reg, saved.mask, err));
    saved.value &= saved.mask;
    return SF_APPEND(journal->saved, journal->count, saved) ? SF_OK : sf_fail_memory(err);
}

enum sf_status sf_guard_save_count(struct sf_guard *guard, int socket, struct sf_register counter,
                                   uint64_t count, struct sf_error *err)
{
    struct sf_journal *journal = &ward_of(guard, socket)->journal;
    const uint64_t mask = sf_named_permit(guard->platform, socket, &counter).writable;
    const struct sf_saved saved = { counter, mask, .value = count & mask };
    return !mask || SF_APPEND(journal->saved, journal->count, saved) ? SF_OK : sf_fail_memory(err);
}

static enum sf_status write_journal(const struct sf_guard *guard, const struct ward *ward,
                                    struct sf_error *err)
{
    char *text = sf_journal_format(&ward->journal);
    enum sf_status status =
        text ? sf_guard_folder_write(&guard->folder, ward->file, text, err) : sf_fail_memory(err);
    free(text);
    return status;
}

enum sf_status sf_guard_commit(struct sf_guard *guard, struct sf_error *err)
{
    for (size_t s = 0; s < guard->platform->socket_count; s++) {
        struct ward *ward = &guard->wards[s];
        if (ward->committed < ward->journal.count && ward->lock >= 0)
            SF_TRY(write_journal(guard, ward, err));
        ward->committed = ward->journal.count;
    }
    return SF_OK;
}

enum sf_status sf_guard_close(struct sf_guard *guard, struct sf_error *err)
{
    if (!guard)
        return SF_OK;
    struct sf_error why;
    const enum sf_status status = undo_all(guard, &why);
    if (status != SF_OK)
        sf_error_set(err, SF_IO, "a register is left changed: %s%s", why.message,
                     guard->folder.fd >= 0 ? "; 'sfinfo restore' tries again" : "");

    pthread_mutex_lock(&open_guards_lock);
    struct sf_guard *_Atomic *link = &open_guards;
    while (*link && *link != guard)
        link = &(*link)->next;
    if (*link)
        *link = guard->next;
    pthread_mutex_unlock(&open_guards_lock);

    for (size_t s = 0; s < guard->platform->socket_count; s++) {
        if (guard->wards[s].lock >= 0)
            close(guard->wards[s].lock);
        free(guard->wards[s].journal.saved);
    }
    if (guard->folder.fd >= 0)
        close(guard->folder.fd);
    free(guard);
    return status == SF_OK ? SF_OK : SF_IO;
}
