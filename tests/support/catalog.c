#include "tests/support/catalog.h"

#include "tests/support/unit.h"

static struct test_catalog current;

int test_catalog_teardown(void **state)
{
    (void)state;
    sf_event_set_free(&current.set);
    sf_catalog_close(current.catalog);
    sf_platform_close(current.platform);
    sf_machine_close(current.machine);
    current = (struct test_catalog){ 0 };
    return 0;
}

struct test_catalog *test_catalog(const char *spec)
{
    test_catalog_teardown(NULL);
    current.machine = test_machine("%s", spec);
    assert_ok(sf_platform_open(current.machine, NULL, &current.platform, &test_err));
    assert_ok(sf_catalog_open(current.platform, NULL, &current.catalog, &test_err));
    return &current;
}

enum sf_status test_parse(const char *text)
{
    sf_event_set_free(&current.set);
    return sf_events_parse(current.catalog, text, &current.set, &test_err);
}

const struct sf_event *test_event(const char *text)
{
    assert_ok(test_parse(text));
    assert_int_equal(current.set.count, 1);
    return &current.set.events[0];
}
