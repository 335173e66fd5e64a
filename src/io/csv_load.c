/* Turns the rows of a CSV file into a matrix, or into a vector for each named column. */
#include <inttypes.h>

#include "base/error.h"
#include "io/csv_format.h"
#include "io/csv_layout.h"
#include "io/decimal.h"

enum { SHOWN_BYTES = 40, BYTES_BETWEEN_CHECKS = 1 << 20 };

/* Adjacent columns that become one array. */
typedef struct {
    size_t first, count;
    VECTOR(char) elements;
} selection;

typedef struct {
    load_request *request;
    row_reader rows;
    csv_layout layout;
    int64_t first_line, row_count;
    selection *selections; /* one for each array */
    size_t collected_bytes, checked_bytes;

    char decimal_mark; /* the option's, else that of the first number with one */
    bool mark_is_certain;
    struct {
        int64_t line;
        size_t column;
        char text[SHOWN_BYTES + 1];
    } doubtful; /* the first number whose mark might separate thousands */
} table;

/* ---- The decimal mark ---- */

/* As in "12,500". Points do so only where semicolons separate the cells, as in "12.500;3". */
static bool may_separate_thousands(const table *self, const char *cell, const char *point)
{
    cell += *cell == '-' || *cell == '+';
    return (*point == ',' || self->layout.delimiter == ';') && *cell != '0' && point - cell >= 1 &&
           point - cell <= 3 && strspn(point + 1, "0123456789") == 3 && !point[4];
}

/* The first mark in the table is its decimal mark, once some number rules out the other meaning. */
static void weigh_mark(table *self, size_t column)
{
    const char *cell = cell_at(&self->rows, column), *point = strpbrk(cell, ".,");
    if (!point)
        return;
    self->mark_is_certain = !may_separate_thousands(self, cell, point);
    if (self->decimal_mark)
        return;
    self->decimal_mark = *point;
    self->doubtful.line = self->rows.line;
    self->doubtful.column = column;
    (void)snprintf(self->doubtful.text, sizeof self->doubtful.text, "%s", cell);
}

static jw_status check_mark_is_certain(table *self)
{
    if (!self->decimal_mark || self->mark_is_certain)
        return JW_OK;
    self->rows.line = self->doubtful.line;
    return fail_in_cell(&self->rows, JW_ERR_FORMAT, self->doubtful.column,
                        "the '%c' in \"%s\" may mark decimals or thousands; set decimal_mark, or "
                        "remove the separators",
                        self->decimal_mark, self->doubtful.text);
}

/* Reads a cell with the table's mark. The other mark makes it no number. */
static decimal_outcome parse_cell(table *self, size_t column, u64 *element)
{
    char *cell = cell_at(&self->rows, column);
    jw_dtype dtype = self->request->options.dtype;
    if (!self->mark_is_certain)
        weigh_mark(self, column);
    char *point = self->decimal_mark == ',' ? strpbrk(cell, ".,") : NULL;
    if (!point)
        return parse_decimal(cell, dtype, element);
    if (*point == '.' || !point[1])
        return DECIMAL_NOT_A_NUMBER;
    *point = '.';
    decimal_outcome outcome = parse_decimal(cell, dtype, element);
    *point = ',';
    return outcome;
}

/* ---- Rows ---- */

static const char *advice_for(const table *self, const char *cell)
{
    if (is_missing(cell))
        return "; set missing_is_nan to read it as NaN";
    if (strpbrk(cell, ".,") && !cell[strspn(cell, "0123456789+-.,' \u00A0\u202F")])
        return "; numbers need one decimal mark throughout, and no thousands separators";
    if (self->row_count == 0)
        return "; set header_line if this is a heading, or pick columns with jw_load_named";
    return "";
}

static jw_status read_cell(table *self, size_t column, u64 *element)
{
    const jw_load_options *options = &self->request->options;
    const char *cell =
        self->row_count < self->layout.empty_rows ? "" : cell_at(&self->rows, column);
    decimal_outcome outcome = *cell ? parse_cell(self, column, element) : DECIMAL_NOT_A_NUMBER;
    if (outcome != DECIMAL_OK && options->missing_is_nan && is_missing(cell))
        outcome = parse_decimal("nan", options->dtype, element);
    if (outcome == DECIMAL_DOES_NOT_FIT)
        return fail_in_cell(&self->rows, JW_ERR_FORMAT, column, "%.*s does not fit %s", SHOWN_BYTES,
                            cell, dtypes[options->dtype].name);
    if (outcome == DECIMAL_NOT_A_NUMBER)
        return fail_in_cell(&self->rows, JW_ERR_FORMAT, column, "\"%.*s\" is not a number%s",
                            SHOWN_BYTES, cell, advice_for(self, cell));
    return JW_OK;
}

