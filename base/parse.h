/* Numbers, sizes and lists as people type them: any letter case, spaces around, any locale.
 * Every failure is SF_INVALID and quotes the text. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { SF_MAX_CPU_ID = 65535 };

struct sf_cpu_list {
    int *ids; /* in the order given, without repeats; the owner frees it */
    size_t count;
};

/* Strips white space and a byte-order mark in place, and returns the start of what is left. */
char *sf_trim(char *text);
bool sf_starts_with(const char *text, const char *prefix);
/* What follows `word` if `text` starts with it, else NULL. To strncasecmp(), "I" and "i" differ in
 * a program that has set a Turkish locale. */
const char *sf_after_word(const char *text, const char *word);

/* Decimal, or hexadecimal after 0x. A leading zero never means octal. */
enum sf_status sf_parse_number(const char *text, uint64_t max, uint64_t *out, struct sf_error *err);
/* Hexadecimal, with or without 0x. */
enum sf_status sf_parse_hex(const char *text, uint64_t *out, struct sf_error *err);
/* 4096, 512K, 2M, 2MB, 2 MiB, 1.5g, 2T: every suffix is a power of 1,024. */
enum sf_status sf_parse_size(const char *text, uint64_t *bytes, struct sf_error *err);
/* Seconds, as in 5, 0.25 or 1e-3, or with one of ns, us, ms, s, min, h. Above zero. */
enum sf_status sf_parse_duration(const char *text, uint64_t *ns, struct sf_error *err);
/* 0-3,8,10-14:2; spaces also separate. Empty text is an error. */
enum sf_status sf_parse_cpu_list(const char *text, struct sf_cpu_list *out, struct sf_error *err);
/* Finds `text` among `count` names; the message lists them as the choices for `what`. */
enum sf_status sf_parse_choice(const char *text, const char *what, const char *const *names,
                               size_t count, size_t *index, struct sf_error *err);

/* The inverses, for messages: "0-3,8" and "1.5 MiB". They return `text`. */
char *sf_format_cpu_list(char *text, size_t size, const int *ids, size_t count);
char *sf_format_size(char text[static 24], uint64_t bytes);
