#include "tools/sfstat/format.h"

#include <time.h>

const char *span_name(enum span span)
{
    static const char *const names[SPAN_COUNT] = { "tick", "run", "total" };
    return names[span];
}

bool statement_has(const struct statement *statement, const struct block *block)
{
    return statement->span != SPAN_TICK || block->set == statement->set;
}

uint64_t statement_time(const struct statement *statement, const struct sums *sums)
{
    bool has_own = statement->span == SPAN_TICK && sums->end_ns >= statement->origin_ns;
    return has_own ? sums->end_ns - statement->origin_ns : statement->time_ns;
}

void format_seconds(struct sf_text *text, uint64_t ns, unsigned width, unsigned decimals)
{
    char fraction[10] = ".";
    uint64_t rest = ns % SF_NS_PER_S;
    for (size_t i = 9; i > 0; i--, rest /= 10)
        fraction[i] = (char)('0' + rest % 10);
    sf_text_number(text, ns / SF_NS_PER_S, width > decimals ? width - decimals - 1 : 0);
    sf_text_add(text, fraction, 1 + decimals);
}

char *format_stamp(char text[static 64], char style, bool for_people)
{
    struct tm local;
    localtime_r(&(time_t){ time(NULL) }, &local);
    if (style == 'u')
        strftime(text, 64, "%s", &local);
    else
        strftime(text, 64, for_people ? "%a %b %e %H:%M:%S %Z %Y" : "%Y-%m-%dT%H:%M:%S%z", &local);
    return text;
}

void format_flags(struct sf_text *text, unsigned flags, const char *separator)
{
    for (const char *name; (name = flag_take(&flags));) {
        sf_text_put(text, name);
        if (flags)
            sf_text_put(text, separator);
    }
}
