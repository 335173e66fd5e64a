/* The lines of a text, whichever of LF, CRLF and CR ends each. A byte-order mark is dropped. */
#pragma once

#include "base/vector.h"
#include "io/source.h"

enum { MAX_LINE_BYTES = 64 << 20 };

typedef struct {
    source *from;
    int64_t number;    /* of the latest line, from 1 */
    VECTOR(char) text; /* a NUL follows it; the owner frees it */
    size_t start;      /* of the next line */
    bool exhausted, after_cr;
} line_reader;

/* The line, without its end, lasts until the next call. It is NULL after the last one. */
jw_status next_line(line_reader *self, const char **line);
