#include "base/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/affinity.h"
#include "base/caller.h"
#include "base/descriptors.h"
#include "base/interrupt.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static enum sf_status execute(const struct sf_command *command, struct sf_error *err)
{
    sf_affinity_restore();
    sf_descriptors_restore_limit();
    SF_TRY(sf_caller_become(err));
    for (char *const *setting = command->environment; setting && *setting; setting++)
        if (putenv(*setting) != 0)
            return sf_fail_memory(err);
    execvp(command->argv[0], command->argv);
    return sf_fail(err, SF_INVALID, "cannot run %s: %s", command->argv[0], strerror(errno));
}

/* Until the exec, our handlers would swallow a signal that is meant for the command. */
static void drop_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
}

/* The gate brings the word to start, and takes back an error. An exec just closes it. */
static _Noreturn void run_child(const struct sf_command *command, int gate)
{
    drop_handlers();
    char start;
    if (recv(gate, &start, 1, 0) != 1)
        _exit(CANNOT_RUN);
    struct sf_error err = { 0 };
    execute(command, &err);
    int status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    send(gate, &err, sizeof err, MSG_NOSIGNAL);
    _exit(status);
}

enum sf_status sf_command_prepare(struct sf_command *command, struct sf_error *err)
{
    int gate[2];
    sf_caller_uid(); /* looks the caller up now: that is not safe in the child of threads */
    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) != 0)
        return sf_fail_errno(err, "cannot start %s", command->argv[0]);
    command->pid = fork();
    if (command->pid == 0) {
        close(gate[0]);
        run_child(command, gate[1]);
    }
    enum sf_status status = SF_OK;
    if (command->pid < 0) {
        status = sf_fail_errno(err, "cannot start %s", command->argv[0]);
        close(gate[0]);
    }
    close(gate[1]);
    command->gate = gate[0];
    return status;
}

enum sf_status sf_command_start(struct sf_command *command, struct sf_error *err)
{
    sf_interrupt_forward_to(command->pid);
    SF_TRY(sf_interrupt_check(err)); /* an earlier signal was not passed on */
    if (send(command->gate, "", 1, MSG_NOSIGNAL) != 1)
        return sf_fail_errno(err, "cannot start %s", command->argv[0]);
    struct sf_error failure;
    if (TEMP_FAILURE_RETRY(recv(command->gate, &failure, sizeof failure, 0)) == sizeof failure)
        return sf_fail(err, failure.status, "%s", failure.message);
    return SF_OK;
}

int sf_command_wait(struct sf_command *command)
{
    shutdown(command->gate, SHUT_RDWR);
    close(command->gate);

    /* Not reaped until signals stop going to it, so that none can reach a reused id. */
    siginfo_t end = { .si_code = CLD_EXITED };
    end.si_status = CANNOT_RUN;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)command->pid, &end, WEXITED | WNOWAIT));
    sf_interrupt_forward_to(0);
    waitpid(command->pid, NULL, 0);
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}