/* Each element is stored as eight bytes, of which the next overwrites the spare ones. */
static jw_status append_cells(table *self, selection *to)
{
    size_t size = dtypes[self->request->options.dtype].size;
    if (!RESERVE(to->elements, to->elements.count + to->count * size + sizeof(u64)))
        return JW_ERR_MEMORY;
    for (size_t column = to->first; column < to->first + to->count; column++) {
        u64 element = 0;
        TRY(read_cell(self, column, &element));
        memcpy(to->elements.at + to->elements.count, &element, sizeof element);
        to->elements.count += size;
    }
    self->collected_bytes += to->count * size;
    return JW_OK;
}

static jw_status check_room_now_and_then(table *self)
{
    if (self->collected_bytes < self->checked_bytes + BYTES_BETWEEN_CHECKS)
        return JW_OK;
    self->checked_bytes = self->collected_bytes;
    return check_room_for(self->request->path, self->collected_bytes);
}

static jw_status append_row(table *self)
{
    const row_reader *row = &self->rows;
    size_t width = self->layout.width, cells = row->width > width ? row->width : row->starts.count;
    if (row->width > width || cells < width)
        return fail_in_cell(row, JW_ERR_FORMAT, cells < width ? cells : width,
                            "the row's length is %zu, and that of line %" PRId64 " is %zu", cells,
                            self->first_line, width);
    for (size_t i = 0; i < self->request->count; i++)
        TRY(append_cells(self, &self->selections[i]));
    self->row_count++;
    return check_room_now_and_then(self);
}

/* A row of bare delimiters is blank too, unless empty cells are values. */
static bool is_blank(const table *self)
{
    return self->rows.width == 0 && !(self->request->options.missing_is_nan &&
                                      self->rows.starts.count >= self->layout.width);
}

static jw_status append_rows(table *self)
{
    self->first_line = self->rows.line;
    while (self->row_count < self->layout.empty_rows)
        TRY(append_row(self));
    for (const char *line;;) {
        if (!is_blank(self))
            TRY(append_row(self));
        TRY(next_row_start(&self->rows, &line));
        if (!line)
            return check_mark_is_certain(self);
        TRY(split_row(&self->rows, line, self->layout.delimiter));
    }
}

/* ---- The table ---- */

static jw_status select_columns(table *self, size_t i)
{
    const load_request *request = self->request;
    const csv_layout *layout = &self->layout;
    const catalog_entry *entry;
    self->selections[i] = (selection){0, layout->width};
    if (!request->names)
        return JW_OK;
    if (layout->header_width == 0)
        return fail(JW_ERR_FORMAT,
                    "%s has no header; if its names look like numbers, set header_line",
                    request->path);
    TRY(find_requested(request, i, &entry));
    if (layout->header_width != layout->width)
        return fail(JW_ERR_FORMAT,
                    "%s, line %" PRId64 ": the header has %zu columns, and the data has %zu",
                    request->path, layout->header_line, layout->header_width, layout->width);
    self->selections[i] = (selection){entry->place, 1};
    return JW_OK;
}

static jw_status load_selection(const table *self, size_t i)
{
    const load_request *request = self->request;
    const selection *from = &self->selections[i];
    array_header header = {request->options.dtype,
                           {request->names ? 1 : 2, {self->row_count, (i64)from->count}}};
    source elements =
        memory_source(request->path, &(byte_view){from->elements.at, from->elements.count});
    return load_elements(&elements, &header, &request->arrays[i]);
}

static jw_status read_table(table *self)
{
    load_request *request = self->request;
    TRY(find_layout(&self->rows, request, &self->layout));
    if (request->count == 0)
        return JW_OK;
    if (self->layout.width == 0)
        return fail(JW_ERR_FORMAT, "%s %s", request->path,
                    self->rows.lines.number ? "has no row of numbers" : "is empty");
    for (size_t i = 0; i < request->count; i++)
        TRY(select_columns(self, i));
    TRY(append_rows(self));
    for (size_t i = 0; i < request->count; i++)
        TRY(load_selection(self, i));
    return JW_OK;
}

jw_status csv_load_table(load_request *request)
{
    source file;
    char point = (char)request->options.decimal_mark;
    table self = {request, .decimal_mark = point, .mark_is_certain = point != 0};
    TRY(open_gzip(&file, request->path));
    rows_open(&self.rows, &file);
    self.selections = calloc(request->count + 1, sizeof *self.selections);
    jw_status status = self.selections ? read_table(&self) : fail_no_memory();
    for (size_t i = 0; self.selections && i < request->count; i++)
        free(self.selections[i].elements.at);
    free(self.selections);
    rows_close(&self.rows);
    file.close(&file);
    return status;
}
