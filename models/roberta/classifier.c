#include "models/roberta/classifier.h"

#include "models/class_names.h"
#include "models/roberta/stack.h"

static bool tokenize(const void *model, str text, id_array *ids, bool *truncated, error *err)
{
    const encoder *e = model;
    return tokenizer_encode(e->tokenizer, text, e->max_tokens, ids, truncated, err);
}

/* Where token types differ, minus the count of type 1 follows the ids. So the pair (a, b) and the
 * text "a [SEP] b" are different inputs. */
static bool tokenize_pair(const void *model, str first, str second, id_array *ids, bool *truncated,
                          error *err)
{
    const encoder *e = model;
    const stored_tensor *types = e->weights.token_types.table;
    size_t typed;
    if (!tokenizer_encode_pair(e->tokenizer, first, second, e->max_tokens, ids, &typed, truncated,
                               err))
        return false;
    if (typed == 0 || !types)
        return true;
    if (types->shape[0] < 2)
        return FAIL(err, ERROR_FORMAT, "the tokenizer gives a pair two token types, but %s has one",
                    types->name);
    return array_push(ids, -(int32_t)typed, err);
}

static sequence sequence_of(str input)
{
    sequence s = {.ids = (const int32_t *)input.data, .count = input.size / sizeof(int32_t)};
    if (s.ids[s.count - 1] < 0)
        s.typed = (size_t)-s.ids[--s.count];
    return s;
}

static bool apply_head(const encoder *e, tensor states, float *logits, error *err)
{
    pass p = pass_begin(&e->runtime, PRECISION_FP32, e->runtime.threads);
    tensor_copy_out(&p, head_forward(&p, e, states, &(head_trace){}), logits);
    return pass_end(&p, err);
}

bool encoder_read_inputs(encoder *e, precision p, const str *inputs, size_t count, readout how,
                         float *states, error *err)
{
    sequence *sequences = calloc(count, sizeof *sequences);
    if (!sequences)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        sequences[i] = sequence_of(inputs[i]);
    const bool ok = encoder_forward(e, p, sequences, count, how, states, err);
    free(sequences);
    return ok;
}

static bool classify(void *model, precision p, const str *inputs, size_t count, float *logits,
                     error *err)
{
    encoder *e = model;
    arena memory = {};
    float *states = arena_alloc(&memory, count, e->config.width * sizeof *states, err);
    const bool ok = states && encoder_read_inputs(e, p, inputs, count, READ_TOKENS, states, err) &&
                    apply_head(e, (tensor){states, count, e->config.width}, logits, err);
    arena_free(&memory);
    return ok;
}

static bool fingerprint(void *model, uint64_t *hash, error *err)
{
    return encoder_fingerprint(model, hash, err);
}

static void close_model(void *model)
{
    encoder_close(model);
}

classifier encoder_without_head(encoder *e)
{
    return (classifier){
        .model = e,
        .name = checkpoint_path(e->checkpoint),
        .offers = OFFERS_LOGITS | OFFERS_PRECISIONS,
        .tokenize = tokenize,
        .tokenize_pair = tokenize_pair,
        .fingerprint = fingerprint,
        .close = close_model,
    };
}

bool encoder_as_classifier(encoder *e, classifier *out, error *err)
{
    *out = encoder_without_head(e);
    out->outputs = e->weights.head_output.weight->shape[0];
    out->output_names = class_names_read(e->config.root, out->outputs, &e->memory, err);
    out->sigmoid = out->outputs == 1 || e->config.multi_label;
    out->classify = classify;
    const tokenizer_info *tokens = tokenizer_describe(e->tokenizer);
    out->mask = tokens->mask_token.size > 0 ? tokens->mask_token.data : nullptr;
    out->unknown = tokens->unknown_token.size > 0 ? tokens->unknown_token.data : nullptr;
    if (!out->output_names)
        encoder_close(e);
    return out->output_names;
}
