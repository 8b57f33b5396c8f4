#include "nn/parameter.h"

#include "io/safetensors.h"

parameter *parameter_add(parameter_set *set, const char *name, size_t rows, size_t columns,
                         error *err)
{
    parameter *q = arena_alloc(&set->memory, 1, sizeof *q, err);
    const size_t size = rows * (columns ? columns : 1);
    float *values = arena_zalloc(&set->memory, size, sizeof *values, err);
    float *gradient = arena_zalloc(&set->memory, size, sizeof *gradient, err);
    name = arena_copy(&set->memory, str_of(name), err);
    if (!q || !values || !gradient || !name || !array_push(&set->all, q, err))
        return nullptr;
    const stored_tensor view = {
        .name = name,
        .path = "the model in training",
        .type = DTYPE_F32,
        .rank = columns ? 2 : 1,
        .shape = {rows, columns},
        .strides = {columns ? columns : 1, 1},
        .data = (const char *)values,
    };
    *q = (parameter){view, values, gradient, size};
    return q;
}

void parameter_randomize(parameter *q, double deviation, rng *random)
{
    for (size_t i = 0; i < q->size; i++)
        q->values[i] = (float)(deviation * rng_normal(random));
}

void parameter_load(parameter *q, const stored_tensor *from)
{
    const size_t rows = stored_height(from);
    memmove(q->values, stored_rows(from, 0, rows, q->values), q->size * sizeof *q->values);
    stored_release(from, 0, rows);
}

bool parameters_save(const parameter_set *set, size_t count, const char *path, error *err)
{
    stored_array tensors = {};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = array_push(&tensors, set->all.items[i]->view, err);
    ok = ok && safetensors_write(path, tensors.items, tensors.count, err);
    array_free(&tensors);
    return ok;
}

void parameters_free(parameter_set *set)
{
    array_free(&set->all);
    arena_free(&set->memory);
}
