/* Inference: how sequences are cut into passes and shared among threads. */
#include "base/numbers.h"
#include "models/roberta/stack.h"

/* Tokens in one pass, give or take a sequence: enough that streaming the weights costs little. */
enum { TOKEN_BUDGET = 600 };

static bool run_pass(encoder *e, precision asked, int threads, const sequence *sequences,
                     size_t count, readout how, float *states, error *err)
{
    pass p = pass_begin(&e->runtime, asked, threads);
    batch b;
    if (batch_build(&p, e, sequences, count, &b)) {
        const tensor x = stack_forward(&p, e, &b, how, &(stack_trace){0});
        if (!p.failed)
            memcpy(states, x.data, x.rows * x.columns * sizeof *states);
    }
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
    size_t tokens = 0, longest = 0;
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
    const bool apart = tokens / (size_t)threads >= max_size(4 * longest, TOKEN_BUDGET / 4);
    const int teams = apart ? threads : 1;
    const size_t parts = round_up(divide_up(tokens, TOKEN_BUDGET), (size_t)teams);
    size_t *cuts = calloc(parts + 1, sizeof *cuts);
    if (!cuts)
        return FAIL_MEMORY(err);
    cut_evenly(sequences, count, tokens, parts, cuts);

    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads(teams) reduction(&& : ok)
    for (size_t i = 0; i < parts; i++)
        if (ok && cuts[i] < cuts[i + 1])
            ok = run_pass(e, p, threads / teams, sequences + cuts[i], cuts[i + 1] - cuts[i], how,
                          states + cuts[i] * e->config.width, err);
    free(cuts);
    return ok;
}
