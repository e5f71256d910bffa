#include "base/affinity.h"

/* Runs before libgomp's constructor. Only a program may have this section, not a library. */
static void (*const before_libraries)(void)
    __attribute__((used, section(".preinit_array"))) = sf_affinity_remember;
