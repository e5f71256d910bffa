/* sfkit.h's slice calls, on a store that gives this computer a made-up hash. */
#include "tests/support/sysroot.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "mapping/slices.h"
#include "mapping/store.h"

enum { SLICES = 24, BUFFER_BYTES = 3 << 20, NOBODY = 65534 };

struct fixture {
    struct sf_machine *machine;
    struct sf_platform *platform;
    struct sf_store store; /* of the last node */
    struct sf_slices *slices;
    char *buffer;
};

static const char *own_folder;

static unsigned made_up_slice(uint64_t physical)
{
    return (unsigned)((physical >> 6 ^ physical >> 21 ^ physical >> 36) % 32768 % SLICES);
}

static void store_hash(const struct sf_store *store)
{
    uint8_t map[SF_HUGE_LINES];
    for (uint64_t line = 0; line < SF_HUGE_LINES; line++)
        map[line] = (uint8_t)made_up_slice(line * 64);
    struct sf_hash hash = { 0 };
    assert_ok(sf_hash_add_family(&hash, 0, map, &test_err));
    for (unsigned bit = 21; bit < 51; bit++)
        assert_true(sf_family_learn(hash.families[0], UINT64_C(1) << bit, 1U << (bit - 21) % 15));
    assert_ok(sf_store_put_hash(store, &hash, &test_err));
    sf_hash_free(&hash);
}

static struct fixture *fill(void **state, const char *spec)
{
    struct fixture *f = *state;
    struct sf_location root;
    f->machine = test_machine("%s", spec);
    const struct sf_description *is = &f->machine->is;
    assert_ok(sf_platform_open(f->machine, NULL, &f->platform, &test_err));
    assert_ok(sf_location_to_write(test_root, &root, &test_err));
    for (size_t i = 0; i < is->topology.node_count; i++) {
        struct sf_identity identity;
        if (!sf_identity_of_node(f->platform, &is->topology.nodes[i], &identity))
            continue;
        identity.slices = identity.slices ? identity.slices : SLICES;
        assert_ok(sf_store_create(&root, &identity, is->settings.host, &f->store, &test_err));
        assert_ok(sf_store_sign(&f->store, is->settings.host, &test_err));
        store_hash(&f->store);
    }
    assert_ok(sf_slices_open(test_root, spec, &f->slices, &test_err));
    return f;
}

static struct fixture *fill_as_root(void **state)
{
    if (geteuid() != 0) {
        print_message("skipped: physical addresses need root\n");
        skip();
    }
    return fill(state, "host");
}

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);
    if (!f)
        return -1;
    f->buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    madvise(f->buffer, BUFFER_BYTES, MADV_NOHUGEPAGE); /* or the kernel may gather and move it */
    return f->buffer != MAP_FAILED ? test_root_make(state) : -1;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    sf_slices_close(f->slices);
    if (f->platform)
        sf_platform_close(f->platform);
    sf_machine_close(f->machine);
    munmap(f->buffer, BUFFER_BYTES);
    free(f);
    return test_root_remove(state);
}

static void look_ups_follow_the_hash_to_the_end_of_a_very_large_memory(void **state)
{
    const struct fixture *f = fill(state, "sim:skx24,sockets=2,mem=6T");
    const uint64_t end = UINT64_C(6) << 40;
    uint64_t addresses[1000];
    uint8_t slices[1000];
    struct sf_random random = { 1 };
    for (size_t i = 0; i < 1000; i++)
        addresses[i] = sf_random_below(&random, end);
    sf_slices_of(f->slices, addresses, 1000, slices);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(slices[i], made_up_slice(addresses[i]));
    assert_int_equal(sf_slice_of(f->slices, end - 1), made_up_slice(end - 1));
    assert_int_equal(sf_slice_of(f->slices, end), SF_SLICE_UNKNOWN);
    assert_int_equal(sf_slices_count(f->slices), SLICES);
    assert_true(sf_slices_simulated(f->slices));
}

static void a_pointer_has_the_slice_of_its_physical_address(void **state)
{
    const struct fixture *f = fill_as_root(state);
    for (size_t offset = 5; offset < BUFFER_BYTES; offset += 99991) {
        uint8_t slice;
        assert_ok(sf_slice_of_pointer(f->slices, f->buffer + offset, &slice, &test_err));
        assert_int_equal(slice, made_up_slice(test_physical_address(f->buffer + offset)));
    }
}

static void the_whole_lines_of_a_slice_are_listed_in_order_and_all_counted(void **state)
{
    const struct fixture *f = fill_as_root(state);
    void *lines[101] = { 0 };
    size_t found, expected = 0;
    const unsigned slice = made_up_slice(test_physical_address(f->buffer));
    assert_ok(sf_lines_in_slice(f->slices, f->buffer + 1, BUFFER_BYTES - 2, slice, lines, 100,
                                &found, &test_err));
    uint64_t page = test_physical_address(f->buffer);
    for (size_t offset = 64; offset < BUFFER_BYTES - 64; offset += 64) {
        page = offset % 4096 ? page : test_physical_address(f->buffer + offset);
        if (made_up_slice(page + offset % 4096) == slice && expected++ < 100)
            assert_ptr_equal(lines[expected - 1], f->buffer + offset);
    }
    assert_int_equal(found, expected);
    assert_null(lines[100]);
    assert_fails(sf_lines_in_slice(f->slices, f->buffer, 64, 200, NULL, 0, &found, &test_err),
                 SF_INVALID, "no slice 200");
}

static void memory_that_is_not_resident_has_no_slice(void **state)
{
    const struct fixture *f = fill_as_root(state);
    uint8_t slice;
    madvise(f->buffer, 4096, MADV_DONTNEED);
    assert_int_not_equal(sf_slice_of_pointer(f->slices, f->buffer, &slice, &test_err), SF_OK);
    assert_int_equal(slice, SF_SLICE_UNKNOWN);
}

