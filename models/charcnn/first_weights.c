#include "models/charcnn/first_weights.h"

#include <math.h>

#include "base/numbers.h"

/* The layers hold parameters, though they read them as constants. */
static tensor weights_of(const linear *l)
{
    return (tensor){(float *)l->weight->data, l->weight->shape[0], l->weight->shape[1]};
}

static void scale(tensor w, float factor)
{
    for (size_t i = 0; i < w.rows * w.columns; i++)
        w.data[i] *= factor;
}

/* Each channel's sum has unit variance. Shrinking it lets an optimizer's steps count, and the bias
 * leaves it answering to the few n-grams that it likes best. */
static void make_selective(const sparse_convolution *l)
{
    const float size = 0.03f, threshold = 1.5f;
    scale((tensor){(float *)l->weight, l->taps * l->inputs, l->outputs}, size);
    for (size_t i = 0; i < l->outputs; i++)
        ((float *)l->bias)[i] = -threshold * size;
}

/* By its first tap, so that no character at the text's end is lost. */
static void pass_through(const convolution *l)
{
    const tensor w = weights_of(&l->taps);
    scale(w, 0.1f);
    for (size_t i = 0; i < w.rows; i++)
        tensor_row(w, i)[i] += 1;
}

static void sum_positions(const flat_linear *l, size_t channels)
{
    const tensor w = weights_of(&l->whole);
    scale(w, sqrtf((float)w.columns / (float)channels));
    for (size_t i = 0; i < w.rows; i++)
        for (size_t at = channels; at < w.columns; at += channels)
            memcpy(tensor_row(w, i) + at, tensor_row(w, i), channels * sizeof *w.data);
}

void start_as_bag_of_ngrams(charcnn *net)
{
    make_selective(&net->first);
    for (size_t i = 0; i < COUNT_OF(net->rest); i++)
        pass_through(&net->rest[i]);
    sum_positions(&net->flat, net->shape.channels);
}
