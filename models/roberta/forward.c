/* Inference: how sequences are cut into passes and shared among threads. */
#include "base/numbers.h"
#include "models/roberta/stack.h"

/* Tokens in one pass, and in all that run at once; in a base-size encoder each takes 40 KB. The
 * least is enough that streaming the weights costs little. */
enum { MOST_PASS_TOKENS = 600, LEAST_PASS_TOKENS = 150, TOKENS_AT_ONCE = 2400 };

typedef struct {
    const encoder *e;
    precision precision;
    const sequence *sequences;
    readout how;
    float *states;
} request;

static size_t rows_before(const request *r, size_t first)
{
    if (r->how == READ_TOKENS || r->how == READ_MEAN)
        return first;
    size_t tokens = 0;
    for (size_t s = 0; s < first; s++)
        tokens += r->sequences[s].count;
    return tokens;
}

/* Of sequences [first, end). */
static bool run_pass(const request *r, size_t first, size_t end, int threads, error *err)
{
    pass p = pass_begin(&r->e->runtime, r->precision, threads);
    batch b;
    if (first < end && batch_build(&p, r->e, r->sequences + first, end - first, &b)) {
        const tensor x = stack_forward(&p, r->e, &b, r->how, &(stack_trace){});
        tensor_copy_out(&p, x, r->states + rows_before(r, first) * x.columns);
    }
    watch_count_inputs(p.failed ? 0 : end - first);
    return pass_end(&p, err);
}

/* Cuts the sequences into `parts` runs of nearly equal tokens: run i is [cuts[i], cuts[i + 1]). */
static void cut_evenly(const sequence *sequences, size_t count, size_t tokens, size_t parts,
                       size_t *cuts)
{
    size_t s = 0, before = 0;
    for (size_t i = 0; i < parts; i++) {
        while (s < count && before + sequences[s].count / 2 < tokens * i / parts)
            before += sequences[s++].count;
        cuts[i] = s;
    }
    cuts[parts] = count;
}

bool encoder_forward(encoder *e, precision p, const sequence *sequences, size_t count, readout how,
                     float *states, error *err)
{
    size_t tokens = 0, longest = 1;
    for (size_t s = 0; s < count; s++) {
        if (!encoder_check_ids(e, sequences[s].ids, sequences[s].count, err))
            return false;
        tokens += sequences[s].count;
        longest = max_size(longest, sequences[s].count);
    }
    if (!encoder_prepare(e, p, err))
        return false;

    /* With enough work to share out evenly, each thread runs whole passes and never waits. With
     * less, the threads split each layer, and so read each weight once between them. */
    const int threads = e->runtime.threads;
    const size_t share =
        max_size(LEAST_PASS_TOKENS, min_size(MOST_PASS_TOKENS, TOKENS_AT_ONCE / (size_t)threads));
    const bool apart =
        longest <= share && tokens / (size_t)threads >= max_size(4 * longest, LEAST_PASS_TOKENS);
    /* int8 is quick enough to wait for its activations, unless they stay in the cache. */
    const size_t aim = !apart ? MOST_PASS_TOKENS : p == PRECISION_INT8 ? LEAST_PASS_TOKENS : share;
    const size_t budget = max_size(1, aim / longest) * longest;
    const size_t parts = round_up(divide_up(tokens, budget), apart ? (size_t)threads : 1);
    size_t *cuts = calloc(parts + 1, sizeof *cuts);
    if (!cuts)
        return FAIL_MEMORY(err);
    cut_evenly(sequences, count, tokens, parts, cuts);

    const request all = {e, p, sequences, how, states};
    bool ok = true;
    if (apart) {
        watch *callers = watch_here();
#pragma omp parallel for schedule(dynamic) num_threads(threads) reduction(&& : ok)
        for (size_t i = 0; i < parts; i++) {
            watch *own = watch_swap(callers);
            ok = ok && run_pass(&all, cuts[i], cuts[i + 1], 1, err);
            watch_swap(own);
        }
    } else {
        /* Not in a team of one: within that, OpenMP would start new threads for every layer. */
        for (size_t i = 0; ok && i < parts; i++)
            ok = run_pass(&all, cuts[i], cuts[i + 1], threads, err);
    }
    free(cuts);
    return ok;
}
