#include "cli/answer.h"

static const flag flag_model = {
    .name = "model",
    .argument = "MODEL",
    .help = "the encoder",
    .fallback = BUCKLER_DEFAULT_EMBEDDER,
};

static bool open_embedder(job *j, error *err)
{
    const buckler_options runtime = runtime_options(j->options);
    return open_model(&j->models, MODEL_EMBEDDER, option_text(j->options, &flag_model), &runtime,
                      err);
}

static bool answer(job *j, batch b, error *err)
{
    const size_t width = buckler_embedder_width(j->models.embedder);
    float *vectors = arena_alloc(&j->scratch, b.count * width, sizeof *vectors, err);
    buckler_error cause;
    if (!vectors || !succeeded(buckler_embed(j->models.embedder, b.texts, b.count, vectors, &cause),
                               &cause, err))
        return false;
    for (const float *vector = vectors; vector < vectors + b.count * width; vector += width) {
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_floats(p, "vector", vector, width);
        else
            for (size_t i = 0; i < width; i++)
                put(p, i > 0 ? " %.6f" : "%.6f", vector[i]);
        row_end(&j->output, &j->models);
    }
    return true;
}

static bool run(const options *o, error *err)
{
    static const answerer how = {"embedding", 1024, open_embedder, .answer = answer};
    return answer_texts(o, &how, nullptr, err);
}

const command embed_command = {
    .name = "embed",
    .summary = "turn texts into sentence vectors",
    .operands = "[TEXT...]",
    .description = "Prints a vector for each text: the mean of the encoder's final states, at unit "
                   "length, so that the dot product of two is their cosine similarity.",
    .example = "--json \"a charming journey\" \"a delightful trip\"",
    .groups = GROUPS(OWN_FLAGS(&flag_model), &input_flags, &output_flags, &runtime_flags),
    .run = run,
};
