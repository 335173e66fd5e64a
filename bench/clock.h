/* What every timing is made of. */
#pragma once

#include <stddef.h>

double now(void); /* in seconds */

/* Sorts the values. */
double median(double *values, size_t count);
