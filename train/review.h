/* Measuring the model at the end of an epoch. */
#pragma once

#include "train/run.h"

/* Fills in all of *e but `kept`. */
bool review_epoch(run *r, epoch_record *e, error *err);
