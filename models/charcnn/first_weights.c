#include "models/charcnn/first_weights.h"

#include <math.h>

#include "base/numbers.h"

static void fill(const float *bias, size_t size, float value)
{
    for (size_t i = 0; i < size; i++)
        ((float *)bias)[i] = value;
}

static void scale(tensor w, float factor)
{
    for (size_t i = 0; i < w.rows * w.columns; i++)
        w.data[i] *= factor;
}

/* Each channel's sum has unit variance. Shrinking it lets an optimizer's steps count, and the bias
 * leaves it answering to the few n-grams that it likes best. */
static void make_selective(const input_convolution *l)
{
    const float size = 0.03f, threshold = 1.5f;
    scale((tensor){(float *)l->weight, l->taps * l->inputs, l->outputs}, size);
    fill(l->bias, l->outputs, -threshold * size);
}

/* By its first tap, so that no character at the text's end is lost. */
static void pass_through(const convolution *l)
{
    const tensor w = linear_weights(&l->taps);
    scale(w, 0.1f);
    for (size_t i = 0; i < w.rows; i++)
        tensor_row(w, i)[i] += 1;
}

static void sum_positions(const flat_linear *l, size_t channels)
{
    const tensor w = linear_weights(&l->whole);
    scale(w, sqrtf((float)w.columns / (float)channels));
    for (size_t i = 0; i < w.rows; i++)
        for (size_t at = channels; at < w.columns; at += channels)
            memcpy(tensor_row(w, i) + at, tensor_row(w, i), channels * sizeof *w.data);
}

/* From random weights, the network must learn separately, for every position, what a word means
 * there, and can sit at chance for hours. As a bag of n-grams, it learns in a hundred steps. */
static void start_as_bag_of_ngrams(charcnn *net)
{
    make_selective(&net->first);
    for (size_t i = 0; i < COUNT_OF(net->rest); i++)
        pass_through(&net->rest[i]);
    sum_positions(&net->flat, net->shape.channels);
}

void shape_first_weights(charcnn *net)
{
    /* Without a bias, a window of zeros sits on the ReLU's kink, where rounding picks the slope. */
    for (size_t i = 0; i < COUNT_OF(net->rest); i++)
        fill(net->rest[i].taps.bias, net->shape.channels, -1e-4f);
    if (net->table.names.count == 0)
        start_as_bag_of_ngrams(net);
}
