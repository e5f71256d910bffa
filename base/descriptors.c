#include "base/descriptors.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum { SPARE = 32 }; /* left for the files that the rest of the program opens */

static _Atomic rlim_t original; /* 0 until the limit is raised */

bool sf_descriptors_scarce(int fd)
{
    struct rlimit limit;
    return fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE >= limit.rlim_cur;
}

bool sf_descriptors_retry(int fd)
{
    static _Thread_local bool retried;
    const int cause = errno;
    const bool exhausted = fd < 0 && cause == EMFILE;

    struct rlimit limit;
    if ((exhausted || sf_descriptors_scarce(fd)) && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        limit.rlim_cur < limit.rlim_max) {
        original = limit.rlim_cur;
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    errno = cause;
    /* Once, whoever raised it: another thread may have got there first. */
    retried = exhausted && !retried;
    return retried;
}

const char *sf_descriptors_remedy(int cause)
{
    return cause == EMFILE ? "; raise the hard limit on open files (ulimit -Hn)" : "";
}

void sf_descriptors_restore_limit(void)
{
    struct rlimit limit;
    if (original != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = original;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
