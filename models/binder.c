#include "models/binder.h"

#include <stdio.h>

enum { MAX_ROWS = 1 << 22 };

typedef struct {
    char text[2 * sizeof((binder){}.stem)];
} full_name;

static full_name name_of(const binder *b, const char *name, const char *suffix)
{
    full_name full;
    snprintf(full.text, sizeof full.text, "%s%s.%s", b->stem, name, suffix);
    return full;
}

const stored_tensor *binder_find(const binder *b, const char *name, const char *suffix)
{
    if (!b->checkpoint)
        return nullptr;
    const full_name full = name_of(b, name, suffix);
    const char *prefix = b->optional_prefix;
    const stored_tensor *t = checkpoint_find(b->checkpoint, full.text);
    return t || !str_starts_with(str_of(full.text), prefix)
               ? t
               : checkpoint_find(b->checkpoint, full.text + strlen(prefix));
}

static bool missing(const binder *b, const char *name, const char *suffix)
{
    return FAIL(b->err, ERROR_FORMAT, "%s: no %s: the tensor %s%s.%s is missing",
                checkpoint_path(b->checkpoint), b->part, b->stem, name, suffix);
}

/* `columns` is 0 for a vector. */
static bool check_shape(const binder *b, const stored_tensor *t, size_t rows, size_t columns)
{
    if (t->type == DTYPE_OTHER)
        return FAIL(b->err, ERROR_UNSUPPORTED, "%s: %s is not fp32, fp16 or bf16", t->path,
                    t->name);
    const bool rows_fit =
        rows == ANY_ROWS ? t->shape[0] >= 1 && t->shape[0] <= MAX_ROWS : t->shape[0] == rows;
    if (t->rank == (columns ? 2 : 1) && rows_fit && (!columns || t->shape[1] == columns))
        return true;

    buffer shapes = {};
    bool ok = buffer_format(&shapes, b->err, "[");
    for (size_t i = 0; ok && i < t->rank; i++)
        ok = buffer_format(&shapes, b->err, i > 0 ? ", %zu" : "%zu", t->shape[i]);
    if (ok && buffer_format(&shapes, b->err, rows ? "], expected [%zu" : "], expected [n", rows) &&
        buffer_format(&shapes, b->err, columns ? ", %zu]" : "]", columns))
        error_set(b->err, ERROR_FORMAT, "%s: %s is %s", t->path, t->name, shapes.items);
    array_free(&shapes);
    return false;
}

/* A convolution's filters, [filters, 1, taps, width], as rows. nullptr on failure. */
static const stored_tensor *flattened(const binder *b, const stored_tensor *t)
{
    stored_tensor *flat = arena_alloc(b->memory, 1, sizeof *flat, b->err);
    if (flat) {
        *flat = *t;
        flat->rank = 2;
        flat->shape[1] = flat->strides[0] = t->shape[2] * t->shape[3];
        flat->strides[1] = 1;
    }
    return flat;
}

/* The checkpoint's tensor or, for training, a parameter that starts from it. */
static bool bind(const binder *b, const char *name, const char *suffix, size_t rows, size_t columns,
                 const stored_tensor **out, float **gradient)
{
    const stored_tensor *t = binder_find(b, name, suffix);
    if (!t && !columns) /* the first checkpoints of BERT name LayerNorm's vectors so */
        t = binder_find(b, name, strcmp(suffix, "weight") == 0 ? "gamma" : "beta");
    if (t && t->rank == 4 && t->shape[1] == 1 && stored_is_contiguous(t) && !(t = flattened(b, t)))
        return false;
    if (b->learned && b->fresh && !(t && t->shape[0] == rows))
        t = nullptr;
    else if (!(t ? check_shape(b, t, rows, columns) : missing(b, name, suffix)))
        return false;
    *out = t;
    if (!b->learned)
        return true;

    parameter *q = parameter_add(b->learned, name_of(b, name, suffix).text, t ? t->shape[0] : rows,
                                 columns, b->err);
    if (!q)
        return false;
    if (t)
        parameter_load(q, t);
    else if (columns)
        parameter_randomize(q, b->deviation, b->fresh);
    *out = &q->view;
    *gradient = q->gradient;
    return true;
}

bool bind_values(const binder *b, const char *name, const char *suffix, size_t rows, size_t columns,
                 const float **out, float **gradient)
{
    const stored_tensor *t;
    if (!bind(b, name, suffix, rows, columns, &t, gradient))
        return false;
    float *room = arena_alloc(b->memory, stored_height(t) * stored_width(t), sizeof *room, b->err);
    *out = room ? stored_rows(t, 0, stored_height(t), room) : nullptr;
    return room;
}

bool bind_vector(const binder *b, const char *name, const char *suffix, size_t size,
                 const float **out, float **gradient)
{
    return bind_values(b, name, suffix, size, 0, out, gradient);
}

bool bind_table(const binder *b, const char *name, size_t entries, size_t width, embedding *l)
{
    return bind(b, name, "weight", entries, width, &l->table, &l->gradient);
}

bool bind_norm(const binder *b, const char *name, size_t size, float epsilon, layer_norm *l)
{
    l->epsilon = epsilon;
    return bind_vector(b, name, "weight", size, &l->gain, &l->gain_gradient) &&
           bind_vector(b, name, "bias", size, &l->bias, &l->bias_gradient);
}

bool bind_weight(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l)
{
    return bind(b, name, "weight", outputs, inputs, &l->weight, &l->weight_gradient);
}

bool bind_bias(const binder *b, const char *name, linear *l)
{
    return bind_vector(b, name, "bias", l->weight->shape[0], &l->bias, &l->bias_gradient) &&
           array_push(b->linears, l, b->err);
}

bool bind_linear(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l)
{
    return bind_weight(b, name, outputs, inputs, l) && bind_bias(b, name, l);
}
