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
    JW_FORMAT_CSV,         /* .csv, .tsv and .txt; these load with a further .gz too */
    JW_FORMAT_IDX          /* any other name, plain or gzipped; it cannot be saved */
} jw_format;

/* Set `size` to the struct's size, and leave zero what you do not need. NULL is all defaults. */
typedef struct {
    size_t size;
    jw_format format;
    jw_dtype dtype; /* of the results; by default the file's own, and f64 for CSV */

    /* For CSV. The first three are found from the text by default. */
    int delimiter;      /* a character; ' ' stands for any run of spaces */
    int decimal_mark;   /* '.' or ',' */
    int header_line;    /* the line that names the columns, from 1; those above it are ignored */
    int missing_is_nan; /* if not 0, an empty cell or NA is NaN instead of an error */
} jw_load_options;

typedef struct {
    size_t size;
    jw_format format;
    int compression; /* for .npz: 1 (fastest) to 9 (smallest); by default none */

    /* For CSV. */
    int delimiter;    /* by default ',', but a tab in .tsv, and ';' beside a decimal comma */
    int decimal_mark; /* '.', which is the default, or ',' */
    int reserved; /* 0; without it, a later field would fall in padding and not change the size */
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

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
