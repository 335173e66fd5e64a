#include <jitweld.h>
#include <stdlib.h>

int main(void) { return jw_gpu_count() > 0 ? EXIT_SUCCESS : EXIT_FAILURE; }
