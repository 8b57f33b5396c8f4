/* What the ranks settle before they share any work. */
#pragma once

#include "cli/models.h"

/* Checks that all have the same command, and one that can be shared. Divides each machine's cores
 * among its ranks, unless the user has set the threads. */
bool ranks_settle(const options *o, error *err);

/* Checks that all have the same kernels, models and `files`, so that no result depends on which
 * rank had the row. */
bool ranks_compare_models(const options *o, const models *m, const flag *const *files, error *err);

/* The same of anything else, which `what` describes, as in "lexicons". */
bool ranks_compare_hashes(const char *what, uint64_t own, error *err);
