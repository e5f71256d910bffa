#include "machine/memory.h"

#include "base/parse.h"

static const char *const names[] = {
    [SF_PAGE_2M] = "2M", [SF_PAGE_4K] = "4K", [SF_PAGE_1G] = "1G", [SF_PAGE_THP] = "thp"
};

size_t sf_page_bytes(enum sf_page_size size)
{
    return size == SF_PAGE_4K ? SF_SMALL_BYTES : size == SF_PAGE_1G ? 1 << 30 : SF_HUGE_BYTES;
}

const char *sf_page_size_name(enum sf_page_size size)
{
    return names[size];
}

enum sf_status sf_parse_page_size(const char *text, enum sf_page_size *out, struct sf_error *err)
{
    uint64_t bytes;
    if (sf_parse_size(text, &bytes, NULL) == SF_OK)
        for (enum sf_page_size size = SF_PAGE_2M; size < SF_PAGE_THP; size++)
            if (bytes == sf_page_bytes(size))
                text = names[size];

    size_t index;
    SF_TRY(sf_parse_choice(text, "page size", names, SF_COUNT(names), &index, err));
    *out = (enum sf_page_size)index;
    return SF_OK;
}
