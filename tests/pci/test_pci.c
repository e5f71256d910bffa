/* A sparse file stands in for /dev/mem, and a folder for sysfs. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "pci/config.h"
#include "pci/ecam.h"
#include "tests/support/sysroot.h"

#define DEVICES "/sys/bus/pci/devices/"
#define CHANNEL_CONFIG DEVICES "0000:3a:0a.2/config"

static const struct sf_pci_address channel = { 0, 0x3a, 0x0a, 2 };
static const uint64_t channel_offset = 0x3a52000;

static void install(const char *published, const char *name)
{
    char *data;
    size_t length;
    assert_ok(sf_file_read(test_data(published), 1 << 20, &data, &length, &test_err));
    test_put("", "%s", name);
    test_put_at(0, data, length, "%s", name);
    free(data);
}

/* 0 if no table covers it. */
static uint64_t located(struct sf_pci_address function)
{
    uint64_t physical;
    return sf_ecam_find(test_root, function, &physical) ? physical : 0;
}

static void the_base_comes_from_each_boards_own_table(void **state)
{
    (void)state;
    static const char table[] = "/sys/firmware/acpi/tables/MCFG";
    assert_int_equal(located(channel), 0);
    install("machines/acpi-mcfg/supermicro-x10dai.MCFG", table);
    assert_int_equal(located(channel), 0x83a52000);
    install("machines/acpi-mcfg/dell-r820.MCFG", table);
    assert_int_equal(located((struct sf_pci_address){ 0, 0xff, 0x1f, 7 }), 0xeffff000);
    assert_int_equal(located((struct sf_pci_address){ 1, 0, 0, 0 }), 0);
    assert_int_equal(located((struct sf_pci_address){ 0x10000, 0, 0, 0 }), 0);
    install("machines/acpi-mcfg/dell-t3600.MCFG", table);
    assert_int_equal(located(channel), 0x33a52000);
    assert_int_equal(located((struct sf_pci_address){ 0, 0x40, 0, 0 }), 0);
}

static void a_board_with_numbered_tables_and_none_called_mcfg_works(void **state)
{
    (void)state;
    install("machines/acpi-mcfg/evga-x299.MCFG1", "/sys/firmware/acpi/tables/MCFG1");
    install("machines/acpi-mcfg/evga-x299.MCFG2", "/sys/firmware/acpi/tables/MCFG2");
    assert_int_equal(located(channel), 0x63a52000);
}

static void iomem_serves_in_each_kernels_wording(void **state)
{
    (void)state;
    install("machines/proc-iomem/iomem-4.txt", "/proc/iomem");
    assert_int_equal(located(channel), 0x83a52000);
    install("machines/proc-iomem/iomem-5.txt", "/proc/iomem");
    assert_int_equal(located(channel), 0xe3a52000);
    assert_int_equal(located((struct sf_pci_address){ 0, 0x80, 0, 0 }), 0);

    test_put("  c8000000-cfffffff : PCI ECAM 0002 [bus 80-ff]\n", "/proc/iomem");
    assert_int_equal(located((struct sf_pci_address){ 2, 0x81, 0, 0 }), 0xc8100000);
    assert_int_equal(located((struct sf_pci_address){ 2, 0x7f, 0, 0 }), 0);
}

static void addresses_that_iomem_hides_are_not_used(void **state)
{
    (void)state;
    test_put("00000000-00000000 : PCI MMCONFIG 0000 [bus 00-ff]\n", "/proc/iomem");
    assert_int_equal(located(channel), 0);
}

static void add_function(const char *name, uint32_t identity, size_t config_bytes)
{
    char text[16];
    snprintf(text, sizeof text, "0x%04x\n", identity & 0xffff);
    test_put(text, DEVICES "%s/vendor", name);
    snprintf(text, sizeof text, "0x%04x\n", identity >> 16);
    test_put(text, DEVICES "%s/device", name);
    test_put("0x088000\n", DEVICES "%s/class", name);
    test_put_at(0, (uint32_t[64]){ identity, [0xd8 / 4] = 0x5f5 }, config_bytes,
                DEVICES "%s/config", name);
}

static void add_window(uint32_t identity)
{
    test_put("10000000-1fffffff : PCI ECAM 0000 [bus 00-ff]\n", "/proc/iomem");
    test_put_at(0x10000000 + channel_offset, (uint32_t[1024]){ identity, [0xd8 / 4] = 0xeca }, 4096,
                "/dev/mem");
}

/* Writes the channel's first control, and gives what that held before. */
static uint32_t exchange_control(uint32_t value)
{
    struct sf_mmio *mmio = sf_mmio_new(test_root);
    struct sf_pci *pci = sf_pci_new(test_root, mmio, true);
    uint32_t before;
    assert_ok(sf_pci_read(pci, channel, 0xd8, &before, &test_err));
    assert_ok(sf_pci_write(pci, channel, 0xd8, value, &test_err));
    sf_pci_free(pci);
    sf_mmio_free(mmio);
    return before;
}

static void configuration_space_needs_no_dev_mem(void **state)
{
    (void)state;
    add_function("0000:3a:0a.2", 0x20428086, 256);
    assert_int_equal(exchange_control(0x400304), 0x5f5);
    assert_int_equal(test_peek(CHANNEL_CONFIG, 0xd8, 4), 0x400304);
}

static void it_is_memory_mapped_where_the_kernel_allows(void **state)
{
    (void)state;
    add_function("0000:3a:0a.2", 0x20428086, 256);
    add_window(0x20428086);
    assert_int_equal(exchange_control(0x400304), 0xeca);
    assert_int_equal(test_peek("/dev/mem", 0x10000000 + channel_offset + 0xd8, 4), 0x400304);
    assert_int_equal(test_peek(CHANNEL_CONFIG, 0xd8, 4), 0x5f5);
}

