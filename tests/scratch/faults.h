/* Fails the Nth allocation or file operation of the program's own code, which the linker sends
 * here. Link it with add_faults() in faults.cmake. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { ALLOCATION, FILE_OPERATION } fault_kind;

/* Counting from 1. It fails with ENOMEM, or with ENOSPC. */
void arm_fault(fault_kind kind, int nth);

/* Returns the name of the function that failed, or NULL if there were fewer than N calls. */
const char *disarm_fault(void);

/* Whether opening with O_TMPFILE fails, as on NFS. */
extern bool lacks_unnamed_files;

/* What a leak would raise. Under a sanitizer the bytes stay the same, and it looks for itself. */
typedef struct {
    size_t heap_bytes;
    int descriptors;
} holdings;
holdings take_stock(void);
void assert_no_leak_since(holdings before);
