#include "models/roberta/lone_query.h"

#include <math.h>

#include "nn/attention.h"
#include "nn/multiply.h"

bool lone_query_bind(lone_query *l, const linear *key, const linear *value, size_t heads,
                     linear_list *linears, arena *memory, error *err)
{
    const size_t size = key->weight->shape[0] / heads;
    *l = (lone_query){arena_alloc(memory, heads, sizeof *l->heads, err), heads};
    for (size_t i = 0; l->heads && i < heads; i++) {
        lone_head *h = &l->heads[i];
        *h = (lone_head){
            stored_transposed(stored_part(key->weight, i * size, size)),
            stored_part(value->weight, i * size, size),
            {&h->key_rows, .always_fp32 = true},
            {&h->value_rows, value->bias + i * size, .always_fp32 = true},
        };
        if (!array_push(linears, &h->key, err) || !array_push(linears, &h->value, err))
            return false;
    }
    return l->heads;
}

/* x and y have a row for each head of each sequence. This maps one head's rows. */
static void apply_head(pass *p, const linear *l, size_t head, size_t heads, tensor x, float scale,
                       tensor y)
{
    const tensor own = tensor_zeros(p, x.rows / heads, x.columns);
    if (p->failed)
        return;
    for (size_t s = 0; s < own.rows; s++)
        add_scaled(tensor_row(own, s), scale, tensor_row(x, s * heads + head), x.columns);
    const epilogue out = {l->bias, .y = tensor_row(y, head), .stride = heads * y.columns};
    multiply_packed(p, own, &l->packed[PRECISION_FP32], &out);
}

tensor lone_query_forward(pass *p, const lone_query *l, tensor q, tensor x, packing sequences)
{
    const size_t heads = l->count, rows = q.rows * heads, size = q.columns / heads;
    size_t *starts = pass_alloc(p, q.rows + 1, sizeof *starts);
    for (size_t s = 0; starts && s <= q.rows; s++)
        starts[s] = s * heads;

    /* The heads become the queries of one that is as wide as x, and so divides its scores by more.
     */
    attention wide = {.heads = 1,
                      .of = {tensor_new(p, rows, x.columns), x, x},
                      .queries = {starts, q.rows},
                      .keys = sequences};
    for (size_t h = 0; h < heads; h++)
        apply_head(p, &l->heads[h].key, h, heads, (tensor){q.data, rows, size}, sqrtf((float)heads),
                   wide.of.q);
    const tensor mixed = attention_forward(p, &wide), y = tensor_new(p, rows, size);
    for (size_t h = 0; h < heads; h++)
        apply_head(p, &l->heads[h].value, h, heads, mixed, 1, y);
    return (tensor){y.data, q.rows, q.columns};
}
