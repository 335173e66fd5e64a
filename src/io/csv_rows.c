#include "io/csv_rows.h"

#include <string.h>

#include "base/error.h"

enum { CELL_GROWTH_BYTES = 1 << 20 };

void rows_open(row_reader *self, source *from)
{
    *self = (row_reader){.lines = {from}};
    csv_init(&self->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_blk_size(&self->parser, CELL_GROWTH_BYTES);
}

void rows_close(row_reader *self)
{
    csv_free(&self->parser);
    free(self->lines.text.at);
    free(self->text.at);
    free(self->starts.at);
}

/* The space matters: a row that starts with a spreadsheet's #DIV/0! must not vanish. */
static bool is_comment(const char *line) { return line[0] == '#' && (line[1] == ' ' || !line[1]); }

jw_status next_row_start(row_reader *self, const char **line)
{
    do
        TRY(next_line(&self->lines, line));
    while (*line && is_comment(*line));
    return JW_OK;
}

static jw_status add_cell(row_reader *self, const char *cell, size_t length)
{
    if (self->starts.count == MAX_COLUMNS)
        return fail_in_cell(self, JW_ERR_LIMIT, MAX_COLUMNS, "the limit is %d columns",
                            MAX_COLUMNS);
    if (!PUSH(self->starts, self->text.count) ||
        !RESERVE(self->text, self->text.count + length + 1))
        return JW_ERR_MEMORY;
    *(char *)mempcpy(self->text.at + self->text.count, cell, length) = '\0';
    self->text.count += length + 1;
    self->width = length > 0 ? self->starts.count : self->width;
    return JW_OK;
}

static void on_cell(void *cell, size_t length, void *context)
{
    row_reader *self = context;
    bool between_spaces = length == 0 && csv_get_delim(&self->parser) == ' ';
    if (self->status == JW_OK && !between_spaces)
        self->status = add_cell(self, cell, length);
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((row_reader *)context)->complete = true;
}

static jw_status feed(row_reader *self, const char *text, size_t length)
{
    if (csv_parse(&self->parser, text, length, on_cell, on_row_end, self) == length)
        return self->status;
    if (csv_error(&self->parser) != CSV_EPARSE)
        return fail_no_memory();
    return fail_in_cell(self, JW_ERR_FORMAT, self->starts.count, "%s",
                        "a quote must enclose the whole cell, or be doubled inside quotes");
}

jw_status split_row(row_reader *self, const char *line, char delimiter)
{
    self->line = self->lines.number;
    self->text.count = self->starts.count = self->width = 0;
    self->complete = false;
    csv_set_delim(&self->parser, (unsigned char)delimiter);
    for (size_t total = 0; line && total <= MAX_LINE_BYTES;) {
        size_t length = strlen(line);
        TRY(feed(self, line, length));
        TRY(feed(self, "\n", 1));
        if (self->complete)
            return JW_OK;
        total += length + 1;
        TRY(next_line(&self->lines, &line));
    }
    return fail_in_cell(self, JW_ERR_FORMAT, self->starts.count, "%s", "a quote is never closed");
}
