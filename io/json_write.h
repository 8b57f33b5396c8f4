/* Appending JSON values to a buffer. The caller writes the punctuation between them. */
#pragma once

#include "base/array.h"
#include "io/json.h"

/* Quoted. Control characters, line separators and direction controls are escaped, so a terminal
 * acts on none of them. A byte that is not UTF-8 becomes U+FFFD. */
bool json_write_string(buffer *out, str text, error *err);

/* With just enough digits to read back exactly, in any locale; null unless finite. */
bool json_write_double(buffer *out, double value, error *err);
bool json_write_float(buffer *out, float value, error *err);

/* A member of an object that was parsed, as "key": value, on one line. */
bool json_write_member(buffer *out, const json *member, error *err);
