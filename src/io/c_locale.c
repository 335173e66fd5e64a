#include "io/c_locale.h"

#include "base/error.h"

jw_status enter_c_locale(locale_t *previous)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return fail_no_memory();
    *previous = uselocale(c_locale);
    return JW_OK;
}

jw_status leave_c_locale(locale_t previous, jw_status status)
{
    freelocale(uselocale(previous));
    return status;
}
