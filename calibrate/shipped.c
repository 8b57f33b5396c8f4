#include "calibrate/shipped.h"

const guard_file shipped_guards[PRECISION_COUNT];
