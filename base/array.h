/* Arrays that grow by one element at a time, in amortised constant time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Appends the last argument to an array that began as NULL, and frees with free(). False, with
 * nothing changed, if out of memory. */
#define SF_APPEND(array, count, ...)                                                               \
    (sf_array_make_room(&(array), (count), sizeof(__typeof__(*(array))))                           \
         ? ((array)[count] = (__VA_ARGS__), (count)++, true)                                       \
         : false)

/* The capacity is implied: the array is full whenever its count is a power of two. */
static inline bool sf_array_make_room(void *address, size_t count, size_t size)
{
    if (count & (count - 1))
        return true;
    void *array;
    memcpy(&array, address, sizeof array);
    array = reallocarray(array, count ? 2 * count : 1, size);
    if (array)
        memcpy(address, &array, sizeof array);
    return array != NULL;
}
