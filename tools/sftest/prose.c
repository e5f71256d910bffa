#include "tools/sftest/prose.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/strings.h"
#include "report/text.h"
#include "tools/cli/options.h"

enum { INDENT = 2, WIDTH = 100 };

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
        cli_print_wrapped(text.data, 0, INDENT, WIDTH);
    sf_text_free(&text);
}

char *joined(char *text, size_t size, const json_t *list)
{
    text[0] = '\0';
    for (size_t i = 0; i < json_array_size(list); i++)
        sf_append_item(text, size, "%s", json_string_value(json_array_get(list, i)));
    return text;
}
