#include "base/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

struct sf_alarm sf_interrupt_alarm;
static _Atomic int first_signal;
static _Atomic pid_t forward_pid;
static void (*_Atomic crash_rescue)(void);

static void on_stop(int number, siginfo_t *from, void *context)
{
    (void)context;
    bool sent = from->si_code <= 0;
    if ((number == SIGPIPE || number == SIGXFSZ) && sent && from->si_pid == getpid())
        return; /* our own write raised it, and will fail */

    int saved = errno, none = 0;
    atomic_compare_exchange_strong(&first_signal, &none, number);
    sf_alarm_ring(&sf_interrupt_alarm);
    /* The terminal signals the whole group, so the command already has those. */
    pid_t command = forward_pid;
    if (command && sent && from->si_pid != command)
        kill(command, number);
    errno = saved;
}

static void on_crash(int number)
{
    void (*rescue)(void) = atomic_exchange(&crash_rescue, NULL);
    if (rescue)
        rescue();
    raise(number); /* SA_RESETHAND has put the default action back */
}

/* What someone else has set stays: nohup's HUP, a profiler's PROF, a sanitizer's SEGV. A shell
 * ignores INT and QUIT for every background job, though, which is not the user's wish. */
static void install(int number, const struct sigaction *action)
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 &&
        (old.sa_handler == SIG_DFL || number == SIGINT || number == SIGQUIT))
        sigaction(number, action, NULL);
}

void sf_interrupt_catch(void)
{
    static const int stops[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGPIPE,
                                 SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU,   SIGXFSZ,
                                 SIGIO,   SIGPWR,  SIGPROF, SIGVTALRM, SIGSTKFLT };
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };

    /* Without SA_RESTART, so that a blocked read or write gives way. */
    struct sigaction stop = { .sa_sigaction = on_stop, .sa_flags = SA_SIGINFO };
    for (size_t i = 0; i < SF_COUNT(stops); i++)
        install(stops[i], &stop);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        install(number, &stop);

    struct sigaction crash = { .sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND };
    for (size_t i = 0; i < SF_COUNT(crashes); i++)
        install(crashes[i], &crash);
}

int sf_interrupt_signal(void)
{
    return first_signal;
}

enum sf_status sf_interrupt_check(struct sf_error *err)
{
    int number = first_signal;
    return number ? sf_fail(err, SF_INTERRUPTED, "stopped by a signal: %s", strsignal(number))
                  : SF_OK;
}

void sf_interrupt_forward_to(pid_t pid)
{
    forward_pid = pid;
}

void sf_interrupt_on_crash(void (*rescue)(void))
{
    crash_rescue = rescue;
}
