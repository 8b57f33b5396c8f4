/* Learning from one epoch's batches. */
#pragma once

#include "train/run.h"

/* Takes those steps of the epoch, from 0, that have not been taken. */
bool run_steps(run *r, size_t epoch, error *err);
