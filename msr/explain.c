#include "msr/explain.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/system.h"

#define ALLOW_WRITES "/sys/module/msr/parameters/allow_writes"

enum sf_status sf_msr_check_allow_writes(const char *root, struct sf_error *err)
{
    char setting[16];
    if (!sf_system_line(root, ALLOW_WRITES, setting, sizeof setting) || strcmp(setting, "off") != 0)
        return SF_OK;
    return sf_fail(err, SF_DENIED,
                   "the msr driver refuses writes (allow_writes=off); as root, run 'echo on "
                   "> " ALLOW_WRITES "'");
}

static enum sf_status offline(int cpu, struct sf_error *err)
{
    return sf_fail(
        err, SF_UNAVAILABLE,
        "CPU %d is offline; as root, run 'echo 1 > /sys/devices/system/cpu/cpu%d/online'", cpu,
        cpu);
}

static enum sf_status no_device(struct sf_msr_failure failure, struct sf_error *err)
{
    if (sf_system_cpu_offline(failure.root, failure.cpu))
        return offline(failure.cpu, err);
    if (failure.safe)
        return sf_fail(err, SF_UNAVAILABLE,
                       "msr-safe is not loaded; an administrator can install it and run "
                       "'modprobe msr-safe'");
    if (sf_system_has(failure.root, "/sys/class/msr"))
        return sf_fail(err, SF_UNAVAILABLE,
                       "the msr driver is loaded but its device is not here; in a container, "
                       "pass /dev/cpu in");
    /* Both at once, or the user would come back for the second. */
    return sf_fail(err, SF_UNAVAILABLE, "the msr module is not loaded; %s",
                   geteuid() == 0 ? "run 'modprobe msr'"
                                  : "run 'sudo modprobe msr', and then this with sudo");
}

static enum sf_status no_right(struct sf_msr_failure failure, struct sf_error *err)
{
    if (failure.safe)
        return sf_fail(err, SF_DENIED, "ask to join the group that owns msr-safe's devices");
    if (geteuid() != 0)
        return sf_fail(err, SF_DENIED, "only root may use the msr driver; run with sudo");
    return sf_fail(err, SF_DENIED,
                   "this root lacks CAP_SYS_RAWIO or the device; a container needs --privileged");
}

enum sf_status sf_msr_explain_open(struct sf_msr_failure failure, struct sf_error *err)
{
    const int cause = failure.cause;
    struct sf_error why = { .status = SF_IO };
    if (cause == ENOENT || cause == ENXIO || cause == ENODEV)
        no_device(failure, &why);
    else if (cause == EACCES || cause == EPERM)
        no_right(failure, &why);
    return sf_fail(err, why.status, "cannot open /dev/cpu/%d/%s: %s%s%s", failure.cpu,
                   failure.safe ? "msr_safe" : "msr", strerror(cause),
                   why.message[0] ? "; " : sf_descriptors_remedy(cause), why.message);
}

static enum sf_status write_refused(const char *root, struct sf_error *err)
{
    SF_TRY(sf_system_check_lockdown(root, err));
    SF_TRY(sf_msr_check_allow_writes(root, err));
    return sf_fail(
        err, SF_DENIED,
        "the kernel refuses the write, as under lockdown (see dmesg); " SF_LOCKDOWN_REMEDY);
}

enum sf_status sf_msr_explain_access(struct sf_msr_failure failure, bool writing,
                                     struct sf_error *err)
{
    const int cause = failure.cause;
    struct sf_error why = { .status = SF_IO };
    if (cause == ENXIO)
        offline(failure.cpu, &why);
    else if (failure.safe && (cause == EACCES || cause == EROFS))
        sf_error_set(&why, SF_DENIED,
                     "it is not %sin msr-safe's allowlist; 'sfinfo allowlist' prints the lines "
                     "to add",
                     writing ? "writable " : "");
    else if (cause == EPERM && writing)
        write_refused(failure.root, &why);
    else if (cause == EPERM || cause == EACCES)
        why.status = SF_DENIED;
    else if (cause == EIO)
        sf_error_set(&why, SF_IO, "the processor has no such register%s",
                     writing ? ", or rejects the value" : "");
    return sf_fail(err, why.status, "%s%s%s", strerror(cause), why.message[0] ? ": " : "",
                   why.message);
}
