#include "models/roberta/sentence.h"

#include <math.h>

#include "base/numbers.h"

enum { GROUP_TEXTS = 512 }; /* tokenized at once */

static bool normalize(const encoder *e, float *vector, error *err)
{
    double squares = 0;
    for (size_t i = 0; i < e->config.width; i++)
        squares += (double)vector[i] * vector[i];
    for (size_t i = 0; squares > 0 && i < e->config.width; i++)
        vector[i] = (float)(vector[i] / sqrt(squares));
    return isfinite(squares) || FAIL(err, ERROR_FORMAT, "%s: the model's states are not finite",
                                     checkpoint_path(e->checkpoint));
}

static bool embed_group(encoder *e, precision p, const str *texts, size_t count, float *vectors,
                        error *err)
{
    sequence sequences[GROUP_TEXTS];
    id_array ids = {0};
    bool ok = true, truncated;
    for (size_t i = 0; ok && i < count; i++) {
        const size_t before = ids.count;
        ok = tokenizer_encode(e->tokenizer, texts[i], e->max_tokens, &ids, &truncated, err);
        sequences[i] = (sequence){.count = ids.count - before};
    }
    for (size_t i = 0, at = 0; ok && i < count; at += sequences[i++].count)
        sequences[i].ids = ids.items + at;

    ok = ok && encoder_forward(e, p, sequences, count, READ_MEAN, vectors, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = normalize(e, vectors + i * e->config.width, err);
    array_free(&ids);
    return ok;
}

bool sentence_vectors(encoder *e, precision p, const str *texts, size_t count, float *vectors,
                      error *err)
{
    for (size_t first = 0; first < count; first += GROUP_TEXTS)
        if (!embed_group(e, p, texts + first, min_size(GROUP_TEXTS, count - first),
                         vectors + first * e->config.width, err))
            return false;
    return true;
}
