/* The calibrations of the default victim and masked LM, for fast and mlmd in each precision. */
#pragma once

#include "calibrate/guard.h"

enum { SHIPPED_GUARDS = 4 };

/* Free it even after a failure. */
bool shipped_guard(size_t index, guard_file *out, error *err);
