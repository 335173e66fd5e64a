/* Built for each instruction set (ISA) and each CELL_BITS. */
#define INTERPRETER PASTE(PASTE(interpret_, CELL_BITS), PASTE(_, ISA))
#include "kernels/interpreter.h"
