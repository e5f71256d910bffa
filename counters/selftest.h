/* Known traffic, and what each kind of counter has to make of it. */
#pragma once

#include "counters/platform.h"

enum sf_verdict {
    SF_CHECK_PASSED,
    SF_CHECK_FAILED,
    SF_CHECK_UNDECIDED, /* silent, under traffic that may not cause the event on every part */
    SF_CHECK_SKIPPED,
};

struct sf_check {
    int socket;
    char event[96];
    const char *traffic, *figure; /* "flushed line", "a line" */
    double value, least, most;    /* the value is NaN if it was skipped */
    enum sf_verdict verdict;
    bool unconfirmed;
    struct sf_error reason; /* for skipping it */
};

struct sf_checks {
    struct sf_check *at; /* the owner frees them */
    size_t count;
};

/* Appends the checks of one socket. A wrong answer is a verdict, not a failure. */
enum sf_status sf_selftest(struct sf_platform *platform, int socket, struct sf_checks *checks,
                           struct sf_error *err);
