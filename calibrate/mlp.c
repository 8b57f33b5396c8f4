/* features → 400 ReLU units → log-odds, trained by Adam on the binary cross-entropy. */
#include "base/numbers.h"
#include "calibrate/learner.h"
#include "nn/multiply.h"
#include "train/optimizer.h"

enum { UNITS = 400, BATCH_ROWS = 128, EPOCHS = 50 };

static const optimizer_settings adam = {OPTIMIZER_ADAM, SCHEDULE_CONSTANT, .rate = 0.001};

/* The list of floats, and also the layout of the gradient. */
typedef struct {
    float width;
    float output_bias, output_weights[UNITS];
    float biases[UNITS];
    float weights[]; /* [width, UNITS] */
} mlp;

static size_t mlp_floats(size_t width)
{
    return sizeof(mlp) / sizeof(float) + width * UNITS;
}

static inline float relu(float x)
{
    return x > 0 ? x : 0;
}

/* `sums` are the units' values before the ReLU. */
static double chance_of_sums(const mlp *m, const float *sums)
{
    enum { PARTS = 16 }; /* added in a fixed order, and enough to fill the vector units */
    float parts[PARTS] = {};
    for (size_t j = 0; j < UNITS; j += PARTS)
#pragma GCC unroll 16
        for (size_t k = 0; k < PARTS; k++)
            parts[k] += relu(sums[j + k]) * m->output_weights[j + k];
    double log_odds = m->output_bias;
    for (size_t k = 0; k < PARTS; k++)
        log_odds += parts[k];
    return chance_of_log_odds(log_odds);
}

static double mlp_chance(const float *model, const float *features, size_t count)
{
    const mlp *m = (const mlp *)model;
    float sums[UNITS];
    memcpy(sums, m->biases, sizeof sums);
    for (size_t i = 0; i < min_size(count, (size_t)m->width); i++)
        add_scaled(sums, features[i], m->weights + i * UNITS, UNITS);
    return chance_of_sums(m, sums);
}

static bool mlp_is_sound(const float *model, size_t size)
{
    const float largest = 1e6f; /* more than Adam's steps add up to, and far from overflowing */
    if (size < mlp_floats(1))
        return false;
    for (size_t i = 0; i < size; i++)
        if (!(fabsf(model[i]) <= largest))
            return false;
    const size_t width = (size - mlp_floats(0)) / UNITS;
    return size == mlp_floats(width) && ((const mlp *)model)->width == (double)width;
}

const learner mlp_learner = {mlp_is_sound, mlp_chance};

/* ---- Fitting ---- */

/* Most of a table is padding. So a batch is sorted by length and multiplied in bands of columns,
 * each with only the rows that reach it. */
enum { BAND_WIDTH = 64, MAX_BANDS = FEATURE_TABLE_MAX_WIDTH / BAND_WIDTH };

typedef struct {
    size_t rows[BATCH_ROWS], count; /* of the table, longest first */
    tensor bands[MAX_BANDS];        /* the first has every row */
    size_t band_count;
} batch;

/* How many bands each row reaches: at least one. */
static const size_t *measure_rows(pass *p, const feature_table *t)
{
    size_t *reach = pass_alloc(p, t->rows, sizeof *reach);
    for (size_t i = 0; reach && i < t->rows; i++) {
        size_t length = t->width;
        while (length > 1 && t->values[i * t->width + length - 1] == 0)
            length--;
        reach[i] = divide_up(length, BAND_WIDTH);
    }
    return reach;
}

static batch gather_batch(pass *p, const feature_table *t, const size_t *reach, const size_t *rows,
                          size_t count)
{
    batch b = {};
    for (size_t band = divide_up(t->width, BAND_WIDTH); band-- > 0;) {
        for (size_t i = 0; i < count; i++)
            if (reach[rows[i]] == band + 1)
                b.rows[b.count++] = rows[i];
        if (b.count == 0)
            continue;
        b.band_count++;
        const size_t first = band * BAND_WIDTH;
        const tensor x = b.bands[band] =
            tensor_new(p, b.count, min_size(BAND_WIDTH, t->width - first));
        for (size_t i = 0; x.data && i < x.rows; i++)
            memcpy(tensor_row(x, i), t->values + b.rows[i] * t->width + first,
                   x.columns * sizeof(float));
    }
    return b;
}

static tensor band_weights(mlp *m, const batch *b, size_t band)
{
    return (tensor){m->weights + band * BAND_WIDTH * UNITS, b->bands[band].columns, UNITS};
}

