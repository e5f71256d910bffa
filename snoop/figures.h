/* What a trial comes to. A live run and a dump that is read back both get it from here. */
#pragma once

#include <stdbool.h>

/* Evictions for each line loaded, above which they are more than background. */
#define SF_EVICTING_RATE 0.001

/* Why a trial's figures are suspect, in the order of sf_flag_names. */
enum sf_flag {
    SF_FLAG_DISTURBED = 1,    /* other load on the socket: the figures stand, with a warning */
    SF_FLAG_REPROGRAMMED = 2, /* someone else touched the counters */
    SF_FLAG_IMPLAUSIBLE = 4,  /* a count that no hardware could reach */
    SF_FLAG_MOVED = 8,        /* a thread or a page: not even the time stands */
    SF_FLAGS_VOIDING_COUNTS = SF_FLAG_REPROGRAMMED | SF_FLAG_IMPLAUSIBLE | SF_FLAG_MOVED,
};

enum { SF_FLAG_COUNT = 4 };
extern const char *const sf_flag_names[SF_FLAG_COUNT];

/* What was measured. NaN is "not measured". */
struct sf_totals {
    double seconds, bytes;
    double evictions, l2_misses;
    bool unconfirmed; /* no source confirms the event that counted the evictions */
    unsigned flags;
};

struct sf_figures {
    double seconds, gb_per_s; /* all threads together */
    double evictions;
    double eviction_rate, l2_miss_rate; /* for each line loaded */
    unsigned flags;
};

struct sf_figures sf_figures_from(const struct sf_totals *totals);
