#include "base/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

bool sf_strings_add(struct sf_strings *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool added = sf_array_make_room(&list->items, list->count, sizeof *list->items) &&
                       vasprintf(&list->items[list->count], format, arguments) >= 0;
    va_end(arguments);
    list->count += added;
    return added;
}

void sf_strings_free(struct sf_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct sf_strings){ 0 };
}

void sf_append_item(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    if (used > 0)
        used += (size_t)snprintf(text + used, size - used, ", ");
    if (used >= size)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}
