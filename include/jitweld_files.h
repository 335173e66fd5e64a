/* Loading and saving arrays. Part of <jitweld.h>: include that. */
#ifndef JITWELD_FILES_H
#define JITWELD_FILES_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Reads an IDX file, plain or gzipped. */
jw_array jw_load(const char *path);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
