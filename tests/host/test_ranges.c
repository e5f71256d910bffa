#include <stdlib.h>

#include "host/ranges.h"
#include "tests/support/sysroot.h"

#define GIB (UINT64_C(1) << 30)

/* Node 0 ends, and node 1 begins, at 5 GiB. */
static const char zoneinfo[] = "Node 0, zone      DMA\n"
                               "  pages free     3840\n"
                               "        spanned  4095\n"
                               "  start_pfn:           1\n"
                               "Node 0, zone   Normal\n"
                               "        spanned  262144\n"
                               "  start_pfn:           1048576\n"
                               "Node 0, zone  Movable\n"
                               "        spanned  0\n"
                               "Node 1, zone   Normal\n"
                               "        spanned  786432\n"
                               "  start_pfn:           1310720\n";

static struct sf_node nodes[2];

static void give_block(int node, int block)
{
    test_put("80000000\n", "/sys/devices/system/memory/block_size_bytes");
    test_put("", "/sys/devices/system/node/node%d/memory%d", node, block);
}

static void read_ranges(void)
{
    free(nodes[0].ranges);
    free(nodes[1].ranges);
    nodes[0] = (struct sf_node){ .id = 0, .bytes = GIB };
    nodes[1] = (struct sf_node){ .id = 1, .bytes = GIB };
    assert_ok(sf_host_read_ranges(test_root, nodes, 2, &test_err));
}

static void expect(const struct sf_node *node, size_t count, const struct sf_range *ranges)
{
    assert_int_equal(node->range_count, count);
    assert_memory_equal(node->ranges, ranges, count * sizeof *ranges);
}

static void blocks_merge_in_numerical_order_and_keep_their_holes(void **state)
{
    (void)state;
    give_block(0, 0);
    for (int block = 2; block < 12; block++)
        give_block(0, block);
    give_block(1, 12);
    test_put("", "/sys/devices/system/node/node1/memory_side_cache");
    read_ranges();
    expect(&nodes[0], 2, (struct sf_range[]){ { 0, 2 * GIB }, { 4 * GIB, 24 * GIB } });
    expect(&nodes[1], 1, (struct sf_range[]){ { 24 * GIB, 26 * GIB } });
}

static void a_block_that_two_nodes_share_is_divided_by_their_zones(void **state)
{
    (void)state;
    give_block(0, 0);
    give_block(0, 2);
    give_block(1, 2);
    give_block(1, 3);
    test_put(zoneinfo, "/proc/zoneinfo");
    read_ranges();
    expect(&nodes[0], 2, (struct sf_range[]){ { 0, 2 * GIB }, { 4 * GIB, 5 * GIB } });
    expect(&nodes[1], 1, (struct sf_range[]){ { 5 * GIB, 8 * GIB } });
}

static void zones_serve_where_the_kernel_lists_no_blocks(void **state)
{
    (void)state;
    read_ranges();
    assert_int_equal(nodes[0].range_count, 0);
    test_put(zoneinfo, "/proc/zoneinfo");
    read_ranges();
    expect(&nodes[0], 1, (struct sf_range[]){ { 0, 5 * GIB } });
    expect(&nodes[1], 1, (struct sf_range[]){ { 5 * GIB, 8 * GIB } });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rooted_test(blocks_merge_in_numerical_order_and_keep_their_holes),
        rooted_test(a_block_that_two_nodes_share_is_divided_by_their_zones),
        rooted_test(zones_serve_where_the_kernel_lists_no_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
