/* The version of these headers; jw_version gives that of the library in use. Part of <jitweld.h>:
 * include that. The build reads these three lines, and the major version is the soname's. */
#ifndef JITWELD_VERSION_H
#define JITWELD_VERSION_H

#define JW_VERSION_MAJOR 1
#define JW_VERSION_MINOR 1
#define JW_VERSION_PATCH 0

#endif
