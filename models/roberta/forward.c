/* The encoder's forward pass, and how sequences are shared among threads. */
#include "base/numbers.h"
#include "models/roberta/batch.h"
#include "nn/attention.h"
#include "nn/embedding.h"

/* Tokens in one pass, give or take a sequence: enough that streaming the weights costs little. */
enum { TOKEN_BUDGET = 600 };

static tensor embed(pass *p, const encoder_weights *w, const batch *b)
{
    const lookup lookups[] = {
        {w->words, b->ids}, {w->positions, b->positions}, {w->token_types, NULL}};
    const tensor sum = embedding_forward(p, lookups, w->token_types ? 3 : 2, b->distinct);
    const tensor x = layer_norm_forward(p, &w->embedding_norm, sum);
    return w->projection.weight ? linear_forward(p, &w->projection, x, NULL) : x;
}

/* A post-norm layer. `spread` gives each token's row of x, or is NULL if that is its own. With
 * `narrow`, the result has only the rows that are read out. */
static tensor encode_layer(pass *p, const encoder_layer *l, size_t heads, const batch *b, tensor x,
                           const size_t *spread, bool narrow)
{
    const tensor k = gather_forward(p, linear_forward(p, &l->key, x, NULL), spread, b->tokens);
    const tensor v = gather_forward(p, linear_forward(p, &l->value, x, NULL), spread, b->tokens);
    if (narrow) {
        x = gather_forward(p, gather_forward(p, x, spread, b->tokens), b->read_rows,
                           b->one_each.count);
        spread = NULL;
    }
    const tensor q = gather_forward(p, linear_forward(p, &l->query, x, NULL), spread, b->tokens);
    x = gather_forward(p, x, spread, b->tokens);

    const tensor context =
        attention_forward(p, heads, q, narrow ? b->one_each : b->sequences, k, v, b->sequences);
    x = layer_norm_forward(p, &l->attention_norm, linear_forward(p, &l->mix, context, x.data));
    const tensor inner = linear_forward(p, &l->up, x, NULL);
    return layer_norm_forward(p, &l->output_norm, linear_forward(p, &l->down, inner, x.data));
}

/* ALBERT runs each group of layers several times in a row; in the others a group is one layer. */
static const encoder_layer *layer_at(const encoder *e, size_t step)
{
    const encoder_config *c = &e->config;
    const size_t group = step / c->group_size * c->groups / c->layers;
    return &e->weights.layers[group * c->group_size + step % c->group_size];
}

/* One final state for each sequence. */
static tensor encode(pass *p, const encoder *e, const batch *b, readout how)
{
    const size_t steps = e->config.layers * e->config.group_size;
    const tensor carried = tensor_new(p, b->tokens, e->config.width);
    const arena_mark mark = arena_here(&p->scratch);

    tensor x = embed(p, &e->weights, b);
    for (size_t step = 0; step < steps; step++) {
        x = encode_layer(p, layer_at(e, step), e->config.heads, b, x,
                         step == 0 ? b->distinct_row : NULL,
                         step == steps - 1 && how == READ_ONE_TOKEN);
        if (p->failed)
            return x;
        /* Nothing else of this layer is needed again. */
        x.data = memcpy(carried.data, x.data, x.rows * x.columns * sizeof(float));
        arena_rewind(&p->scratch, mark);
    }
    return how == READ_MEAN ? mean_forward(p, x, b->sequences) : x;
}

static bool run_pass(encoder *e, precision asked, int threads, const sequence *sequences,
                     size_t count, readout how, float *states, error *err)
{
    pass p = pass_begin(&e->runtime, asked, threads);
    batch b;
    if (batch_build(&p, e, sequences, count, &b)) {
        const tensor x = encode(&p, e, &b, how);
        if (!p.failed)
            memcpy(states, x.data, x.rows * x.columns * sizeof *states);
    }
    return pass_end(&p, err);
}

static bool check_ids(const encoder *e, const sequence *s, error *err)
{
    const stored_tensor *words = e->weights.words;
    if (s->count == 0)
        return FAIL(err, ERROR_INPUT, "a text has no tokens, not even a start token");
    for (size_t i = 0; i < s->count; i++)
        if ((size_t)s->ids[i] >= words->shape[0])
            return FAIL(err, ERROR_FORMAT, "%s: the tokenizer gives id %d, but %s has %zu rows",
                        words->path, s->ids[i], words->name, words->shape[0]);
    return true;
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
        if (!check_ids(e, &sequences[s], err))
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
    const int teams = getenv("COOP") ? 1 : apart ? threads : 1;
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
