#include "models/binder.h"

#include <stdio.h>

enum { MAX_ROWS = 1 << 22 };

typedef struct {
    char text[2 * sizeof((binder){0}.stem)];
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
        return NULL;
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

    buffer shapes = {0};
    bool ok = buffer_format(&shapes, b->err, "[");
    for (size_t i = 0; ok && i < t->rank; i++)
        ok = buffer_format(&shapes, b->err, i > 0 ? ", %zu" : "%zu", t->shape[i]);
    if (ok && buffer_format(&shapes, b->err, rows ? "], expected [%zu" : "], expected [n", rows) &&
        buffer_format(&shapes, b->err, columns ? ", %zu]" : "]", columns))
        error_set(b->err, ERROR_FORMAT, "%s: %s is %s", t->path, t->name, shapes.items);
    array_free(&shapes);
    return false;
}

/* The checkpoint's tensor or, for training, a parameter that starts from it. */
static bool bind(const binder *b, const char *name, const char *suffix, size_t rows, size_t columns,
                 const stored_tensor **out, float **gradient)
{
    const stored_tensor *t = binder_find(b, name, suffix);
    if (!t && !columns) /* the first checkpoints of BERT name LayerNorm's vectors so */
        t = binder_find(b, name, strcmp(suffix, "weight") == 0 ? "gamma" : "beta");
    if (b->learned && b->fresh && !(t && t->shape[0] == rows))
        t = NULL;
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

bool bind_vector(const binder *b, const char *name, const char *suffix, size_t size,
                 const float **out, float **gradient)
{
    const stored_tensor *t;
    float *room = arena_alloc(b->memory, size, sizeof *room, b->err);
    if (!room || !bind(b, name, suffix, size, 0, &t, gradient))
        return false;
    *out = stored_rows(t, 0, 1, room);
    return true;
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
