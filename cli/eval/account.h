/* An evaluation for people: tables, and for the HTML page also charts and examples. */
#pragma once

#include "cli/eval/trial.h"
#include "cli/report/report.h"

void account_for_trials(report *r, const eval_corpus *c, const trial *trials, size_t count);
