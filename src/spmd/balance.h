/* Evening out loads with few moves. It knows nothing of tasks or devices. */
#pragma once

#include <stddef.h>

typedef struct {
    double load;
    int rank;
} placed_load;

/* Changes ranks until the busiest is near the mean, or no move or swap would relieve it. `totals`
 * is room for a number a rank. */
void balance(placed_load *items, size_t count, double *totals, int ranks);
