/* Loading and saving arrays. Part of <jitweld.h>: include that.
 *
 * Arrays load onto the current device. A save is atomic: whatever goes wrong, the path holds either
 * the old file or the whole new one. docs/files.md describes each format and its limits. */
#ifndef JITWELD_FILES_H
#define JITWELD_FILES_H

#ifndef JITWELD_H
#error "include <jitweld.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Unless an option names it, a file's format follows from its extension, in either case. These
 * numbers are fixed; new ones are appended. */
typedef enum {
    JW_FORMAT_NPY = 1,     /* .npy */
    JW_FORMAT_NPZ,         /* .npz */
    JW_FORMAT_SAFETENSORS, /* .safetensors */
    JW_FORMAT_CSV,         /* .csv, .tsv, .txt, and text of any other name; it loads gzipped too */
    JW_FORMAT_IDX,         /* known by its first bytes, plain or gzipped; it cannot be saved */
    JW_FORMAT_SHARDS,      /* .json, the index of a sharded safetensors model; it cannot be saved */
    JW_FORMAT_PNG,         /* .png */
    JW_FORMAT_JPEG         /* .jpg, .jpeg */
} jw_format;

/* What to do with some lines of a CSV file. 0 leaves that to the text. */
typedef enum { JW_LINES_SKIP = 1, JW_LINES_KEEP } jw_lines;

/* Set `size` to the struct's size, and leave zero what you do not need. NULL is all defaults. */
typedef struct {
    size_t size;
    jw_format format;
    jw_dtype dtype; /* of the results; by default the file's own, and f64 for CSV */

    /* For CSV. The first three are found from the text by default. */
    int delimiter;        /* a character; ' ' stands for any run of spaces and tabs */
    int decimal_mark;     /* '.' or ',' */
    int header_line;      /* the line that names the columns, from 1; those above it are ignored */
    int missing_is_nan;   /* if not 0, an empty cell or NA is NaN instead of an error */
    int data_line;        /* the line where the data starts, from 1 */
    jw_lines hash_lines;  /* whether lines that start with # are comments or rows */
    jw_lines empty_lines; /* whether lines with no text in any cell are rows of missing values */

    jw_dtype float_dtype; /* in the place of `dtype`: casts floats, and leaves other arrays alone */

    /* The columns of a CSV file's matrix, by a list or a range such as jw_span(0, -1). Positions
     * count from 0, or back from -1. */
    const int *columns;
    size_t column_count;
    jw_range column_range;
} jw_load_options;

typedef struct {
    size_t size;
    jw_format format;
    int compression; /* 1 (fastest) to 9 (smallest); by default none for .npz, and 6 for PNG */

    /* For CSV. */
    int delimiter;    /* by default ',', but a tab in .tsv, and ';' beside a decimal comma */
    int decimal_mark; /* '.', which is the default, or ',' */
    int reserved;     /* 0 */

    const char *const *metadata; /* for safetensors: keys and their values in turn, and then NULL */

    int64_t quality; /* for JPEG: 1 (smallest) to 100 (best); by default 90 */
} jw_save_options;

/* A file's only array. A CSV file is one matrix. */
jw_array jw_load(const char *path);
jw_array jw_load_with(const char *path, const jw_load_options *options);
jw_status jw_save(const char *path, jw_array x);
jw_status jw_save_with(const char *path, jw_array x, const jw_save_options *options);

/* Arrays by name: the members of an .npz or safetensors file, or the columns of a CSV file. Only
 * those named are loaded, and if one fails, each of `arrays` becomes an error value. */
jw_status jw_load_named(const char *path, size_t n, const char *const *names, jw_array *arrays,
                        const jw_load_options *options);
jw_status jw_save_named(const char *path, size_t n, const char *const *names,
                        const jw_array *arrays, const jw_save_options *options);

/* The names that a file holds, in its order, and then NULL. One call of free() releases the list
 * with its strings. It is NULL on error. */
char **jw_names_in(const char *path, const jw_load_options *options);

/* The metadata of a safetensors file or an index of shards: keys and their values in turn, in a
 * list like that of jw_names_in. A value that is not a string comes as its JSON. */
char **jw_metadata_in(const char *path, const jw_load_options *options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
