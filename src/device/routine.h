/* Running a routine on either device: its scratch memory, and its passes. */
#pragma once

#include "device/device.h"

/* Enqueues it. The stream's LIBRARY_ROUTINES must have been prepared. */
jw_status run_routine(stream *on, routine work);