/* Adds one row's gradient for all but the first layer's weights, and turns `sums` into theirs. */
static void row_backward(const mlp *m, float *sums, bool adversarial, mlp *gradient)
{
    const float miss = (float)(chance_of_sums(m, sums) - adversarial);
    gradient->output_bias += miss;
#pragma omp simd
    for (size_t j = 0; j < UNITS; j++) {
        const float active = sums[j] > 0 ? miss : 0;
        gradient->output_weights[j] += active * sums[j];
        sums[j] = active * m->output_weights[j];
        gradient->biases[j] += sums[j];
    }
}

/* Adds the gradient of the batch's summed loss. */
static void add_gradient(pass *p, mlp *m, const batch *b, const bool *adversarial, mlp *gradient)
{
    const tensor sums = tensor_new(p, b->count, UNITS);
    for (size_t band = 0; band < b->band_count; band++)
        multiply(p, b->bands[band], band_weights(m, b, band),
                 &(epilogue){.bias = band == 0 ? m->biases : nullptr,
                             .residual = band == 0 ? nullptr : sums.data,
                             .y = sums.data,
                             .stride = UNITS});
    if (p->failed)
        return;
    for (size_t i = 0; i < b->count; i++)
        row_backward(m, tensor_row(sums, i), adversarial[b->rows[i]], gradient);
    for (size_t band = 0; band < b->band_count; band++)
        add_outer_products(p, b->bands[band], tensor_rows(sums, 0, b->bands[band].rows),
                           band_weights(gradient, b, band).data, UNITS);
}

/* As PyTorch starts a linear layer with so many inputs. */
static void draw_weights(float *weights, size_t count, size_t inputs, rng *random)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = (float)((2 * rng_uniform(random) - 1) / sqrt((double)inputs));
}

/* The paper pads every table to the full width. Columns of zeros change nothing in training but
 * the scale of the first weights, so that is all that is kept of them. */
static void initialize(mlp *m, size_t width, rng *random)
{
    draw_weights(&m->output_bias, 1, UNITS, random);
    draw_weights(m->output_weights, UNITS, UNITS, random);
    draw_weights(m->biases, UNITS, FEATURE_TABLE_MAX_WIDTH, random);
    draw_weights(m->weights, width * UNITS, FEATURE_TABLE_MAX_WIDTH, random);
    m->width = (float)width; /* its gradient is zero, so Adam leaves it */
}

static bool train(const runtime *r, const feature_table *t, uint64_t seed, parameter *all,
                  optimizer *o, error *err)
{
    pass p = pass_begin(r, PRECISION_FP32, r->threads);
    const size_t *reach = measure_rows(&p, t);
    size_t *order = pass_alloc(&p, t->rows, sizeof *order);
    const arena_mark mark = arena_here(&p.scratch);
    rng weights = rng_stream(seed, 0), orders = rng_stream(seed, 1);
    initialize((mlp *)all->values, t->width, &weights);

    bool finite = true;
    for (size_t step = 0, first = 0; finite && pass_carries_on(&p) && step < o->total_steps;
         step++) {
        if (first == 0)
            rng_permutation(&orders, order, t->rows);
        const size_t count = min_size(BATCH_ROWS, t->rows - first);
        const batch b = gather_batch(&p, t, reach, order + first, count);
        add_gradient(&p, (mlp *)all->values, &b, t->adversarial, (mlp *)all->gradient);
        finite = optimizer_step(o, step, 1 / (double)count, r);
        arena_rewind(&p.scratch, mark);
        first = first + count < t->rows ? first + count : 0;
    }
    return pass_end(&p, err) &&
           (finite || FAIL(err, ERROR_INPUT, "the features are too large: the MLP overflowed"));
}

bool mlp_fit(const runtime *r, const feature_table *t, uint64_t seed, float_array *model,
             error *err)
{
    if (!feature_table_check(t, err))
        return false;
    const size_t size = mlp_floats(t->width), steps = EPOCHS * divide_up(t->rows, BATCH_ROWS);
    parameter_set set = {};
    parameter *all = parameter_add(&set, "mlp", size, 0, err);
    optimizer o;
    const bool ok = all && optimizer_init(&o, &adam, &set, steps, &set.memory, err) &&
                    train(r, t, seed, all, &o, err) && array_reserve(model, size, err);
    if (ok) {
        memcpy(model->items, all->values, size * sizeof(float));
        model->count = size;
    }
    parameters_free(&set);
    return ok;
}
