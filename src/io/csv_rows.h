/* Splits lines into rows of cells, with libcsv. A quoted cell may span lines. */
#pragma once

#include <csv.h>

#include "io/lines.h"

enum { MAX_COLUMNS = 1 << 22 };

typedef struct {
    line_reader lines;
    struct csv_parser parser;

    /* The latest row. */
    int64_t line;          /* where it starts */
    VECTOR(char) text;     /* its cells, unquoted and trimmed, each with a NUL */
    VECTOR(size_t) starts; /* of each in the text */
    size_t width;          /* the number of cells, less the empty ones at the end */
    bool complete;
    jw_status status; /* of libcsv's callbacks */
} row_reader;

void rows_open(row_reader *self, source *from);
void rows_close(row_reader *self);

/* The next line that is not a comment; NULL after the last. */
jw_status next_row_start(row_reader *self, const char **line);

/* Reads the row that starts with that line. */
jw_status split_row(row_reader *self, const char *line, char delimiter);

static inline char *cell_at(const row_reader *self, size_t column)
{
    return self->text.at + self->starts.at[column];
}

/* Raises an error about a cell of the latest row. */
#define fail_in_cell(rows, status, column, format, ...)                          \
    fail(status, "%s, line %lld, column %zu: " format, (rows)->lines.from->name, \
         (long long)(rows)->line, (size_t)(column) + 1, __VA_ARGS__)
