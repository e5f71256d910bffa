#include "host/perf.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/system.h"
#include "host/clock.h"
#include "host/rdpmc.h"
#include "host/self.h"

enum { MAX_GROUP = 250 };

struct sf_perf_group {
    struct sf_perf_target target;
    uint64_t thread; /* that opened it */
    unsigned forks;  /* before it was opened: a child does not inherit the pages */
    bool mapped;     /* every member has a page */
    _Atomic bool on;
    _Atomic uint64_t last_read_ns, last_enabled_ns;
    size_t count;
    struct member {
        int fd;
        struct perf_event_mmap_page *page;
    } members[];
};

static unsigned forks;

static void count_fork(void)
{
    forks++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* Unlike a pthread_t it is never used again, and unlike gettid() it costs no system call. */
static uint64_t this_thread(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t serial;
    if (serial == 0)
        serial = ++threads;
    return serial;
}

static enum sf_status not_permitted(const struct sf_perf_target *target, int cause,
                                    struct sf_error *err)
{
    char level[16];
    sf_system_line("", "/proc/sys/kernel/perf_event_paranoid", level, sizeof level);
    if (geteuid() == 0)
        return sf_fail(err, SF_DENIED, "%s; a container needs CAP_PERFMON to allow it",
                       strerror(cause));
    return sf_fail(err, SF_DENIED,
                   "%s: /proc/sys/kernel/perf_event_paranoid is %s; run with sudo, or have it "
                   "lowered to %s",
                   strerror(cause), level[0] ? level : "unreadable",
                   target->pid < 0           ? "0"
                   : strcmp(level, "2") == 0 ? "1"
                                             : "1 (2 to count user mode only)");
}

static enum sf_status explain_cause(const struct sf_perf_target *target, bool leader, int cause,
                                    struct sf_error *err)
{
    if (cause == EACCES || cause == EPERM)
        return not_permitted(target, cause, err);
    if (target->cpu >= 0 && sf_system_cpu_offline("", target->cpu))
        return sf_fail(err, SF_UNAVAILABLE, "%s: CPU %d is offline", strerror(cause), target->cpu);
    if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == ENOSYS)
        return sf_fail(err, SF_UNAVAILABLE, "%s: this machine cannot count it", strerror(cause));
    if (cause == EINVAL)
        return sf_fail(err, SF_UNAVAILABLE, "%s: its PMU rejects it%s", strerror(cause),
                       leader ? "" : ", or cannot count it together with the others");
    if (cause == EBUSY)
        return sf_fail(err, SF_BUSY, "%s: another program has the PMU to itself", strerror(cause));
    return sf_fail(err, cause == EMFILE ? SF_UNAVAILABLE : SF_IO, "%s%s", strerror(cause),
                   sf_descriptors_remedy(cause));
}

static enum sf_status add_member(struct sf_perf_group *group, const struct sf_perf_event *event,
                                 struct sf_error *err)
{
    const struct sf_perf_target *target = &group->target;
    const bool leader = group->count == 0;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader, /* the others count whenever it does */
        .enable_on_exec = leader && target->on_exec,
        .inherit = target->children,
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
    };
    int fd;
    do
        fd = (int)syscall(SYS_perf_event_open, &attr, target->pid, target->cpu,
                          leader ? -1 : group->members[0].fd, PERF_FLAG_FD_CLOEXEC);
    while (sf_descriptors_retry(fd));
    if (fd < 0) {
        struct sf_error why;
        explain_cause(target, leader, errno, &why);
        return sf_fail(err, why.status,
                       "perf_event_open (type %" PRIu32 ", config 0x%" PRIx64 "): %s", event->type,
                       event->config[0], why.message);
    }
    group->members[group->count++].fd = fd;
    return SF_OK;
}

/* Only the core's own counters, and only where one thread can be sure to see the whole count. */
static bool suits_rdpmc(const struct sf_perf_target *target, const struct sf_perf_event *events,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (events[i].type != PERF_TYPE_HARDWARE && events[i].type != PERF_TYPE_HW_CACHE &&
            events[i].type != PERF_TYPE_RAW)
            return false;
    return SF_HOST_HAS_RDPMC && !target->children &&
           (target->pid == -1 || (target->pid == 0 && target->cpu == -1));
}

static bool map_pages(struct sf_perf_group *group)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    for (size_t i = 0; i < group->count; i++) {
        void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, group->members[i].fd, 0);
        if (page == MAP_FAILED)
            return false;
        group->members[i].page = page;
    }
    return true;
}

