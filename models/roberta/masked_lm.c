#include "models/roberta/masked_lm.h"

#include <math.h>

#include "base/numbers.h"
#include "models/roberta/stack.h"

enum {
    GROUP_GAPS = 1024,       /* tokenized at once */
    LOGITS_BUDGET = 4 << 20, /* floats held at once */
};

/* Turns `logits` into probabilities as well. */
static bool choose_top(const kernel_set *kernels, float *logits, size_t vocabulary, size_t top,
                       mask_fill *best)
{
    size_t kept = 0;
    for (size_t id = 0; id < vocabulary; id++) {
        if (kept == top && !(logits[id] > logits[best[top - 1].id]))
            continue;
        size_t place = kept < top ? kept++ : top - 1;
        for (; place > 0 && logits[id] > logits[best[place - 1].id]; place--)
            best[place] = best[place - 1];
        best[place].id = (int32_t)id;
    }
    kernels->softmax(logits, vocabulary);
    for (size_t i = 0; i < top; i++)
        best[i].probability = logits[best[i].id];
    return isfinite(best->probability);
}

/* Row i of `states` is answered at answers[i], [top]. */
static void decode(pass *p, const encoder *e, tensor states, size_t top, mask_fill *const *answers)
{
    const size_t most_rows = max_size(1, LOGITS_BUDGET / e->weights.words.table->shape[0]);
    const size_t step = divide_up(states.rows, divide_up(states.rows, most_rows));
    const arena_mark mark = arena_here(&p->scratch);

    for (size_t first = 0; !p->failed && first < states.rows; first += step) {
        const tensor part = {tensor_row(states, first), min_size(step, states.rows - first),
                             states.columns};
        const tensor logits = head_forward(p, e, part, &(head_trace){0});
        if (p->failed)
            return;
        bool finite = true;
#pragma omp parallel for schedule(static) num_threads(p->threads) reduction(&& : finite)
        for (size_t i = 0; i < part.rows; i++)
            finite &= choose_top(p->kernels, tensor_row(logits, i), logits.columns, top,
                                 answers[first + i]);
        if (!finite)
            p->failed = !FAIL(&p->cause, ERROR_FORMAT, "%s: the model's logits are not finite",
                              checkpoint_path(e->checkpoint));
        arena_rewind(&p->scratch, mark);
    }
}

/* Lists the gaps whose mask the model reaches, and where their answers go. Returns how many. */
static size_t tokenize_gaps(pass *p, const encoder *e, const edit *gaps, size_t count, size_t top,
                            mask_fill *fills, sequence *sequences, mask_fill **answers)
{
    buffer text = {0};
    id_array ids = {0};
    size_t reached = 0;
    for (size_t i = 0; !p->failed && i < count; i++) {
        const size_t split = gaps[i].start + gaps[i].replacement.size;
        size_t mask_at = SIZE_MAX;
        ids.count = 0;
        p->failed = !edit_apply(&gaps[i], &text, &p->cause) ||
                    !tokenizer_encode_masked(e->tokenizer, (str){text.items, split},
                                             (str){text.items + split, text.count - split},
                                             e->max_tokens, &ids, &mask_at, &p->cause);
        for (size_t j = 0; j < top; j++)
            fills[i * top + j] = (mask_fill){NO_FILL, 0};
        int32_t *kept = mask_at == SIZE_MAX ? NULL : pass_alloc(p, ids.count, sizeof *kept);
        if (kept) {
            sequences[reached] =
                (sequence){memcpy(kept, ids.items, ids.count * sizeof *kept), ids.count, mask_at};
            answers[reached++] = &fills[i * top];
        }
    }
    array_free(&text);
    array_free(&ids);
    return reached;
}

static bool fill_group(encoder *e, precision asked, const edit *gaps, size_t count, size_t top,
                       mask_fill *fills, error *err)
{
    pass p = pass_begin(&e->runtime, asked, e->runtime.threads);
    sequence *sequences = pass_alloc(&p, count, sizeof *sequences);
    mask_fill **answers = pass_alloc(&p, count, sizeof *answers);
    const size_t reached = tokenize_gaps(&p, e, gaps, count, top, fills, sequences, answers);
    const tensor states = tensor_new(&p, reached, e->config.width);
    if (!p.failed && reached > 0) {
        p.failed =
            !encoder_forward(e, asked, sequences, reached, READ_TOKENS, states.data, &p.cause);
        if (!p.failed)
            decode(&p, e, states, top, answers);
    }
    return pass_end(&p, err);
}

bool masked_lm_fill(encoder *e, precision p, const edit *gaps, size_t count, size_t top,
                    mask_fill *fills, error *err)
{
    const size_t vocabulary = e->weights.words.table->shape[0];
    if (top < 1 || top > vocabulary)
        return FAIL(err, ERROR_USAGE, "%zu fills for each mask: expected 1 to %zu", top,
                    vocabulary);
    for (size_t first = 0; first < count; first += GROUP_GAPS)
        if (!fill_group(e, p, gaps + first, min_size(GROUP_GAPS, count - first), top,
                        fills + first * top, err))
            return false;
    return true;
}
