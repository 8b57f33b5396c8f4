#include "nn/sparse.h"

static sparse_rows empty_rows(pass *p, size_t rows, size_t columns)
{
    term_run *runs = pass_alloc(p, rows, sizeof *runs);
    return (sparse_rows){runs ? memset(runs, 0, rows * sizeof *runs) : nullptr, rows, columns};
}

size_t sparse_terms_in(sparse_rows x, size_t first, size_t rows)
{
    size_t terms = 0;
    for (size_t i = first; i < first + rows; i++)
        terms += x.runs[i].count;
    return terms;
}

/* Gives each run room for its count, which then starts again from zero. */
static bool make_room(pass *p, sparse_rows *x)
{
    term *room = pass_alloc(p, sparse_terms_in(*x, 0, x->rows), sizeof *room);
    for (term_run *run = x->runs; room && run < x->runs + x->rows; run++) {
        run->terms = room;
        room += run->count;
        run->count = 0;
    }
    x->runs = room ? x->runs : nullptr;
    return room;
}

static void append(term_run *run, size_t row, float factor)
{
    run->terms[run->count++] = (term){(uint32_t)row, factor};
}

sparse_rows sparse_compress(pass *p, tensor pattern, const float *values)
{
    sparse_rows x = empty_rows(p, pattern.rows, pattern.columns);
    if (!x.runs)
        return x;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        x.runs[i].count =
            p->kernels->list_terms(tensor_row(pattern, i), nullptr, x.columns, nullptr);
    if (!make_room(p, &x))
        return x;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        x.runs[i].count = p->kernels->list_terms(tensor_row(pattern, i), values + i * x.columns,
                                                 x.columns, x.runs[i].terms);
    return x;
}

sparse_rows sparse_transpose(pass *p, sparse_rows x)
{
    sparse_rows y = empty_rows(p, x.columns, x.rows);
    if (!y.runs)
        return y;
    for (size_t i = 0; i < x.rows; i++)
        EACH_TERM (t, x.runs[i])
            y.runs[t->row].count++;
    if (!make_room(p, &y))
        return y;
    for (size_t i = 0; i < x.rows; i++)
        EACH_TERM (t, x.runs[i])
            append(&y.runs[t->row], i, t->factor);
    return y;
}

sparse_rows sparse_deal(pass *p, sparse_rows x, const uint8_t *part, size_t parts)
{
    sparse_rows y = empty_rows(p, x.rows * parts, x.columns);
    if (!y.runs)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        EACH_TERM (t, x.runs[i])
            y.runs[i * parts + part[i * x.columns + t->row]].count++;
    if (!make_room(p, &y))
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        EACH_TERM (t, x.runs[i])
            append(&y.runs[i * parts + part[i * x.columns + t->row]], t->row, t->factor);
    return y;
}
