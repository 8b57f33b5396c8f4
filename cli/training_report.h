/* The --report of a training run. */
#pragma once

#include "buckler.h"
#include "cli/report/report.h"

/* It may be asked for in the run's own folder, which need not exist yet. */
bool check_training_report(const options *o, const buckler_training *job, error *err);

/* Does nothing unless one is wanted. */
bool write_training_report(const options *o, const buckler_training *job,
                           const buckler_epoch *epochs, size_t count, error *err);
