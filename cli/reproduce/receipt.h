/* Beside what a step leaves at PATH, the file PATH.runs gets a line whenever its command starts
 * or ends: "done" or "stopped", and the processor's seconds. It is also the step's lock. */
#pragma once

#include "base/error.h"

/* A result that is a file gets its name only once it is whole, so that counts too. */
bool receipt_says_done(const char *path);
double receipt_seconds(const char *path);

/* Whether another process is making it now. */
bool receipt_is_locked(const char *path);

/* Waits for any other process that has it. Closing the descriptor lets go; -1 on failure. */
int receipt_lock(const char *path, error *err);
bool receipt_add(int receipt, bool done, double seconds, error *err);
