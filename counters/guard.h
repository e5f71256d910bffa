/* Keeps other sfkit runs off a socket, and puts its registers back however this one ends: on
 * closing, on exit() or a crash, and through the journal after a kill. */
#pragma once

#include "counters/journal.h"
#include "counters/platform.h"

struct sf_guard;

/* What became of the journal of an earlier run. */
struct sf_recovery {
    enum { SF_JOURNAL_NONE, SF_JOURNAL_UNDONE, SF_JOURNAL_VOID, SF_JOURNAL_DISCARDED } outcome;
    size_t registers; /* that had to be written */
};

enum sf_status sf_guard_open(const struct sf_platform *platform, struct sf_guard **out,
                             struct sf_error *err);

/* Undoes every change, newest first, and goes on past a register that will not go back. The journal
 * stays only then. Takes NULL. */
enum sf_status sf_guard_close(struct sf_guard *guard, struct sf_error *err);

/* Take sockets in ascending order, so that waiting runs cannot deadlock. */

/* Locks the socket and undoes what a killed run left there. */
enum sf_status sf_guard_hold(struct sf_guard *guard, int socket, struct sf_error *err);

/* The same, and tells what it found. With `discard`, a journal that cannot be undone is removed. */
enum sf_status sf_guard_recover(struct sf_guard *guard, int socket, bool discard,
                                struct sf_recovery *out, struct sf_error *err);

/* For counting through the kernel, which arbitrates among its own users but knows nothing of a run
 * that writes registers. A user who may not write to the folder only looks at the lock. */
enum sf_status sf_guard_share(struct sf_guard *guard, int socket, struct sf_error *err);

/* Notes a change to come in a held socket, and refuses bits that the layout does not name. Commit
 * before making it. */
enum sf_status sf_guard_save(struct sf_guard *guard, int socket, struct sf_saved saved,
                             struct sf_error *err);
/* Likewise a count, before its control. It is put back only if its counter is idle by then, and one
 * that cannot be written, such as an energy, is passed over. */
enum sf_status sf_guard_save_count(struct sf_guard *guard, int socket, struct sf_register counter,
                                   uint64_t count, struct sf_error *err);
enum sf_status sf_guard_commit(struct sf_guard *guard, struct sf_error *err);
