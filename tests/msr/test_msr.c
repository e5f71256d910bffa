/* Plain files stand in for the devices: a register's number is its offset. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "msr/explain.h"
#include "msr/msr.h"
#include "tests/support/sysroot.h"

enum { MANY_CPUS = 144, UNLISTED = 0x999, READ_ONLY = 0x611 };

/* The driver's side of the batch call, written from msr-safe's header and not from ours. */
struct batch_op {
    uint16_t cpu, isrdmsr;
    int32_t err;
    uint32_t msr;
    uint64_t msrdata, wmask;
};

struct batch_array {
    uint32_t numops, version;
    struct batch_op *ops;
};

static struct {
    int write_error, batch_error;
    unsigned calls, writes;
    struct batch_op written[8];
} kernel;

int __wrap_ioctl(int fd, unsigned long request, struct batch_array *batch);
ssize_t __wrap_pwrite(int fd, const void *data, size_t length, off_t offset);
ssize_t __real_pwrite(int fd, const void *data, size_t length, off_t offset);

int __wrap_ioctl(int fd, unsigned long request, struct batch_array *batch)
{
    (void)fd;
    assert_int_equal(request, 0xc01063a2);
    kernel.calls++;
    errno = kernel.batch_error;
    struct batch_op *const end = batch->ops + batch->numops;
    for (struct batch_op *op = batch->ops; !kernel.batch_error && op < end; op++)
        if (op->msr == UNLISTED || (op->msr == READ_ONLY && !op->isrdmsr))
            op->err = -(errno = op->msr == UNLISTED ? EACCES : EROFS);
    for (struct batch_op *op = batch->ops; errno == 0 && op < end; op++)
        if (op->isrdmsr)
            op->msrdata = (uint64_t)op->cpu << 32 | op->msr;
        else
            kernel.written[kernel.writes++] = *op;
    return errno == 0 ? 0 : -1;
}

ssize_t __wrap_pwrite(int fd, const void *data, size_t length, off_t offset)
{
    errno = kernel.write_error;
    return kernel.write_error ? -1 : __real_pwrite(fd, data, length, offset);
}

static struct sf_msrs *msrs;

static void load_driver(const char *device, int cpus)
{
    for (int cpu = 0; cpu < cpus; cpu++)
        test_put_at(0xe08, &(uint64_t){ 1000 + cpu }, 8, "/dev/cpu/%d/%s", cpu, device);
    msrs = sf_msrs_new(test_root, cpus > 0 ? cpus : 1, strcmp(device, "msr_safe") == 0);
}

static int unload_driver(void **state)
{
    sf_msrs_free(msrs);
    memset(&kernel, 0, sizeof kernel);
    return test_root_remove(state);
}

static enum sf_status write_one(int cpu, uint32_t number, uint64_t value)
{
    const struct sf_register reg = sf_msr(cpu, number);
    return sf_msrs_write(msrs, &reg, 1, &value, &test_err);
}

static void each_register_goes_to_its_own_cpus_device(void **state)
{
    (void)state;
    load_driver("msr", 4);
    uint64_t values[2];
    assert_ok(sf_msrs_read(msrs, (struct sf_register[]){ sf_msr(3, 0xe08), sf_msr(1, 0xe08) }, 2,
                           values, &test_err));
    assert_int_equal(values[0], 1003);
    assert_int_equal(values[1], 1001);

    assert_ok(write_one(2, 0x700, 0x2000000000000000));
    assert_int_equal(test_peek("/dev/cpu/2/msr", 0x700, 8), 0x2000000000000000);
    assert_int_equal(test_peek("/dev/cpu/1/msr", 0x700, 8), 0);
}

static void writing_stops_at_the_first_failure_and_names_it(void **state)
{
    (void)state;
    load_driver("msr", 2);
    const struct sf_register registers[] = { sf_msr(0, 0x10), sf_msr(7, 0xe01), sf_msr(1, 0x10) };
    assert_fails(sf_msrs_write(msrs, registers, 3, (uint64_t[]){ 5, 6, 7 }, &test_err),
                 SF_UNAVAILABLE, "cannot write MSR 0xe01 on CPU 7");
    assert_int_equal(test_peek("/dev/cpu/0/msr", 0x10, 8), 5);
    assert_int_equal(test_peek("/dev/cpu/1/msr", 0x10, 8), 0);
}

