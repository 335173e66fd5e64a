#include "base/vector.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? 2 * *capacity : 16, wanted = needed > doubled ? needed : doubled;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, wanted, item_size);
    if (!items) {
        fail_no_memory();
        return false;
    }
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}
