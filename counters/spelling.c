#include "counters/spelling.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static int folded(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == ':' ? '.' : c == '-' ? '_' : c;
}

const char *sf_name_after(const char *name, const char *prefix)
{
    for (; *prefix; name++, prefix++)
        if (folded(*name) != folded(*prefix))
            return NULL;
    return name;
}

bool sf_name_equal(const char *a, const char *b)
{
    const char *rest = sf_name_after(a, b);
    return rest && !*rest;
}

bool sf_name_next(const char **list, char name[static SF_NAME_BYTES])
{
    size_t length = strcspn(*list, " ");
    snprintf(name, SF_NAME_BYTES, "%.*s", (int)length, *list);
    *list += length + strspn(*list + length, " ");
    return length > 0;
}

bool sf_name_printable(const char *name)
{
    size_t length = 0;
    while (name[length] > ' ' && name[length] <= '~')
        length++;
    return length > 0 && length < SF_NAME_BYTES && !name[length];
}

/* Insertions, deletions, changes and swaps of neighbours. Both are shorter than SF_NAME_BYTES. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][SF_NAME_BYTES] = { { 0 } }, m = strlen(a), n = strlen(b);
    for (size_t j = 0; j <= n; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= m; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= n; j++) {
            int x = folded(a[i - 1]), y = folded(b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (x != y));
            if (i > 1 && j > 1 && x == folded(b[j - 2]) && y == folded(a[i - 2]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[m % 3][n];
}

bool sf_name_contains(const char *name, const char *part)
{
    for (; *name; name++)
        if (sf_name_after(name, part))
            return true;
    return false;
}

void sf_nearest_offer(struct sf_nearest *nearest, const char *name)
{
    size_t length = strlen(nearest->wanted);
    if (length >= SF_NAME_BYTES || strlen(name) >= SF_NAME_BYTES)
        return;
    const size_t limit = 1 + length / 3, other = strlen(name);
    const size_t at_least = length > other ? length - other : other - length;
    size_t distance = at_least > limit ? at_least : edit_distance(nearest->wanted, name);
    if (length >= 3 && sf_name_contains(name, nearest->wanted))
        distance = MIN(distance, 2);
    if (distance > limit)
        return;

    for (size_t i = 0; i < nearest->count; i++)
        if (sf_name_equal(nearest->best[i].name, name))
            return;
    size_t place = nearest->count;
    for (; place > 0 && nearest->best[place - 1].distance > distance; place--)
        if (place < SF_SUGGESTIONS)
            nearest->best[place] = nearest->best[place - 1];
    if (place == SF_SUGGESTIONS)
        return;
    snprintf(nearest->best[place].name, SF_NAME_BYTES, "%s", name);
    nearest->best[place].distance = distance;
    nearest->count = MIN(nearest->count + 1, SF_SUGGESTIONS);
}

enum sf_status sf_nearest_fail(const struct sf_nearest *nearest, const char *what,
                               const char *lister, struct sf_error *err)
{
    if (nearest->count == 0)
        return sf_fail(err, SF_INVALID, "unknown %s '%.100s'; '%s' lists what there is", what,
                       nearest->wanted, lister);

    char list[SF_SUGGESTIONS * (SF_NAME_BYTES + 4)];
    size_t used = 0;
    for (size_t i = 0; i < nearest->count; i++) {
        const char *separator = i == 0 ? "" : i + 1 < nearest->count ? ", " : " or ";
        used += snprintf(list + used, sizeof list - used, "%s%s", separator, nearest->best[i].name);
    }
    return sf_fail(err, SF_INVALID, "unknown %s '%s'; did you mean %s?", what, nearest->wanted,
                   list);
}
