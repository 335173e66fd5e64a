/* jw_axes, decoded against a shape. */
#pragma once

#include "base/shape.h"

jw_status resolve_axes(jw_axes axes, extents shape, axis_set *set, bool *keep);
