/* Every prerequisite of mapping slices and counting evictions, each checked whatever the others
 * said. Doctor prints them, and a capture keeps them. */
#pragma once

#include <jansson.h>

#include "counters/platform.h"

enum finding_state {
    FINDING_OK,
    FINDING_MISSING,
    FINDING_OPTIONAL, /* missing, but the work can be done without it */
    FINDING_UNKNOWN,  /* a capture does not tell */
};

struct finding {
    const char *key, *title;
    enum finding_state state;
    bool essential;         /* nothing else can stand in for it */
    struct sf_error detail; /* the cause and the remedy; if all is well, what was found or "" */
};

enum { MAX_FINDINGS = 24 };

struct findings {
    struct finding at[MAX_FINDINGS];
    size_t count;
    enum finding_state overall; /* never FINDING_OPTIONAL */
};

struct examination {
    struct sf_machine *machine;
    struct sf_platform *platform; /* NULL if the access path that was asked for cannot serve */
    struct sf_error refusal;      /* and then why */
    bool try_writing;             /* program one counter, read it back and restore it */
};

/* Opens the machine and the platform that the options name. */
enum sf_status findings_prepare(struct examination *exam, struct sf_error *err);
bool findings_of_capture(const struct examination *exam);
void findings_gather(const struct examination *exam, struct findings *out);

const char *findings_state_name(enum finding_state state);
/* The access path in use; NULL for a capture, or where none serves. */
const char *findings_access(const struct examination *exam);
json_t *findings_json(const struct examination *exam, const struct findings *findings);
