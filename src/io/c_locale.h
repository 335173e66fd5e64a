/* Numbers as text always have a decimal point, though the program's own locale may have a comma. */
#pragma once

#include <jitweld.h>
#include <locale.h>

/* These affect only the calling thread. Leaving returns `status`, so that it can wrap the work. */
jw_status enter_c_locale(locale_t *previous);
jw_status leave_c_locale(locale_t previous, jw_status status);
