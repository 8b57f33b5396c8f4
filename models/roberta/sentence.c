#include "models/roberta/sentence.h"

#include <math.h>

#include "models/roberta/classifier.h"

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

static bool embed(void *model, precision p, const str *inputs, size_t count, float *vectors,
                  error *err)
{
    encoder *e = model;
    bool ok = encoder_read_inputs(e, p, inputs, count, READ_MEAN, vectors, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = normalize(e, vectors + i * e->config.width, err);
    return ok;
}

bool sentence_victim_open(encoder *e, victim **out, error *err)
{
    classifier c = encoder_without_head(e);
    c.outputs = e->config.width;
    c.classify = embed;
    return victim_open(&c, NULL, out, err);
}
