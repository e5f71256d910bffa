#include "shim/hold.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "shim/raw.h"

enum { NOTHING_TO_HOLD = -1, HELD_BY_SIGNAL = -2 }; /* any other hold is a userfaultfd */

/* From linux/userfaultfd.h, which is newer than some systems that we build on. */
enum { USER_MODE_ONLY = 1, API = 0xaa, PROTECT_FILES = 1 << 12, REGISTER_MODE_WP = 2, MODE_WP = 1 };
#define UFFDIO_API _IOWR(API, 0x3f, uint64_t[3])
#define UFFDIO_REGISTER _IOWR(API, 0x00, uint64_t[4])
#define UFFDIO_WRITEPROTECT _IOWR(API, 0x06, uint64_t[3])

/* From Linux 5.19, a store sleeps in its page fault until the descriptor is closed. */
static int hold_in_kernel(char *start, size_t bytes)
{
    uint64_t api[3] = { API, PROTECT_FILES };
    uint64_t range[4] = { (uintptr_t)start, bytes, REGISTER_MODE_WP };
    uint64_t protect[3] = { (uintptr_t)start, bytes, MODE_WP };
    int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (fd < 0)
        fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY);
    if (fd < 0 || (ioctl(fd, UFFDIO_API, api) == 0 && ioctl(fd, UFFDIO_REGISTER, range) == 0 &&
                   ioctl(fd, UFFDIO_WRITEPROTECT, protect) == 0))
        return fd;
    release_stores(fd);
    return -1;
}

static struct sigaction programs_action;
static _Atomic unsigned turn; /* odd during a hold */
static _Thread_local unsigned retried_in __attribute__((tls_model("initial-exec")));

/* A store is tried once more after each hold. A fault that outlives that is the program's own: we
 * step aside, and it happens again. */
static void wait_for_release(int number, siginfo_t *info, void *context)
{
    (void)context;
    unsigned now;
    while ((now = turn) % 2)
        sched_yield();
    if (info->si_code == SEGV_ACCERR && retried_in != now) {
        retried_in = now;
        return;
    }
    sigaction(number, &programs_action, NULL);
    if (info->si_code <= 0) /* sent, so it will not come again by itself */
        raise(number);
}

/* The handler stays afterwards, since a fault's signal may be delivered any time later. */
static int hold_by_signal(char *start, size_t bytes)
{
    struct sigaction before,
        ours = { .sa_sigaction = wait_for_release, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    turn++;
    sigfillset(&ours.sa_mask);
    if (sigaction(SIGSEGV, &ours, &before) == 0 && before.sa_sigaction != wait_for_release)
        programs_action = before;
    raw_mprotect(start, bytes, PROT_READ);
    return HELD_BY_SIGNAL;
}

/* The folder has two links of its own, and one for each thread. */
static bool is_only_thread(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

int hold_stores(char *start, size_t bytes)
{
    if (is_only_thread())
        return NOTHING_TO_HOLD;
    int fd = hold_in_kernel(start, bytes);
    return fd >= 0 ? fd : hold_by_signal(start, bytes);
}

void release_stores(int hold)
{
    if (hold == HELD_BY_SIGNAL)
        turn++;
    else if (hold != NOTHING_TO_HOLD)
        syscall(SYS_close, hold); /* close() could cancel a thread that has the lock */
}
