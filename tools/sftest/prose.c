#include "tools/sftest/prose.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "report/text.h"

enum { WIDTH = 100 };

static void print_wrapped(const char *text)
{
    for (int column = 0; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > 0 && column + 1 + length > WIDTH)
            column = printf("\n ") - 1; /* with the space below, a hanging indent */
        column += printf("%s%.*s", column ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

void say(const char *format, ...)
{
    char paragraph[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(paragraph, sizeof paragraph, format, arguments);
    va_end(arguments);

    struct sf_text text = { 0 };
    sf_text_visible(&text, paragraph);
    sf_text_add(&text, "", 1);
    if (!text.failed)
        print_wrapped(text.data);
    sf_text_free(&text);
}

char *joined(char *text, size_t size, const json_t *list)
{
    size_t used = 0;
    text[0] = '\0';
    for (size_t i = 0; i < json_array_size(list) && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s", i ? ", " : "",
                                 json_string_value(json_array_get(list, i)));
    return text;
}
