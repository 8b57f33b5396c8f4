/* Taking up an attack where an interrupted run left its partial file. */
#pragma once

#include "cli/answer.h"
#include "cli/attack_rows.h"
#include "cli/attack_summary.h"

/* `files` are the flags that name files whose contents decide the results. */
bool describe_origin(const job *j, const buckler_attacker *attacker, const flag *const *files,
                     bool csv, attack_origin *out, error *err);

/* Opens the job's output, and brings its input to the first row to attack. The rows of a partial
 * file are checked against the origin and the input, added to `totals`, and passed over. With
 * --force, a file that fails those checks is replaced. */
bool resume_or_start(job *j, const label_map *labels, const attack_origin *origin,
                     attack_totals *totals, error *err);
