/* Growable arrays whose growth can fail. All zero is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(T)               \
    struct {                    \
        T *at;                  \
        size_t count, capacity; \
    }

/* These return false, having raised an error, if there is no memory. */
#define RESERVE(v, total)       \
    ((total) <= (v).capacity || \
     vector_grow((void *)&(v).at, &(v).capacity, (total), sizeof(__typeof__(*(v).at))))
#define PUSH(v, ...) (RESERVE(v, (v).count + 1) && ((v).at[(v).count++] = (__VA_ARGS__), true))

#define LENGTH(array) (sizeof(array) / sizeof(__typeof__((array)[0])))

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);