enum sf_status sf_host_open_perf(void *self, const struct sf_perf_target *target,
                                 const struct sf_perf_event *events, size_t count,
                                 struct sf_perf_group **out, struct sf_error *err)
{
    SF_TRY(sf_host_need_live(self, err));
    if (count == 0 || count > MAX_GROUP)
        return sf_fail(err, SF_INVALID, "a group takes 1 to %d events, not %zu", MAX_GROUP, count);
    struct sf_perf_group *group = calloc(1, sizeof *group + count * sizeof *group->members);
    if (!group)
        return sf_fail_memory(err);
    group->target = *target;
    group->thread = this_thread();
    group->forks = forks;

    for (size_t i = 0; i < count; i++) {
        enum sf_status status = add_member(group, &events[i], err);
        if (status != SF_OK) {
            sf_host_close_perf(self, group);
            return status;
        }
    }
    group->mapped = suits_rdpmc(target, events, count) && map_pages(group);
    *out = group;
    return SF_OK;
}

void sf_host_close_perf(void *self, struct sf_perf_group *group)
{
    (void)self;
    for (size_t i = group->count; i-- > 0;) {
        if (group->members[i].page && group->forks == forks)
            munmap(group->members[i].page, getpagesize());
        close(group->members[i].fd);
    }
    free(group);
}

enum sf_status sf_host_enable_perf(void *self, struct sf_perf_group *group, bool on,
                                   struct sf_error *err)
{
    (void)self;
    if (ioctl(group->members[0].fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) != 0)
        return sf_fail_errno(err, "cannot %s a perf_event group", on ? "start" : "stop");
    group->last_read_ns = sf_monotonic_ns();
    group->on = on;
    return SF_OK;
}

static bool counts_here(const struct sf_perf_group *group)
{
    return group->target.pid == 0 ? group->thread == this_thread()
                                  : group->target.cpu == sched_getcpu();
}

static bool read_by_rdpmc(const struct sf_perf_group *group, uint64_t *values,
                          struct sf_perf_times *times)
{
    const struct sf_rdpmc_hardware hardware = { .counter = sf_host_rdpmc, .tsc = sf_host_tsc };
    if (!group->mapped || !group->on || group->forks != forks || !counts_here(group))
        return false;
    for (size_t i = 0; i < group->count; i++)
        if (!sf_rdpmc_read(group->members[i].page, hardware, &values[i], i == 0 ? times : NULL))
            return false;
    return counts_here(group); /* still: another CPU's counters would have looked as good */
}

/* When a CPU goes offline the kernel stops its events for good, splits their groups, and goes on
 * answering reads as if nothing had happened. */
static bool lost_its_cpu(struct sf_perf_group *group, uint64_t members, uint64_t enabled_ns)
{
    enum { JITTER_NS = 50000, COARSEST_CLOCK_NS = 20000000 };
    if (group->target.pid != -1)
        return false;
    const uint64_t now = sf_monotonic_ns();
    const uint64_t elapsed = now - atomic_exchange(&group->last_read_ns, now);
    const uint64_t counted = enabled_ns - atomic_exchange(&group->last_enabled_ns, enabled_ns);
    if (members != group->count)
        return true;
    if (!group->on || (counted > 0 && counted + JITTER_NS > elapsed))
        return false;
    return (counted == 0 && elapsed > COARSEST_CLOCK_NS) || /* even if it is back by now */
           sf_system_cpu_offline("", group->target.cpu);
}

enum sf_status sf_host_read_perf(void *self, struct sf_perf_group *group, uint64_t *values,
                                 struct sf_perf_times *times, struct sf_error *err)
{
    (void)self;
    if (read_by_rdpmc(group, values, times))
        return SF_OK;

    struct {
        uint64_t members;
        struct sf_perf_times times;
        uint64_t values[MAX_GROUP];
    } answer;
    const ssize_t got = read(group->members[0].fd, &answer, sizeof answer);
    if (got < 0)
        return sf_fail_errno(err, "cannot read a perf_event group");
    if (got > 0 && lost_its_cpu(group, answer.members, answer.times.enabled_ns))
        return sf_fail(err, SF_UNAVAILABLE, "CPU %d went offline", group->target.cpu);
    if (got == 0 || answer.members != group->count)
        return sf_fail(err, SF_DISTURBED, "the kernel has stopped a perf_event group");

    memcpy(values, answer.values, group->count * sizeof *values);
    if (times)
        *times = answer.times;
    return SF_OK;
}
