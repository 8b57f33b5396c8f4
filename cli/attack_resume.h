/* Taking up an attack where an interrupted run left its partial file. */
#pragma once

#include "cli/answer.h"
#include "cli/attack_rows.h"
#include "cli/attack_summary.h"

/* `files` are the flags that name files whose contents decide the results. */
bool describe_origin(const job *j, const buckler_attacker *attacker, const flag *const *files,
                     attack_origin *out, error *err);

/* Opens the job's output. Without --force, the rows of a partial file are checked against the
 * origin and the input, added to `totals`, and passed over in the input. */
bool resume_or_start(job *j, const attack_origin *origin, attack_totals *totals, error *err);
