/* The calibrations of the default victim and masked LM, one for each precision. */
#pragma once

#include "calibrate/guard.h"
#include "kernels/kernels.h"

extern const guard_file shipped_guards[PRECISION_COUNT];
