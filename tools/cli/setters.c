/* The kinds of value that an option can take. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/parse.h"
#include "machine/memory.h"
#include "tools/cli/options.h"

enum sf_status cli_flag(const struct cli_option *option, const char *text, struct sf_error *err)
{
    (void)text;
    (void)err;
    *(bool *)option->target = true;
    return SF_OK;
}

enum sf_status cli_text(const struct cli_option *option, const char *text, struct sf_error *err)
{
    if (!*text)
        return sf_fail(err, SF_INVALID, "the value is empty");
    *(const char **)option->target = text;
    return SF_OK;
}

static uint64_t most(const struct cli_option *option)
{
    return option->max ? option->max : UINT64_MAX;
}

enum sf_status cli_number(const struct cli_option *option, const char *text, struct sf_error *err)
{
    uint64_t *value = option->target;
    if (sf_parse_number(text, most(option), value, NULL) != SF_OK || *value < option->min)
        return sf_fail(err, SF_INVALID,
                       "'%.80s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
                       option->min, most(option));
    return SF_OK;
}

enum sf_status cli_id(const struct cli_option *option, const char *text, struct sf_error *err)
{
    uint64_t id;
    SF_TRY(sf_parse_number(text, SF_MAX_CPU_ID, &id, err));
    *(int *)option->target = (int)id;
    return SF_OK;
}

enum sf_status cli_size(const struct cli_option *option, const char *text, struct sf_error *err)
{
    uint64_t *bytes = option->target;
    char low[24], high[24];
    SF_TRY(sf_parse_size(text, bytes, err));
    if (*bytes < option->min || *bytes > most(option))
        return sf_fail(err, SF_INVALID, "'%.80s' is not between %s and %s", text,
                       sf_format_size(low, option->min), sf_format_size(high, most(option)));
    return SF_OK;
}

enum sf_status cli_duration(const struct cli_option *option, const char *text, struct sf_error *err)
{
    return sf_parse_duration(text, option->target, err);
}

enum sf_status cli_cpus(const struct cli_option *option, const char *text, struct sf_error *err)
{
    struct sf_cpu_list *list = option->target;
    free(list->ids);
    list->ids = NULL;
    return sf_parse_cpu_list(text, list, err);
}

enum sf_status cli_page_size(const struct cli_option *option, const char *text,
                             struct sf_error *err)
{
    return sf_parse_page_size(text, option->target, err);
}
