/* The malloc() family: large blocks are placed, and the rest go to the allocator behind us. */
#pragma once

#include <stdbool.h>

/* False if the program brings its own allocator. That one's mappings hold the C library's own
 * objects, which a forked child touches before we can give it its copies. */
bool heap_is_the_c_librarys(void);
