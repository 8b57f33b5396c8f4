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

/* The gaps whose mask the model reaches. */
typedef struct {
    encoder *e;
    size_t top;
    arena memory;
    sequence sequences[GROUP_GAPS];
    mask_fill *answers[GROUP_GAPS]; /* [top] for each */
    size_t count;
    buffer text;  /* the gap at hand, applied */
    id_array ids; /* and tokenized */
} group;

static bool add_gap(group *g, const edit *gap, mask_fill *answer, error *err)
{
    for (size_t i = 0; i < g->top; i++)
        answer[i] = (mask_fill){NO_FILL, 0};
    const size_t split = gap->start + gap->replacement.size;
    size_t mask_at;
    g->ids.count = 0;
    if (!edit_apply(gap, &g->text, err) ||
        !tokenizer_encode_masked(g->e->tokenizer, (str){g->text.items, split},
                                 (str){g->text.items + split, g->text.count - split},
                                 g->e->max_tokens, &g->ids, &mask_at, err))
        return false;
    if (mask_at == SIZE_MAX)
        return true;
    int32_t *ids = arena_alloc(&g->memory, g->ids.count, sizeof *ids, err);
    if (!ids)
        return false;
    g->sequences[g->count] = (sequence){memcpy(ids, g->ids.items, g->ids.count * sizeof *ids),
                                        g->ids.count, .read_at = mask_at};
    g->answers[g->count++] = answer;
    return true;
}

static bool decode(const group *g, precision asked, tensor states, mask_fill *const *answers,
                   error *err)
{
    pass p = pass_begin(&g->e->runtime, asked, g->e->runtime.threads);
    const tensor logits = head_forward(&p, g->e, states, &(head_trace){});
    const size_t rows = p.failed ? 0 : logits.rows;
    bool finite = true;
#pragma omp parallel for schedule(static) num_threads(p.threads) reduction(&& : finite)
    for (size_t i = 0; i < rows; i++)
        finite &= choose_top(p.kernels, tensor_row(logits, i), logits.columns, g->top, answers[i]);
    return pass_end(&p, err) &&
           (finite || FAIL(err, ERROR_FORMAT, "%s: the model's logits are not finite",
                           checkpoint_path(g->e->checkpoint)));
}

/* Answers the gaps, and empties the group. */
static bool run_group(group *g, precision p, error *err)
{
    const size_t count = g->count, width = g->e->config.width;
    if (count == 0)
        return true;
    const size_t most_rows = max_size(1, LOGITS_BUDGET / g->e->weights.words.table->shape[0]);
    const size_t step = divide_up(count, divide_up(count, most_rows));
    float *states = arena_alloc(&g->memory, count, width * sizeof *states, err);
    bool ok = states && encoder_forward(g->e, p, g->sequences, count, READ_TOKENS, states, err);
    for (size_t i = 0; ok && i < count; i += step)
        ok = decode(g, p, (tensor){states + i * width, min_size(step, count - i), width},
                    g->answers + i, err);
    arena_reset(&g->memory);
    g->count = 0;
    return ok;
}

bool masked_lm_fill(encoder *e, precision p, const edit *gaps, size_t count, size_t top,
                    mask_fill *fills, error *err)
{
    const size_t vocabulary = e->weights.words.table->shape[0];
    if (top < 1 || top > vocabulary)
        return FAIL(err, ERROR_USAGE, "%zu fills for each mask: expected 1 to %zu", top,
                    vocabulary);
    group g = {.e = e, .top = top};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = carry_on(err) && add_gap(&g, &gaps[i], fills + i * top, err) &&
             (g.count < GROUP_GAPS || run_group(&g, p, err));
    array_free(&g.text); /* it can be large */
    array_free(&g.ids);
    ok = ok && run_group(&g, p, err);
    arena_free(&g.memory);
    return ok;
}
