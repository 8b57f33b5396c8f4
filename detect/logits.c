#include "detect/logits.h"

#include <math.h>

double label_logit(const victim *v, const float *logits, int label)
{
    const int deciding = victim_deciding_output(v);
    return deciding < 0 ? logits[label] : (label - 0.5) * logits[deciding];
}

double label_probability(const victim *v, const float *logits, int label)
{
    double sum = 0;
    for (int other = 0, count = (int)victim_label_count(v); other < count; other++)
        sum += exp(label_logit(v, logits, other) - label_logit(v, logits, label));
    return 1 / sum;
}

void centre_logits(const victim *v, const float *logits, float *centred)
{
    const size_t labels = victim_label_count(v);
    double mean = 0;
    for (size_t i = 0; i < labels; i++)
        mean += label_logit(v, logits, (int)i) / (double)labels;
    for (size_t i = 0; i < labels; i++)
        centred[i] = (float)(label_logit(v, logits, (int)i) - mean);
}

int likeliest_other(const float *by_label, size_t labels, int label)
{
    int best = label == 0;
    for (int other = best + 1; (size_t)other < labels; other++)
        if (other != label && by_label[other] > by_label[best])
            best = other;
    return best;
}

/* A sigmoid's logits are not by label, but of two labels none is read. */
int runner_up(const victim *v, const float *logits, int label)
{
    return likeliest_other(logits, victim_label_count(v), label);
}
