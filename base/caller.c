#include "base/caller.h"

#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/parse.h"

enum { MAX_GROUPS = 1024 };

struct credentials {
    uid_t uid;
    gid_t gid;
    gid_t groups[MAX_GROUPS];
    int group_count;
};

static pthread_once_t found = PTHREAD_ONCE_INIT;
static struct credentials caller, own;
static bool under_sudo;
static struct passwd account; /* pw_name is NULL if the caller has no entry */
static _Thread_local unsigned depth;

static bool read_id(const char *variable, uint64_t *id)
{
    const char *text = secure_getenv(variable);
    return text && sf_parse_number(text, UINT32_MAX - 1, id, NULL) == SF_OK;
}

static void find_caller(void)
{
    uint64_t uid, gid;
    under_sudo = geteuid() == 0 && read_id("SUDO_UID", &uid) && read_id("SUDO_GID", &gid) && uid;
    if (!under_sudo)
        return;
    own.gid = getegid();
    own.group_count = getgroups(MAX_GROUPS, own.groups);
    caller.uid = (uid_t)uid;
    caller.gid = (gid_t)gid;

    static char strings[16384];
    struct passwd *entry = NULL;
    getpwuid_r(caller.uid, &account, strings, sizeof strings, &entry);
    if (!entry) {
        account.pw_name = NULL;
        return;
    }
    caller.group_count = MAX_GROUPS;
    if (getgrouplist(account.pw_name, caller.gid, caller.groups, &caller.group_count) < 0)
        caller.group_count = MAX_GROUPS;
}

uid_t sf_caller_uid(void)
{
    pthread_once(&found, find_caller);
    return under_sudo ? caller.uid : geteuid();
}

static void use_for_files(const struct credentials *who)
{
    /* The system call changes this thread alone; the C library's wrapper changes them all. */
    syscall(SYS_setgroups, who->group_count, who->groups);
    setfsgid(who->gid);
    setfsuid(who->uid);
}

void sf_caller_enter(void)
{
    pthread_once(&found, find_caller);
    if (under_sudo && depth++ == 0)
        use_for_files(&caller);
}

void sf_caller_leave(void)
{
    if (under_sudo && --depth == 0)
        use_for_files(&own);
}

enum sf_status sf_caller_become(struct sf_error *err)
{
    pthread_once(&found, find_caller);
    if (!under_sudo)
        return SF_OK;
    if (setgroups((size_t)caller.group_count, caller.groups) != 0 ||
        setresgid(caller.gid, caller.gid, caller.gid) != 0 ||
        setresuid(caller.uid, caller.uid, caller.uid) != 0)
        return sf_fail_errno(err, "cannot become user %u", (unsigned)caller.uid);
    if (account.pw_name &&
        (setenv("HOME", account.pw_dir, 1) != 0 || setenv("USER", account.pw_name, 1) != 0 ||
         setenv("LOGNAME", account.pw_name, 1) != 0))
        return sf_fail_memory(err);
    return SF_OK;
}
