#include "io/csv_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "io/decimal.h"

#define DIGITS "0123456789"

bool is_missing(const char *cell)
{
    static const char *const marks[] = {"",     "NA",   "N/A",  "n/a", "#N/A",
                                        "null", "NULL", "None", "?"};
    for (size_t i = 0; i < LENGTH(marks); i++)
        if (strcmp(cell, marks[i]) == 0)
            return true;
    return false;
}

/* A number, a mistyped one, a truth value, or a spreadsheet's error such as #DIV/0!. */
static bool looks_numeric(const char *cell)
{
    static const char before_digits[] = " +-.,(<>~$\u00A3\u20AC\u2212"; /* pound, euro, minus */
    return isdigit((u8)cell[strspn(cell, before_digits)]) ||
           parse_decimal(cell, JW_F64, &(u64){0}) != DECIMAL_NOT_A_NUMBER ||
           (*cell == '#' && strpbrk(cell, "!?")) || strcasecmp(cell, "true") == 0 ||
           strcasecmp(cell, "false") == 0;
}

static bool is_data(const row_reader *rows)
{
    bool all_missing = true;
    for (size_t i = 0; i < rows->width; i++) {
        if (looks_numeric(cell_at(rows, i)))
            return true;
        all_missing &= is_missing(cell_at(rows, i));
    }
    return all_missing;
}

/* Of the first word that spaces set apart. */
static bool starts_with_value(const char *line)
{
    char word[16];
    return sscanf(line, "%15s", word) == 1 && (looks_numeric(word) || is_missing(word));
}

static bool mentions_value(const char *line)
{
    for (; *line; line += strcspn(line, " "), line += strspn(line, " "))
        if (isdigit((u8)line[strspn(line, "+-.")]))
            return true;
    return false;
}

/* ---- The delimiter ---- */

/* Outside quotes, and not among the blanks at either end. */
static bool separates(const char *line, char sign)
{
    bool quoted = false;
    for (const char *at = line + strspn(line, " \t"); *at; at++) {
        quoted ^= *at == '"';
        if (*at == sign && !quoted)
            return !isblank((u8)sign) || at[strspn(at, " \t")];
    }
    return false;
}

/* A comma comes late, since it may be a decimal mark, and a space last, since titles have them. */
static char delimiter_for(const char *line, const jw_load_options *options)
{
    const char *marks = options->decimal_mark == ',' ? "\t;|" : "\t;|,";
    if (options->delimiter)
        return (char)options->delimiter;
    for (const char *sign = marks; *sign; sign++)
        if (separates(line, *sign))
            return *sign;
    if (separates(line, ' ') && starts_with_value(line))
        return ' ';
    return options->decimal_mark == ',' ? ';' : ',';
}

/* ---- The header ---- */

static jw_status adopt_header(const row_reader *rows, load_request *request, csv_layout *layout)
{
    bool wants_names = request->names || request->count == 0;
    layout->header_width = rows->width;
    layout->header_line = rows->line;
    catalog_empty(&request->contents);
    for (size_t i = 0; wants_names && i < rows->width; i++)
        if (*cell_at(rows, i))
            TRY(catalog_add(&request->contents, cell_at(rows, i), strlen(cell_at(rows, i)), i));
    return JW_OK;
}

static jw_status read_given_header(row_reader *rows, load_request *request, csv_layout *layout)
{
    const char *line = "";
    while (line && rows->lines.number < request->options.header_line)
        TRY(next_line(&rows->lines, &line));
    if (!line)
        return fail(JW_ERR_FORMAT, "%s ends before line %d, which header_line names", request->path,
                    request->options.header_line);
    layout->delimiter = delimiter_for(line, &request->options);
    TRY(split_row(rows, line, layout->delimiter));
    return adopt_header(rows, request, layout);
}

/* ---- The first row of data ---- */

static bool is_integer_text(const char *cell)
{
    cell += *cell == '-';
    return *cell && !cell[strspn(cell, DIGITS)];
}

/* The rows of words since the last blank one. */
typedef struct {
    int64_t count, below_header;
    bool last_mentions_value, last_has_spaces;
} headings;

/* As "1,5,2,25" under two headings, or "1 000" under one. */
static bool may_hold_split_numbers(const row_reader *rows, const csv_layout *layout, headings above)
{
    bool by_commas = layout->delimiter == ',' && rows->width <= 2 * layout->header_width;
    bool by_spaces =
        layout->delimiter == ' ' && layout->header_width == 1 && !above.last_has_spaces;
    bool any_split = false;
    for (size_t i = 1; i < rows->width; i++) {
        const char *cell = cell_at(rows, i);
        any_split |= is_integer_text(cell_at(rows, i - 1)) && isdigit((u8)*cell) &&
                     (by_commas ? is_integer_text(cell) : strspn(cell, DIGITS) == 3);
    }
    return (by_commas || by_spaces) && rows->width > layout->header_width && any_split;
}

/* One row of words under the header may be units, but more may as well be data. */
static jw_status refuse_ambiguity(const row_reader *rows, const jw_load_options *options,
                                  const csv_layout *layout, headings above)
{
    if ((layout->width == 1 && above.count > 1) || above.below_header > 1 ||
        (layout->delimiter == ' ' && above.last_mentions_value))
        return fail(JW_ERR_FORMAT,
                    "%s, line %" PRId64 ": this may be a heading or a row with a bad value; if it "
                    "is a heading, set header_line",
                    rows->lines.from->name, rows->line - 1);
    if (!options->delimiter && !options->decimal_mark &&
        may_hold_split_numbers(rows, layout, above))
        return fail_in_cell(rows, JW_ERR_FORMAT, 0,
                            "there are more cells than headings, so \"%.40s%c%.40s\" may be one "
                            "number or two; set decimal_mark or delimiter",
                            cell_at(rows, 0), layout->delimiter, cell_at(rows, 1));
    return JW_OK;
}

/* Empty cells at the end are stray delimiters, unless the header names them. */
static size_t table_width(const row_reader *rows, size_t header_width)
{
    size_t named = header_width < rows->starts.count ? header_width : rows->starts.count;
    return named > rows->width ? named : rows->width;
}

jw_status find_layout(row_reader *rows, load_request *request, csv_layout *layout)
{
    const jw_load_options *options = &request->options;
    headings above = {options->header_line > 0};
    *layout = (csv_layout){0};
    if (options->header_line)
        TRY(read_given_header(rows, request, layout));
    for (const char *line;;) {
        TRY(next_row_start(rows, &line));
        if (!line)
            return JW_OK;
        layout->delimiter = delimiter_for(line, options);
        TRY(split_row(rows, line, layout->delimiter));
        if (rows->width > 0 && is_data(rows))
            break;
        bool is_bare = options->missing_is_nan && rows->width == 0 && rows->starts.count > 1;
        layout->empty_rows = rows->width ? 0 : layout->empty_rows + is_bare;
        const char *first = rows->width ? cell_at(rows, 0) : NULL;
        above = first ? (headings){above.count + 1, above.below_header + 1, mentions_value(first),
                                   strchr(first, ' ')}
                      : (headings){0};
        if (!options->header_line && (above.count == 1 || rows->width > layout->header_width)) {
            TRY(adopt_header(rows, request, layout));
            above.below_header = 0;
        }
    }
    layout->width = table_width(rows, layout->header_width);
    return refuse_ambiguity(rows, options, layout, above);
}