static void a_short_read_is_an_error_and_not_a_zero(void **state)
{
    (void)state;
    load_driver("msr", 1);
    const struct sf_register reg = sf_msr(0, 0x2ffe);
    assert_fails(sf_msrs_read(msrs, &reg, 1, &(uint64_t){ 0 }, &test_err), SF_IO,
                 "no such register");
}

static void an_absent_device_is_the_module_a_container_or_an_offline_cpu(void **state)
{
    (void)state;
    load_driver("msr", 0);
    assert_fails(sf_msrs_check_driver(msrs, 0, &test_err), SF_UNAVAILABLE, "modprobe msr");
    assert_non_null(strstr(test_err.message, "/dev/cpu/0/msr: No such file or directory"));
    test_put("", "/sys/class/msr/msr0");
    assert_fails(sf_msrs_check_open(msrs, 0, &test_err), SF_UNAVAILABLE, "in a container");
    test_put("0\n", "/sys/devices/system/cpu/cpu0/online");
    assert_fails(write_one(0, 0xe01, 1), SF_UNAVAILABLE, "CPU 0 is offline");
}

static void a_refused_write_is_told_apart_by_its_cause(void **state)
{
    (void)state;
    load_driver("msr", 1);
    test_put("off\n", "/sys/module/msr/parameters/allow_writes");
    test_put("[none] integrity confidentiality\n", "/sys/kernel/security/lockdown");
    kernel.write_error = EPERM;
    assert_fails(write_one(0, 0xe01, 1), SF_DENIED, "allow_writes=off");
    assert_null(strstr(test_err.message, "lockdown"));

    kernel.write_error = 0;
    test_put("default\n", "/sys/module/msr/parameters/allow_writes");
    test_put("none [integrity] confidentiality\n", "/sys/kernel/security/lockdown");
    kernel.write_error = EPERM;
    assert_fails(write_one(0, 0xe01, 1), SF_DENIED, "kernel lockdown forbids");
    assert_null(strstr(test_err.message, "allow_writes"));

    kernel.write_error = EIO;
    assert_fails(write_one(0, 0xe01, 1), SF_IO, "rejects the value");
    kernel.write_error = ENXIO;
    assert_fails(write_one(0, 0xe01, 1), SF_UNAVAILABLE, "CPU 0 is offline");
}

static void running_out_of_descriptors_is_not_called_a_lack_of_permission(void **state)
{
    (void)state;
    load_driver("msr", 0);
    const struct sf_msr_failure failure = { .root = test_root, .cpu = 5, .cause = EMFILE };
    assert_fails(sf_msr_explain_open(failure, &test_err), SF_IO, "Too many open files; raise");
}

static pthread_barrier_t start;

static void *read_own_cpu(void *number)
{
    const int cpu = (int)(intptr_t)number;
    const struct sf_register reg = sf_msr(cpu, 0xe08);
    pthread_barrier_wait(&start);
    for (int round = 0; round < 20; round++) {
        uint64_t value;
        if (sf_msrs_read(msrs, &reg, 1, &value, NULL) != SF_OK || value != 1000u + cpu)
            _exit(1);
    }
    return NULL;
}

