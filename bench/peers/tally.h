/* Counts the arithmetic of the matrix products that the worker runs, dense and sparse. */
#pragma once

#include "kernels/kernels.h"

/* Before any model is opened. */
void tally_begin(void);

/* Since the last call. A multiply-add is two operations. */
void tally_take(double operations[PRECISION_COUNT]);
