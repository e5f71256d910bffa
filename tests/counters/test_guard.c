#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "counters/guard.h"
#include "counters/journal.h"
#include "tests/support/counting.h"

enum { NOBODY = 65534, GROUP = 4242 };

static char folder[96], journal[128], lock[128];

static void guarded_machine(const char *spec)
{
    snprintf(folder, sizeof folder, "%s/guard", test_root);
    snprintf(journal, sizeof journal, "%s/socket0.journal", folder);
    snprintf(lock, sizeof lock, "%s/socket0.lock", folder);
    rig_machine("%s", spec);
    rig.machine->is.guard_folder = folder;
    assert_ok(rig_platform());
}

static bool exists(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0;
}

static void need_root(void)
{
    if (geteuid() != 0) {
        print_message("skipped: needs root\n");
        skip();
    }
}

static struct sf_recovery recovery;

static enum sf_status recover(int socket, bool discard)
{
    struct sf_guard *guard;
    assert_ok(sf_guard_open(rig.platform, &guard, &test_err));
    const enum sf_status status = sf_guard_recover(guard, socket, discard, &recovery, &test_err);
    assert_ok(sf_guard_close(guard, NULL));
    return status;
}

/* ---- Runs that end badly. A child's writes are replayed here, so its registers outlive it. ----
 */

static struct {
    size_t count, fatal; /* the child is killed after that many writes */
    struct {
        struct sf_register reg;
        uint64_t value;
    } writes[4096];
} * history;

static enum sf_status write_and_tell(void *self, const struct sf_register *registers, size_t count,
                                     const uint64_t *values, struct sf_error *err)
{
    for (size_t i = 0; i < count; i++) {
        SF_TRY(rig.plain->write_registers(self, &registers[i], 1, &values[i], err));
        history->writes[history->count].reg = registers[i];
        history->writes[history->count].value = values[i];
        if (++history->count == history->fatal)
            raise(SIGKILL);
    }
    return SF_OK;
}

enum { BY_EXIT = 0, BY_CLOSING = -1 };

static _Noreturn void run_and_end(int ending)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSEGV, SIG_DFL); /* from cmocka's */
    sf_interrupt_catch();
    rig.ops.write_registers = write_and_tell;
    rig_add_set("LLC_VICTIMS,l2-fills,ref-cycles");
    if (rig_start("default") != SF_OK ||
        sf_counters_stop_prefetchers(rig.counters, 0, NULL) != SF_OK)
        _exit(1);
    if (ending == BY_CLOSING)
        _exit(rig_stop());
    if (ending == BY_EXIT)
        exit(0);
    raise(ending);
    _exit(1);
}

