#include "models/roberta/classifier.h"

#include "models/class_names.h"
#include "models/roberta/stack.h"

static bool tokenize(const void *model, str text, id_array *ids, bool *truncated, error *err)
{
    const encoder *e = model;
    return tokenizer_encode(e->tokenizer, text, e->max_tokens, ids, truncated, err);
}

static bool classify(void *model, precision asked, const str *inputs, size_t count, float *logits,
                     error *err)
{
    encoder *e = model;
    pass p = pass_begin(&e->runtime, asked, e->runtime.threads);
    sequence *sequences = pass_alloc(&p, count, sizeof *sequences);
    const tensor states = tensor_new(&p, count, e->config.width);
    if (!p.failed) {
        for (size_t i = 0; i < count; i++)
            sequences[i] =
                (sequence){(const int32_t *)inputs[i].data, inputs[i].size / sizeof(int32_t), 0};
        p.failed = !encoder_forward(e, asked, sequences, count, READ_TOKENS, states.data, &p.cause);
    }
    const tensor y = head_forward(&p, e, states, &(head_trace){0});
    if (!p.failed)
        memcpy(logits, y.data, y.rows * y.columns * sizeof *logits);
    return pass_end(&p, err);
}

static bool fingerprint(void *model, uint64_t *hash, error *err)
{
    return encoder_fingerprint(model, hash, err);
}

static void close_model(void *model)
{
    encoder_close(model);
}

bool encoder_as_classifier(encoder *e, classifier *out, error *err)
{
    const size_t outputs = e->weights.head_output.weight->shape[0];
    *out = (classifier){
        .model = e,
        .name = checkpoint_path(e->checkpoint),
        .outputs = outputs,
        .output_names = class_names_read(e->config.root, outputs, &e->memory, err),
        .sigmoid = outputs == 1 || e->config.multi_label,
        .offers = OFFERS_LOGITS | OFFERS_INT8,
        .tokenize = tokenize,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_model,
    };
    if (!out->output_names)
        encoder_close(e);
    return out->output_names;
}