/* In a child, since a hard limit cannot be raised again. */
static void read_every_cpu_under(struct rlimit limit)
{
    load_driver("msr", MANY_CPUS);
    const pid_t child = fork();
    if (child == 0) {
        pthread_t threads[MANY_CPUS];
        pthread_barrier_init(&start, NULL, MANY_CPUS);
        if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
            _exit(2);
        for (intptr_t cpu = 0; cpu < MANY_CPUS; cpu++)
            if (pthread_create(&threads[cpu], NULL, read_own_cpu, (void *)cpu) != 0)
                _exit(3);
        for (int cpu = 0; cpu < MANY_CPUS; cpu++)
            pthread_join(threads[cpu], NULL);
        for (int spare = 0; spare < 16; spare++)
            if (open("/dev/null", O_RDONLY) < 0)
                _exit(4);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void it_serves_144_cpus_under_a_soft_limit_of_64_descriptors(void **state)
{
    (void)state;
    read_every_cpu_under((struct rlimit){ .rlim_cur = 64, .rlim_max = 1024 });
}

static void it_serves_144_cpus_under_a_hard_limit_of_64_descriptors(void **state)
{
    (void)state;
    read_every_cpu_under((struct rlimit){ .rlim_cur = 64, .rlim_max = 64 });
}

static void load_batch_driver(void)
{
    test_put("", "/dev/cpu/msr_batch");
    load_driver("msr_safe", 4);
}

static void msr_safe_reads_hundreds_of_registers_in_a_few_calls(void **state)
{
    (void)state;
    struct sf_register registers[300];
    uint64_t values[300];
    load_batch_driver();
    for (unsigned i = 0; i < SF_COUNT(registers); i++)
        registers[i] = sf_msr((int)i % 4, 0x2000 + i);
    assert_ok(sf_msrs_read(msrs, registers, SF_COUNT(registers), values, &test_err));
    for (uint64_t i = 0; i < SF_COUNT(registers); i++)
        assert_int_equal(values[i], i % 4 << 32 | (0x2000 + i));
    assert_in_range(kernel.calls, 1, 3);
}

static void msr_safe_never_batches_writes_to_two_cpus_whose_order_it_would_lose(void **state)
{
    (void)state;
    load_batch_driver();
    const struct sf_register registers[] = { sf_msr(0, 0xe00), sf_msr(0, 0xe01), sf_msr(1, 0xe00) };
    assert_ok(sf_msrs_write(msrs, registers, 3, (uint64_t[]){ 7, 8, 9 }, &test_err));
    assert_int_equal(kernel.calls, 2);
    assert_int_equal(kernel.writes, 3);
    for (unsigned i = 0; i < 3; i++) {
        assert_int_equal(kernel.written[i].cpu, registers[i].cpu);
        assert_int_equal(kernel.written[i].msr, registers[i].address);
        assert_int_equal(kernel.written[i].msrdata, 7 + i);
    }
}

static void msr_safe_names_the_register_that_its_allowlist_lacks(void **state)
{
    (void)state;
    load_batch_driver();
    const struct sf_register registers[] = { sf_msr(0, 0xe08), sf_msr(3, UNLISTED) };
    assert_fails(sf_msrs_read(msrs, registers, 2, (uint64_t[2]){ 0 }, &test_err), SF_DENIED,
                 "MSR 0x999 on CPU 3: Permission denied: it is not in msr-safe's allowlist");
    assert_fails(write_one(1, READ_ONLY, 0), SF_DENIED, "not writable in msr-safe's allowlist");
}

static void msr_safe_goes_register_by_register_if_the_batch_call_is_refused(void **state)
{
    (void)state;
    load_batch_driver();
    kernel.batch_error = ENOPROTOOPT;
    for (int cpu = 0; cpu < 4; cpu++) {
        const struct sf_register reg = sf_msr(cpu, 0xe08);
        uint64_t value;
        assert_ok(sf_msrs_read(msrs, &reg, 1, &value, &test_err));
        assert_int_equal(value, 1000 + cpu);
    }
    assert_int_equal(kernel.calls, 1);
}

#define driver_test(test) cmocka_unit_test_setup_teardown(test, test_root_make, unload_driver)

int main(void)
{
    const struct CMUnitTest tests[] = {
        driver_test(each_register_goes_to_its_own_cpus_device),
        driver_test(writing_stops_at_the_first_failure_and_names_it),
        driver_test(a_short_read_is_an_error_and_not_a_zero),
        driver_test(an_absent_device_is_the_module_a_container_or_an_offline_cpu),
        driver_test(a_refused_write_is_told_apart_by_its_cause),
        driver_test(running_out_of_descriptors_is_not_called_a_lack_of_permission),
        driver_test(it_serves_144_cpus_under_a_soft_limit_of_64_descriptors),
        driver_test(it_serves_144_cpus_under_a_hard_limit_of_64_descriptors),
        driver_test(msr_safe_reads_hundreds_of_registers_in_a_few_calls),
        driver_test(msr_safe_never_batches_writes_to_two_cpus_whose_order_it_would_lose),
        driver_test(msr_safe_names_the_register_that_its_allowlist_lacks),
        driver_test(msr_safe_goes_register_by_register_if_the_batch_call_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
