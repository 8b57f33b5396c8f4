#include "train/loss.h"

#include <math.h>

const char *const loss_names[LOSS_COUNT] = {"ce", "center", "marginal", "marg-contr"};

bool loss_prepare(loss *l, const trainable *model, parameter_set *set, rng *random, error *err)
{
    if (!loss_has_centres(l->kind))
        return true;
    if ((l->centres =
             parameter_add(set, "loss.centres", model->outputs, model->feature_width, err)))
        parameter_randomize(l->centres, 1, random);
    return l->centres;
}

/* Of the logits with `margin` taken off the label's. `d` gets the gradient, softmax - one-hot. */
static double cross_entropy(const kernel_set *kernels, const float *logits, size_t classes,
                            size_t label, float margin, float *d, size_t *best)
{
    memcpy(d, logits, classes * sizeof *d);
    const float own = d[label] -= margin;
    *best = 0;
    for (size_t j = 1; j < classes; j++)
        if (d[j] > d[*best])
            *best = j;
    const float peak = d[*best];
    kernels->softmax(d, classes);
    /* By way of the likeliest class, whose probability cannot underflow. */
    const double value = (double)peak - own - log((double)d[*best]);
    d[label] -= 1;
    return value;
}

typedef struct {
    const loss *loss;
    const float *x;
    float *dx;
    size_t width;
    bool learning;
} feature_row;

static double squared_distance(const feature_row *f, size_t class_index)
{
    const float *centre = f->loss->centres->values + class_index * f->width;
    double sum = 0;
    for (size_t k = 0; k < f->width; k++)
        sum += (double)(f->x[k] - centre[k]) * (f->x[k] - centre[k]);
    return sum;
}

/* Adds factor (x - c) to x's gradient, and takes it from the centre's. */
static void pull(const feature_row *f, size_t class_index, double factor)
{
    const parameter *centres = f->loss->centres;
    for (size_t k = 0, at = class_index * f->width; k < f->width; k++, at++) {
        const float d = (float)(factor * (f->x[k] - centres->values[at]));
        f->dx[k] += d;
        if (f->learning)
            centres->gradient[at] -= d;
    }
}

static double center_term(const feature_row *f, size_t label)
{
    pull(f, label, 2 * f->loss->center_weight);
    return f->loss->center_weight * squared_distance(f, label);
}

/* The small term keeps the gradient finite on a centre. */
static double distance(const feature_row *f, size_t class_index)
{
    return sqrt(squared_distance(f, class_index) + 1e-12);
}

static double contrastive_term(const feature_row *f, size_t label, size_t classes)
{
    const double own = distance(f, label);
    double others = 1;
    for (size_t j = 0; j < classes; j++)
        others += j == label ? 0 : distance(f, j);
    for (size_t j = 0; j < classes; j++)
        pull(f, j, (j == label ? 1 / others : -own / (others * others)) / distance(f, j));
    return own / others;
}

loss_gradients loss_apply(pass *p, const loss *l, const outcome *o, loss_tally *tally)
{
    const size_t classes = o->logits.columns, width = o->features.columns;
    const loss_gradients d = {tensor_new(p, o->logits.rows, classes),
                              l->centres ? tensor_zeros(p, o->logits.rows, width).data : nullptr};
    const bool has_margin = l->kind == LOSS_MARGINAL || l->kind == LOSS_MARGINAL_CONTRASTIVE;

    for (size_t i = 0; !p->failed && i < o->logits.rows; i++) {
        const size_t label = (size_t)o->labels[i];
        const float *logits = tensor_row(o->logits, i);
        size_t best;
        double value =
            cross_entropy(p->kernels, logits, classes, label, 0, tensor_row(d.logits, i), &best);
        tally->cross_entropy += value;
        tally->correct += best == label;
        tally->predictions++;

        if (has_margin)
            value = cross_entropy(p->kernels, logits, classes, label, l->margin,
                                  tensor_row(d.logits, i), &best);
        if (d.features) {
            const feature_row f = {l, tensor_row(o->features, i), d.features + i * width, width,
                                   p->learning};
            value += l->kind == LOSS_CENTER ? center_term(&f, label)
                                            : contrastive_term(&f, label, classes);
        }
        tally->loss += value;
    }
    return d;
}

/* Cross-entropy's gradient is 1 - p[label] times this: -1 at the label, and elsewhere the softmax
 * of the other logits. The factor, which is all that a margin changes, rounds to zero where the
 * model is sure. An attack would then stand still, and the model would seem robust. */
static loss_gradients cross_entropy_direction(pass *p, const outcome *o)
{
    const size_t others = o->logits.columns - 1;
    const loss_gradients d = {tensor_new(p, o->logits.rows, o->logits.columns), nullptr};
    for (size_t i = 0; !p->failed && i < o->logits.rows; i++) {
        float *row = memcpy(tensor_row(d.logits, i), tensor_row(o->logits, i),
                            o->logits.columns * sizeof *row);
        const int label = o->labels[i];
        row[label] = row[others];
        p->kernels->softmax(row, others);
        row[others] = row[label];
        row[label] = -1;
    }
    return d;
}

/* The centres' term does not fade as the model grows sure. */
static loss_gradients ascent(pass *p, const void *context, const outcome *o)
{
    const loss *l = context;
    return l->centres ? loss_apply(p, l, o, &(loss_tally){}) : cross_entropy_direction(p, o);
}

objective loss_objective(const loss *l)
{
    return (objective){ascent, l};
}
