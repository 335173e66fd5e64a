#include <jitweld.h>
#include <stdio.h>

int main(void)
{
    printf("headers %d.%d.%d, library %s, sum %g\n", JW_VERSION_MAJOR, JW_VERSION_MINOR,
           JW_VERSION_PATCH, jw_version(), jw_item(jw_sum(jw_arange(JW_F32, 10), JW_ALL)));
    return jw_error() != JW_OK;
}
