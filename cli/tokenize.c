#include "cli/answer.h"

static const flag flag_model = {
    .name = "model",
    .argument = "MODEL",
    .help = "the model whose tokenizer to use",
    .fallback = BUCKLER_DEFAULT_VICTIM,
};

static bool open_tokenizer(job *j, error *err)
{
    return open_model(&j->models, MODEL_TOKENIZER, option_text(j->options, &flag_model), nullptr,
                      err);
}

static void put_json(page *p, const buckler_tokens *tokens, bool is_pair)
{
    put_open(p, "ids", '[');
    for (size_t i = 0; i < tokens->count; i++)
        put_integer(p, nullptr, (uint64_t)tokens->ids[i]);
    put_close(p, ']');
    if (is_pair) {
        put_open(p, "token_type_ids", '[');
        for (size_t i = 0; i < tokens->count; i++)
            put_integer(p, nullptr, i + tokens->typed >= tokens->count);
        put_close(p, ']');
    }
    put_bool(p, "truncated", tokens->truncated);
}

static void put_readable(page *p, const buckler_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        put(p, i > 0 ? " %d" : "%d", tokens->ids[i]);
    if (tokens->truncated)
        put_cell(p, STYLE_FAINT, "  (truncated)", 0);
}

static bool answer(job *j, batch b, error *err)
{
    const buckler_options runtime = runtime_options(j->options);
    buckler_tokens *tokens = arena_alloc(&j->scratch, b.count, sizeof *tokens, err);
    buckler_error cause;
    if (!tokens || !succeeded(buckler_tokenize_pairs(j->models.tokenizer, b.texts, b.partners,
                                                     b.count, &runtime, tokens, &cause),
                              &cause, err))
        return false;
    for (size_t i = 0; i < b.count; i++) {
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_json(p, &tokens[i], b.partners.texts);
        else
            put_readable(p, &tokens[i]);
        row_end(&j->output, &j->models);
    }
    buckler_tokens_release(tokens, b.count);
    return true;
}

static bool run(const options *o, error *err)
{
    static const answerer how = {"tokenizing", 4096, open_tokenizer, .answer = answer};
    return answer_texts(o, &how, nullptr, err);
}

const command tokenize_command = {
    .name = "tokenize",
    .summary = "turn texts into token ids",
    .operands = "[TEXT...]",
    .description = "Prints the token ids that a model reads for each text, with the start and end "
                   "tokens, and cut to the model's length.",
    .example = "--model FacebookAI/roberta-base \"The soup was cold.\"",
    .groups =
        GROUPS(OWN_FLAGS(&flag_model), &input_flags, &pair_flags, &output_flags, &runtime_flags),
    .run = run,
};