/* Without the capability, pagemap reports success and frame 0. */
static void hidden_physical_addresses_are_an_error_that_names_the_capability(void **state)
{
    const struct fixture *f = fill(state, "host");
    const uid_t user = geteuid();
    uint8_t slice;
    assert_int_equal(chmod(test_root, 0755), 0);
    assert_int_equal(seteuid(user ? user : NOBODY), 0);
    prctl(PR_SET_DUMPABLE, 1); /* or /proc/self would stay root's */
    const enum sf_status status = sf_slice_of_pointer(f->slices, f->buffer, &slice, &test_err);
    assert_int_equal(seteuid(user), 0);
    assert_fails(status, SF_DENIED, "CAP_SYS_ADMIN");
}

static void pointers_are_refused_with_a_simulated_store_or_a_table(void **state)
{
    const struct fixture *f = fill(state, "sim:skx24");
    uint8_t slice;
    assert_fails(sf_slice_of_pointer(f->slices, f->buffer, &slice, &test_err), SF_MISMATCH,
                 "simulated");

    struct sf_slices *table;
    assert_ok(
        sf_slices_open_table(test_data("hashes/BaseSequence_SKX_24-slice.tbl"), &table, &test_err));
    assert_int_equal(sf_slice_of(table, 0x2345678c0), 7);
    assert_fails(sf_slice_of_pointer(table, f->buffer, &slice, &test_err), SF_MISMATCH, "import");
    sf_slices_close(table);
}

static json_t *header(const struct sf_identity *identity, const char *host, json_t *tile_mask)
{
    return json_pack("{sb ss s{ss s[{si si so si}] s[{si si s[[ss]]}]}}", "simulated", true, "host",
                     host, "machine", "identity", identity->processor, "sockets", "id", 0, "slices",
                     SLICES, "tile_mask", tile_mask, "clusters", 1, "nodes", "id", 0, "socket", 0,
                     "ranges", "0x0", "0x3000000000");
}

static enum sf_status open_for_dump(const struct fixture *f, const char *host, json_t *tile_mask)
{
    json_t *json = header(&f->store.identity, host, tile_mask);
    struct sf_slices *slices = NULL;
    const enum sf_status status = sf_slices_open_for_dump(json, test_root, &slices, &test_err);
    sf_slices_close(slices);
    json_decref(json);
    return status;
}

static void a_machine_that_cannot_read_its_tile_mask_gets_only_what_it_signed(void **state)
{
    const struct fixture *f = fill(state, "sim:skx24");
    const char *host = f->machine->is.settings.host;
    const unsigned long long mask = f->store.identity.tile_mask;
    assert_ok(open_for_dump(f, "neighbour", json_sprintf("0x%llx", mask)));
    assert_ok(open_for_dump(f, host, json_null()));
    assert_fails(open_for_dump(f, "neighbour", json_null()), SF_UNAVAILABLE, "no maps");
    assert_fails(open_for_dump(f, host, json_sprintf("0x%llx", mask << 1)), SF_UNAVAILABLE,
                 "no maps");
}

static void the_checksums_for_a_dump_cover_a_map_that_lies_beyond_the_hash(void **state)
{
    struct fixture *f = fill(state, "sim:skx24");
    json_t *before = sf_slices_checksums(f->slices);
    assert_ok(sf_store_set_aside_hash(&f->store, &test_err));
    assert_ok(sf_store_put(&f->store, 0x400000, (uint8_t[SF_HUGE_LINES]){ 0 }, SF_ORIGIN_MEASURED,
                           &test_err));
    sf_slices_close(f->slices);
    assert_ok(sf_slices_open_for(f->platform, test_root, &f->slices, &test_err));
    json_t *after = sf_slices_checksums(f->slices);

    const char *hash, *page, *checksum;
    assert_int_equal(json_unpack(before, "{s[{ss s[!]}]}", "nodes", "hash", &hash, "maps"), 0);
    assert_int_equal(
        json_unpack(after, "{s[{sn s[[ss]]}]}", "nodes", "hash", "maps", &page, &checksum), 0);
    assert_string_equal(page, "0x400000");
    assert_string_equal(checksum, "0x11ffca6"); /* of 32,768 zeros */
    json_decref(before);
    json_decref(after);
}

static void the_example_finds_lines_of_its_own_buffer(void **state)
{
    fill_as_root(state);
    char path[PATH_MAX], output[256] = "";
    snprintf(path, sizeof path, "%s/example", own_folder);
    setenv("SFKIT_DIR", test_root, 1);
    FILE *example = popen(path, "r");
    assert_true(fread(output, 1, sizeof output - 1, example) > 0);
    assert_int_equal(pclose(example), 0);
    assert_non_null(strstr(output, "starting with:\n  buffer + 0\n"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    (void)argc;
    own_folder = dirname(argv[0]);
    const struct CMUnitTest tests[] = {
        TEST(look_ups_follow_the_hash_to_the_end_of_a_very_large_memory),
        TEST(a_pointer_has_the_slice_of_its_physical_address),
        TEST(the_whole_lines_of_a_slice_are_listed_in_order_and_all_counted),
        TEST(memory_that_is_not_resident_has_no_slice),
        TEST(hidden_physical_addresses_are_an_error_that_names_the_capability),
        TEST(pointers_are_refused_with_a_simulated_store_or_a_table),
        TEST(a_machine_that_cannot_read_its_tile_mask_gets_only_what_it_signed),
        TEST(the_checksums_for_a_dump_cover_a_map_that_lies_beyond_the_hash),
        TEST(the_example_finds_lines_of_its_own_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