/* Whether a signal ended it. */
static bool run_child(int ending, size_t fatal_write)
{
    int status;
    history =
        mmap(NULL, sizeof *history, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    history->fatal = fatal_write;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        run_and_end(ending);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(history->count > 0);
    for (size_t i = 0; i < history->count; i++)
        rig_poke(history->writes[i].reg, history->writes[i].value);
    munmap(history, sizeof *history);
    return WIFSIGNALED(status);
}

static void a_crash_or_an_exit_restores_every_register(void **state)
{
    (void)state;
    static const int endings[] = { SIGSEGV, SIGABRT, BY_EXIT };
    for (size_t i = 0; i < SF_COUNT(endings); i++) {
        guarded_machine("skx8,sockets=2");
        assert_int_equal(run_child(endings[i], 0), endings[i] != BY_EXIT);
        assert_restored();
        assert_false(exists(journal));
    }
}

static void the_next_run_undoes_a_kill_on_every_generation(void **state)
{
    (void)state;
    static const char *const specs[] = { "hsx8", "skx8,sockets=8", "icx8", "spr8,frozen=1",
                                         "gnr8,frozen=1" };
    for (size_t i = 0; i < SF_COUNT(specs); i++) {
        guarded_machine(specs[i]);
        assert_true(run_child(SIGKILL, 0));
        assert_int_not_equal(sf_sim_controls(rig.machine), rig.controls);
        assert_ok(rig_start("lookups"));
        assert_ok(rig_stop());
        assert_restored();
        assert_false(exists(journal));
    }
}

static void what_another_program_set_up_after_a_kill_stays_its_own(void **state)
{
    (void)state;
    guarded_machine("skx8");
    run_child(SIGKILL, 0);
    rig_poke(sf_msr(0, 0xe11), 0x400350);
    assert_fails(rig_start("lookups"), SF_BUSY, "MSR 0xe11 on CPU 0 is 0x400350");
    rig_poke(sf_msr(0, 0xe11), 0);
    assert_restored();
}

static void a_kill_at_any_write_can_be_undone(void **state)
{
    (void)state;
    guarded_machine("hsx1");
    size_t fatal = 1;
    for (; run_child(BY_CLOSING, fatal); fatal++) {
        assert_ok(recover(0, false));
        assert_int_equal(recovery.outcome, SF_JOURNAL_UNDONE);
        assert_restored();
    }
    assert_true(fatal > 40);
}

static void a_forked_childs_exit_leaves_the_session_alone(void **state)
{
    (void)state;
    guarded_machine("skx8");
    assert_ok(rig_start("lookups"));
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_true(exists(journal));
}

static void a_journal_from_before_a_reboot_is_void(void **state)
{
    (void)state;
    guarded_machine("skx8");
    run_child(SIGKILL, 0);
    strcpy(rig.machine->is.settings.boot, "another");
    assert_ok(recover(0, false));
    assert_int_equal(recovery.outcome, SF_JOURNAL_VOID);
    assert_false(exists(journal));
    assert_untouched();
}

static void a_simulators_journal_is_not_a_hosts(void **state)
{
    (void)state;
    guarded_machine("skx8");
    run_child(SIGKILL, 0);
    rig.machine->is.simulated = false;
    assert_fails(recover(0, false), SF_UNAVAILABLE, "another kind of machine");
    assert_true(exists(journal));
    assert_untouched();
}

static enum sf_status refuse(void *self, const struct sf_register *registers, size_t count,
                             const uint64_t *values, struct sf_error *err)
{
    (void)self, (void)registers, (void)count, (void)values;
    return sf_fail(err, SF_DENIED, "refused");
}

static void a_restore_that_fails_says_so_and_keeps_the_journal(void **state)
{
    (void)state;
    guarded_machine("skx8");
    assert_ok(rig_start("lookups"));
    rig.ops.write_registers = refuse;
    assert_fails(rig_stop(), SF_IO, "left changed");
    rig.platform->options.force = true;
    assert_fails(rig_start("lookups"), SF_DENIED, "cannot undo");
    rig.ops = *rig.plain;
    assert_ok(recover(0, false));
    assert_restored();
}

/* ---- Journals that we did not write. ---- */

/* One good entry, which must not be followed either, and then the one under test. */
static void plant(struct sf_register reg, uint64_t mask)
{
    struct sf_saved saved[] = { { reg, mask, mask & 1, 0 },
                                { sf_msr(0, 0xe01), UINT32_MAX, 0x34, 0 } };
    struct sf_journal planted = { "simulated GenuineIntel-6-55-4", .saved = saved, .count = 2 };
    memcpy(planted.boot, rig.machine->is.settings.boot, sizeof planted.boot);
    char *text = sf_journal_format(&planted);
    test_put(text, "/guard/socket0.journal");
    assert_int_equal(chmod(journal, 0644) | chmod(folder, 0755), 0);
    free(text);
}

static void plant_a_good_one(void)
{
    plant(sf_msr(0, 0xe11), UINT32_MAX);
}

static void only_bits_that_the_layout_names_are_ever_written(void **state)
{
    (void)state;
    guarded_machine("skx8,sockets=2");
    const struct sf_saved strays[] = {
        { sf_msr(0, 0x10), .mask = 1 },
        { sf_msr(0, 0xc1), .mask = 1 },
        { sf_msr(0, 0x1a4), .mask = 0x1f },
        { sf_msr(rig.platform->sockets[1].cpu, 0xe01), .mask = 1 },
        { sf_config((struct sf_pci_address){ 0 }, 0xd8), .mask = 1 },
        { sf_mmio(0x100000, 4), .mask = 1 },
    };
    for (size_t i = 0; i < SF_COUNT(strays); i++) {
        plant(strays[i].reg, strays[i].mask);
        assert_fails(recover(0, false), SF_UNAVAILABLE, "not among the controls");
        assert_untouched();
    }
    plant_a_good_one();
    assert_ok(recover(0, false));
    assert_int_equal(recovery.registers, 2);
}

static void a_damaged_or_newer_journal_stops_runs_until_it_is_discarded(void **state)
{
    (void)state;
    char *text;
    size_t length;
    guarded_machine("skx8");
    plant_a_good_one();
    assert_ok(sf_file_read(journal, 4096, &text, &length, &test_err));
    while (length-- > 0) {
        assert_int_equal(truncate(journal, length), 0);
        assert_fails(recover(0, false), SF_UNAVAILABLE, "damaged");
    }
    strstr(text, "\"version\":1")[10] = '2';
    test_put(text, "/guard/socket0.journal");
    free(text);
    assert_fails(rig_start("lookups"), SF_UNAVAILABLE, "version 2");
    assert_untouched();

    assert_ok(recover(0, true));
    assert_int_equal(recovery.outcome, SF_JOURNAL_DISCARDED);
    assert_ok(rig_start(NULL));
}

static void no_link_is_followed(void **state)
{
    (void)state;
    char other[128];
    guarded_machine("skx8");
    snprintf(other, sizeof other, "%s/other", test_root);
    plant_a_good_one();
    assert_int_equal(link(journal, other), 0);
    assert_fails(recover(0, false), SF_DENIED, "a link");
    assert_int_equal(unlink(journal) | symlink(other, journal), 0);
    assert_fails(recover(0, false), SF_DENIED, "a link");
    assert_int_equal(unlink(journal) | mkfifo(journal, 0600), 0);
    assert_fails(recover(0, false), SF_DENIED, "not a plain file");

    assert_int_equal(unlink(journal) | unlink(other) | unlink(lock) | symlink(other, lock), 0);
    assert_fails(recover(0, false), SF_DENIED, "a link");
    assert_false(exists(other));

    assert_int_equal(unlink(lock) | rename(folder, other) | symlink(other, folder), 0);
    assert_fails(recover(0, false), SF_DENIED, "a link");
    snprintf(folder, sizeof folder, "%s/guard/below", test_root);
    assert_fails(recover(0, false), SF_DENIED, "a link");
    assert_untouched();
}

static void nothing_that_another_user_could_write_is_trusted(void **state)
{
    (void)state;
    need_root();
    guarded_machine("skx8");
    plant_a_good_one();
    static const mode_t modes[] = { 0775, 0757, 01777 };
    for (size_t i = 0; i < SF_COUNT(modes); i++) {
        assert_int_equal(chmod(folder, modes[i]), 0);
        assert_fails(recover(0, false), SF_DENIED, "other users may write");
    }
    assert_int_equal(chmod(folder, 0755) | chown(folder, NOBODY, 0), 0);
    assert_fails(recover(0, false), SF_DENIED, "belongs to user nobody");
    assert_int_equal(chown(folder, 0, 0) | chmod(journal, 0664), 0);
    assert_fails(recover(0, false), SF_DENIED, "other users may write");
    assert_int_equal(chmod(journal, 0644) | chown(journal, NOBODY, 0), 0);
    assert_fails(recover(0, false), SF_DENIED, "user nobody left it");
    assert_untouched();
}

/* ---- The lock. ---- */

static void a_held_socket_names_its_holder_and_leaves_the_others_free(void **state)
{
    (void)state;
    char holder[64];
    guarded_machine("skx8,sockets=2");
    const struct sf_counters_request request = { rig_add_set("lookups"), 1, .sockets = (int[]){ 1 },
                                                 .socket_count = 1 };
    assert_ok(sf_counters_open(rig.platform, &request, &rig.counters, &test_err));
    snprintf(holder, sizeof holder, "socket 1 are held by test_guard (process %d ", (int)getpid());
    assert_fails(recover(1, true), SF_BUSY, holder);
    assert_ok(recover(0, false));
    assert_ok(rig_check());
    assert_ok(rig_stop());
    assert_ok(recover(1, false));
}

static void runs_through_perf_share_a_socket_only_with_each_other(void **state)
{
    (void)state;
    struct sf_guard *other;
    guarded_machine("skx8,lockdown=1");
    assert_ok(rig_start("lookups"));
    assert_fails(recover(0, false), SF_BUSY, "held by");
    assert_ok(sf_guard_open(rig.platform, &other, &test_err));
    assert_ok(sf_guard_share(other, 0, &test_err));
    assert_ok(sf_guard_close(other, &test_err));
    assert_ok(rig_stop());

    assert_ok(sf_guard_open(rig.platform, &other, &test_err));
    assert_ok(sf_guard_hold(other, 0, &test_err));
    assert_fails(rig_start("lookups"), SF_BUSY, "held by");
    assert_ok(sf_guard_close(other, &test_err));
}

/* The child holds socket 0 as `uid` until it is killed, or until someone queues for a lock. */
static pid_t start_holder(uid_t uid, bool until_wanted)
{
    int ready[2];
    char byte = 0, *locks = NULL;
    assert_int_equal(pipe(ready), 0);
    const pid_t child = fork();
    if (child == 0) {
        if ((uid != geteuid() && (setgid(GROUP) != 0 || setuid(uid) != 0)) ||
            rig_start("lookups") != SF_OK || write(ready[1], &byte, 1) != 1)
            _exit(1);
        alarm(60);
        while (!until_wanted || sf_file_read("/proc/locks", 1 << 24, &locks, NULL, NULL) != SF_OK ||
               !strstr(locks, "-> OFDLCK"))
            usleep(2000);
        _exit(rig_stop());
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    return child;
}

static void a_waiting_run_gets_the_socket_when_its_holder_is_done(void **state)
{
    (void)state;
    int status;
    guarded_machine("skx8");
    const pid_t holder = start_holder(geteuid(), true);
    rig.platform->options.wait = true;
    assert_ok(rig_start("lookups"));
    assert_int_equal(waitpid(holder, &status, 0), holder);
    assert_int_equal(status, 0);
}

static void users_of_a_sites_folder_exclude_each_other(void **state)
{
    (void)state;
    need_root();
    guarded_machine("skx8,msr=safe,root=0");
    assert_int_equal(chmod(test_root, 0755) | mkdir(folder, 0) | chown(folder, 0, GROUP), 0);
    assert_int_equal(chmod(folder, 03775), 0);
    assert_ok(recover(0, false)); /* so that the lock file is someone else's */

    const pid_t holder = start_holder(NOBODY, false);
    const enum sf_status status = recover(0, false);
    assert_int_equal(kill(holder, SIGKILL), 0);
    assert_int_equal(waitpid(holder, NULL, 0), holder);
    assert_fails(status, SF_BUSY, "of user nobody");
    assert_fails(recover(0, false), SF_DENIED, "user nobody left it");
}

/* How a run through perf ends for a user who may not write to the folder. */
static enum sf_status share_as_nobody(void)
{
    int status;
    const pid_t child = fork();
    if (child == 0) {
        if (setgid(GROUP) != 0 || setuid(NOBODY) != 0 || access(lock, R_OK) == 0)
            _exit(SF_IO);
        const enum sf_status started = rig_start("lookups");
        _exit(started == SF_BUSY && !strstr(test_err.message, "of user root") ? SF_IO : started);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return WEXITSTATUS(status);
}

static void other_users_heed_the_lock_but_cannot_open_it(void **state)
{
    (void)state;
    struct sf_guard *guard;
    need_root();
    guarded_machine("skx8,lockdown=1");
    assert_int_equal(chmod(test_root, 0755), 0);
    assert_ok(sf_guard_open(rig.platform, &guard, &test_err));
    assert_ok(sf_guard_hold(guard, 0, &test_err));
    assert_int_equal(share_as_nobody(), SF_BUSY);
    assert_ok(sf_guard_close(guard, &test_err));
    assert_int_equal(share_as_nobody(), SF_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_crash_or_an_exit_restores_every_register),
        rig_test(the_next_run_undoes_a_kill_on_every_generation),
        rig_test(what_another_program_set_up_after_a_kill_stays_its_own),
        rig_test(a_kill_at_any_write_can_be_undone),
        rig_test(a_forked_childs_exit_leaves_the_session_alone),
        rig_test(a_journal_from_before_a_reboot_is_void),
        rig_test(a_simulators_journal_is_not_a_hosts),
        rig_test(a_restore_that_fails_says_so_and_keeps_the_journal),
        rig_test(only_bits_that_the_layout_names_are_ever_written),
        rig_test(a_damaged_or_newer_journal_stops_runs_until_it_is_discarded),
        rig_test(no_link_is_followed),
        rig_test(nothing_that_another_user_could_write_is_trusted),
        rig_test(a_held_socket_names_its_holder_and_leaves_the_others_free),
        rig_test(runs_through_perf_share_a_socket_only_with_each_other),
        rig_test(a_waiting_run_gets_the_socket_when_its_holder_is_done),
        rig_test(users_of_a_sites_folder_exclude_each_other),
        rig_test(other_users_heed_the_lock_but_cannot_open_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
