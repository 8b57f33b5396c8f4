#include "train/live_classifier.h"

static bool tokenize(const void *model, str text, id_array *ids, bool *truncated, error *err)
{
    const trainable *m = model;
    return m->tokenize(m->model, text, ids, truncated, err);
}

static bool locate(const void *model, str text, located_tokens *tokens, error *err)
{
    const trainable *m = model;
    return m->locate(m->model, text, tokens, err);
}

static bool classify(void *model, precision asked, const str *inputs, size_t count, float *logits,
                     error *err)
{
    const trainable *m = model;
    pass p = pass_begin(m->runtime, asked, m->runtime->threads);
    example *examples = pass_alloc(&p, count, sizeof *examples);
    for (size_t i = 0; examples && i < count; i++)
        examples[i] = example_of(inputs[i]);

    const arena_mark mark = arena_here(&p.scratch);
    for (example_list rest = {examples, count}; !p.failed && rest.count > 0;) {
        const example_list part = take_examples(m, &rest, m->pass_ids);
        const outcome o = m->forward(&p, m->model, part.items, part.count, nullptr, nullptr);
        tensor_copy_out(&p, o.logits, logits);
        logits += part.count * m->outputs;
        arena_rewind(&p.scratch, mark);
    }
    return pass_end(&p, err);
}

static void leave_open(void *)
{
}

classifier live_classifier(trainable *model, const char *name, const char *const *class_names)
{
    return (classifier){
        .model = model,
        .name = name,
        .outputs = model->outputs,
        .output_names = class_names,
        .offers = OFFERS_LOGITS,
        .alphabet = model->alphabet,
        .tokenize = tokenize,
        .locate = model->locate ? locate : nullptr,
        .classify = classify,
        .close = leave_open,
    };
}
