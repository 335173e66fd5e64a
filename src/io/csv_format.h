/* The two halves of CSV. csv_format.c checks their options, and runs them in the C locale. */
#pragma once

#include "io/format.h"

jw_status csv_load_table(load_request *request);
jw_status csv_save_table(save_request *request);
