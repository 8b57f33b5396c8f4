/* Running texts through the opened victim, for the methods that look inside it. */
#pragma once

#include "detect/method.h"

/* Some of the texts, as the model reads them. What is taken from the pass lasts for this call. */
typedef void pass_work(pass *p, void *context, example_list some, size_t first_text);

/* Hands all the texts to `work`, in order, in fp32 passes of bounded memory. */
bool in_passes(const trainable *m, text_list texts, pass_work *work, void *context, error *err);

/* Fails the pass unless all of x is finite. Returns whether the pass goes on. */
bool require_finite(pass *p, tensor x, const char *what);
