#include "nn/sparse_convolution.h"

#include "base/numbers.h"

/* So many windows meet a band of the table, or a row of its gradient, while that is in the cache.
 */
enum { BLOCK_WINDOWS = 96, BLOCK_ROWS = TRIPLE * BLOCK_WINDOWS };

static term_run from_row(term_run run, size_t first_row)
{
    return (term_run){run.terms, run.count, (uint32_t)first_row};
}

static void forward_block(pass *p, const triples *t, window_list list, sparse_rows x,
                          banded_table table, const float *bias)
{
    const size_t taps = triple_taps(t);
    const tensor sums = tensor_zeros(p, TRIPLE * list.count, table.columns);
    term_run *runs = pass_alloc(p, sums.rows, taps * sizeof *runs);
    if (!runs)
        return;
    size_t starts[BLOCK_ROWS + 1], count = starts[0] = 0;
    for (size_t i = 0; i < sums.rows; starts[++i] = count) {
        const size_t *read = triple_reads(t, TRIPLE * list.items[i / TRIPLE] + i % TRIPLE);
        for (size_t tap = 0; tap < taps; tap++)
            runs[count++] = from_row(x.runs[read[tap]], tap * x.columns);
    }
    banded_add(p, table, runs, starts, sums);
    for (size_t i = 0; i < list.count; i++)
        triple_finish(t, list.items[i], tensor_row(sums, TRIPLE * i), bias);
}

void sparse_convolution_forward(pass *p, const triples *t, window_list list, sparse_rows x,
                                banded_table by_input, const float *bias)
{
    if (p->failed || list.count == 0)
        return;
    const size_t blocks = round_up(divide_up(list.count, BLOCK_WINDOWS), (size_t)p->threads);
    const size_t size = divide_up(list.count, blocks);
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(dynamic) nowait
        for (size_t first = 0; first < list.count; first += size) {
            forward_block(&own, t, windows_part(list, first, size), x, by_input, bias);
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
}

/* Each row of dx gathers the gradients of the sums that read it, so no two threads add to one. */
void sparse_convolution_backward(pass *p, const triples *t, sparse_rows d_sums,
                                 banded_table by_output, tensor dx)
{
    const size_t taps = triple_taps(t);
    size_t *starts = pass_alloc(p, dx.rows + 2, sizeof *starts);
    term_run *runs = pass_alloc(p, d_sums.rows, taps * sizeof *runs);
    if (!runs)
        return;
    /* A counting sort. Row r's count stands at r + 2, then its next place at r + 1. */
    memset(starts, 0, (dx.rows + 2) * sizeof *starts);
    for (size_t i = 0; i < d_sums.rows; i++)
        for (size_t tap = 0; d_sums.runs[i].count > 0 && tap < taps; tap++)
            starts[triple_reads(t, i)[tap] + 2]++;
    for (size_t r = 0; r < dx.rows; r++)
        starts[r + 2] += starts[r + 1];
    for (size_t tap = 0; tap < taps; tap++)
        for (size_t i = 0; i < d_sums.rows; i++)
            if (d_sums.runs[i].count > 0)
                runs[starts[triple_reads(t, i)[tap] + 1]++] =
                    from_row(d_sums.runs[i], tap * d_sums.columns);

#pragma omp parallel for schedule(dynamic) num_threads(p->threads)
    for (size_t first = 0; first < dx.rows; first += BLOCK_ROWS)
        banded_add(p, by_output, runs, starts + first,
                   tensor_rows(dx, first, min_size(BLOCK_ROWS, dx.rows - first)));
}

/* `d` is one channel's gradient at the positions from `first` on. */
static void learn_channel(const pass *p, const triples *t, size_t first, term_run d,
                          float *d_weights, float *d_bias)
{
    const tensor x = t->x.rows;
    term terms[BLOCK_ROWS];
    for (size_t tap = 0; d.count > 0 && tap < triple_taps(t); tap++) {
        for (size_t i = 0; i < d.count; i++)
            terms[i] =
                (term){(uint32_t)triple_reads(t, first + d.terms[i].row)[tap], d.terms[i].factor};
        p->kernels->add_terms(&(term_run){terms, d.count, 0}, 1, (term_table){x.data, x.columns},
                              x.columns, d_weights + tap * x.columns);
    }
    float sum = 0;
    EACH_TERM (entry, d)
        sum += entry->factor;
    *d_bias += sum;
}

void sparse_convolution_learn(pass *p, const triples *t, sparse_rows d_sums, float *d_weights,
                              float *d_bias)
{
    const size_t blocks = divide_up(d_sums.rows, BLOCK_ROWS);
    const size_t width = triple_taps(t) * t->x.rows.columns;
    sparse_rows *by_channel = pass_alloc(p, blocks, sizeof *by_channel);
    if (!by_channel)
        return;
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(static)
        for (size_t b = 0; b < blocks; b++) {
            const size_t first = b * BLOCK_ROWS, rows = min_size(BLOCK_ROWS, d_sums.rows - first);
            by_channel[b] =
                sparse_transpose(&own, (sparse_rows){d_sums.runs + first, rows, d_sums.columns});
        }
        /* A static schedule gives a thread the same channels in every block. */
        for (size_t b = 0; b < blocks; b++) {
#pragma omp for schedule(static, 16) nowait
            for (size_t c = 0; c < d_sums.columns; c++)
                if (by_channel[b].runs)
                    learn_channel(p, t, b * BLOCK_ROWS, by_channel[b].runs[c],
                                  d_weights + c * width, d_bias + c);
        }
#pragma omp barrier
        pass_join(p, &own);
    }
}
