/* Reading a victim's logits by label. A single sigmoid has two labels, whose logits are minus and
 * plus half of its own. */
#pragma once

#include "models/victim.h"

/* In double precision, so that confident answers still differ. */
double label_logit(const victim *v, const float *logits, int label);
double label_probability(const victim *v, const float *logits, int label);

/* Fills `centred`, [labels], with their logits less the mean. */
void centre_logits(const victim *v, const float *logits, float *centred);

/* The likeliest label but that one, and the lowest of equals: by a value for each label, or by the
 * victim's logits. */
int likeliest_other(const float *by_label, size_t labels, int label);
int runner_up(const victim *v, const float *logits, int label);
