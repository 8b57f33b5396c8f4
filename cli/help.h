/* What --help prints. */
#pragma once

#include "cli/options.h"

bool print_overview(const command *const *commands, size_t count, error *err);

/* `invocation` is how the command was started: "buckler detect" or "mlmd_eval". */
bool print_help(const command *c, const char *invocation, error *err);
