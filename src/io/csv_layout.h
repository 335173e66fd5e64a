/* Finds where a CSV file's numbers start, what separates them, and which row names the columns.
 *
 * The data starts at the first row with a cell that even looks like a number, so a mistyped row is
 * an error and never passes for a heading. Of the rows above, the header is the first of the widest
 * since a blank one: that passes over a title, group names and a row of units. */
#pragma once

#include "io/csv_rows.h"
#include "io/format.h"

typedef struct {
    char delimiter;
    size_t width;        /* of the table; 0 if it has no data */
    size_t header_width; /* 0 if it has no header */
    int64_t header_line;
    int64_t empty_rows; /* of bare delimiters right above the data, if empty cells are values */
} csv_layout;

/* Fills the request's catalog from the header, and stops with the first row of data in `rows`. */
jw_status find_layout(row_reader *rows, load_request *request, csv_layout *layout);

/* Empty, or one of the usual marks for no value. */
bool is_missing(const char *cell);
