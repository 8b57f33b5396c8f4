#include "detect/insides.h"

#include "base/numbers.h"

enum { TEXTS_AT_ONCE = 1024 };

static bool run_slice(const trainable *m, text_list texts, size_t first, pass_work *work,
                      void *context, error *err)
{
    static const int no_labels[TEXTS_AT_ONCE];
    const labelled_texts slice = {texts.texts + first, no_labels,
                                  min_size(TEXTS_AT_ONCE, texts.count - first)};
    arena memory = {};
    example_array examples = {};
    bool ok = m->encode(m, slice, &memory, &examples, err);
    for (example_list rest = {examples.items, examples.count}; ok && rest.count > 0;) {
        const example_list some = take_examples(m, &rest, m->pass_ids);
        pass p = pass_begin(m->runtime, PRECISION_FP32, m->runtime->threads);
        work(&p, context, some, first + (size_t)(some.items - examples.items));
        ok = pass_end(&p, err);
    }
    array_free(&examples);
    arena_free(&memory);
    return ok;
}

bool in_passes(const trainable *m, text_list texts, pass_work *work, void *context, error *err)
{
    for (size_t first = 0; first < texts.count; first += TEXTS_AT_ONCE)
        if (!run_slice(m, texts, first, work, context, err))
            return false;
    return true;
}

bool join_evidence(inquiry *q, const void *items, size_t size, tensor logits, str *evidence,
                   error *err)
{
    const size_t row_size = logits.columns * sizeof(float);
    for (size_t i = 0; i < logits.rows; i++) {
        char *joined = arena_alloc(&q->memory, 1, size + row_size, err);
        if (!joined)
            return false;
        memcpy(joined, (const char *)items + i * size, size);
        memcpy(joined + size, tensor_row(logits, i), row_size);
        evidence[i] = (str){joined, size + row_size};
    }
    return true;
}

const str *gather_insides(inquiry *q, uint64_t asked, witness *w, const void *context, size_t size,
                          text_list texts, finding *findings, error *err)
{
    const trainable *m = q->d->opened;
    str *evidence = arena_alloc(&q->memory, texts.count, sizeof *evidence, err);
    bool ok = evidence && gather(q, asked, w, context, texts, evidence, err);
    id_array ids = {};
    for (size_t i = 0; ok && i < texts.count; i++, ids.count = 0) {
        bool truncated = false;
        ok = check_evidence(evidence[i], size + m->outputs * sizeof(float), err) &&
             m->tokenize(m->model, texts.texts[i], &ids, &truncated, err);
        if (ok)
            findings[i] = plain_finding(q->d->victim, texts.texts[i],
                                        (const float *)(evidence[i].data + size), truncated);
    }
    array_free(&ids);
    return ok ? evidence : nullptr;
}