static void a_window_that_shows_another_device_is_never_written(void **state)
{
    (void)state;
    add_function("0000:3a:0a.2", 0x20428086, 256);
    add_window(0x15728086);
    assert_int_equal(exchange_control(0x400304), 0x5f5);
    assert_int_equal(test_peek("/dev/mem", 0x10000000 + channel_offset + 0xd8, 4), 0xeca);
}

static void domain_10000_is_not_domain_0(void **state)
{
    (void)state;
    add_function("10000:00:00.0", 0x201d8086, 64);
    add_function("0000:00:00.0", 0x20208086, 64);
    test_put("1\n", DEVICES "10000:00:00.0/numa_node");
    struct sf_pci *pci = sf_pci_new(test_root, NULL, false);
    const struct sf_pci_function *functions;
    size_t count;
    assert_ok(sf_pci_list(pci, &functions, &count, &test_err));
    assert_int_equal(count, 2);
    assert_int_equal(functions[0].id, 0x2020);
    assert_int_equal(functions[0].node, -1);
    assert_int_equal(functions[1].address.segment, 0x10000);
    assert_int_equal(functions[1].node, 1);

    uint32_t identity;
    assert_ok(sf_pci_read(pci, functions[1].address, 0, &identity, &test_err));
    assert_int_equal(identity, 0x201d8086);
    sf_pci_free(pci);
}

static void a_real_machine_with_domain_10000_lists_its_nine_functions(void **state)
{
    (void)state;
    char command[512];
    snprintf(command, sizeof command, "tar -C %s --strip-components=1 -xf %s/*.tar.bz2", test_root,
             test_data("machines/vm-pci-domain-10000"));
    assert_int_equal(system(command), 0);

    struct sf_pci *pci = sf_pci_new(test_root, NULL, false);
    const struct sf_pci_function *functions;
    size_t count;
    uint32_t identity;
    assert_ok(sf_pci_list(pci, &functions, &count, &test_err));
    assert_int_equal(count, 9);
    assert_ok(
        sf_pci_read(pci, (struct sf_pci_address){ 0x10000, 0, 4, 0 }, 0, &identity, &test_err));
    assert_int_equal(identity, 0x10011af4);
    sf_pci_free(pci);
}

static void what_cannot_be_read_is_an_error_and_never_all_ones(void **state)
{
    (void)state;
    add_function("0000:3a:0a.2", 0x20428086, 64);
    struct sf_pci *pci = sf_pci_new(test_root, NULL, false);
    uint32_t value;
    assert_fails(sf_pci_read(pci, channel, 0xa0, &value, &test_err), SF_UNAVAILABLE, "ends before");
    assert_fails(sf_pci_read(pci, channel, 4096, &value, &test_err), SF_INVALID, "aligned offset");
    assert_fails(sf_pci_read(pci, (struct sf_pci_address){ 0 }, 0, &value, &test_err),
                 SF_UNAVAILABLE, "no such PCI function");
    assert_fails(sf_pci_write(pci, channel, 4, 1, &test_err), SF_DENIED, "Permission denied");
    sf_pci_free(pci);
}

static void a_damaged_tree_is_an_error_that_neither_exits_nor_leaks(void **state)
{
    (void)state;
    struct sf_pci *pci = sf_pci_new(test_root, NULL, false);
    const struct sf_pci_function *functions;
    size_t count;
    test_put("", DEVICES "0000:3a:0a.2/class");
    assert_fails(sf_pci_list(pci, &functions, &count, &test_err), SF_IO, "0a.2/vendor");
    test_put("", DEVICES "nonsense/vendor");
    assert_fails(sf_pci_list(pci, &functions, &count, &test_err), SF_INVALID, "nonsense");
    sf_pci_free(pci);
}

static void mmio_touches_exactly_the_bytes_of_its_register(void **state)
{
    (void)state;
    struct sf_mmio *mmio = sf_mmio_new(test_root);
    uint64_t value;
    assert_fails(sf_mmio_check(mmio, &test_err), SF_UNAVAILABLE, "/dev/mem: No such file");
    test_put_at(0x22000, (uint64_t[512]){ [0x840 / 8] = 0x1111111122222222 }, 4096, "/dev/mem");

    assert_ok(sf_mmio_write(mmio, 0x22840, 4, 0x400f04, &test_err));
    assert_ok(sf_mmio_read(mmio, 0x22840, 8, &value, &test_err));
    assert_int_equal(value, 0x1111111100400f04);
    assert_ok(sf_mmio_read(mmio, 0x22844, 4, &value, &test_err));
    assert_int_equal(value, 0x11111111);
    assert_fails(sf_mmio_read(mmio, 0x22844, 8, &value, &test_err), SF_INVALID, "aligned");
    sf_mmio_free(mmio);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rooted_test(the_base_comes_from_each_boards_own_table),
        rooted_test(a_board_with_numbered_tables_and_none_called_mcfg_works),
        rooted_test(iomem_serves_in_each_kernels_wording),
        rooted_test(addresses_that_iomem_hides_are_not_used),
        rooted_test(configuration_space_needs_no_dev_mem),
        rooted_test(it_is_memory_mapped_where_the_kernel_allows),
        rooted_test(a_window_that_shows_another_device_is_never_written),
        rooted_test(domain_10000_is_not_domain_0),
        rooted_test(a_real_machine_with_domain_10000_lists_its_nine_functions),
        rooted_test(what_cannot_be_read_is_an_error_and_never_all_ones),
        rooted_test(a_damaged_tree_is_an_error_that_neither_exits_nor_leaks),
        rooted_test(mmio_touches_exactly_the_bytes_of_its_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
