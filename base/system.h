/* What the kernel says in /proc and /sys, under a root that is "" or a captured tree. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* `path` starts with a slash. */
bool sf_system_has(const char *root, const char *path);

/* The start of a file, as much as fits with a NUL. If it cannot be read: "" and false. */
bool sf_system_head(const char *root, const char *path, char *text, size_t size);
/* Likewise its first line. */
bool sf_system_line(const char *root, const char *path, char *line, size_t size);
/* Likewise the word in brackets, from a line such as "always [madvise] never". */
bool sf_system_choice(const char *root, const char *path, char *word, size_t size);

bool sf_system_cpu_offline(const char *root, int cpu);

/* Of our own environment. NULL if it is unset or empty, or if we run set-user-ID. */
const char *sf_system_variable(const char *variable);

/* SF_DENIED under kernel lockdown. */
enum sf_status sf_system_check_lockdown(const char *root, struct sf_error *err);

/* For the messages of refusals that only lockdown explains. */
#define SF_LOCKDOWN_REMEDY "use --access perf, or boot without Secure Boot and lockdown="
