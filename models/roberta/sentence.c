#include "models/roberta/sentence.h"

#include <math.h>

#include "models/roberta/classifier.h"

static bool embed(void *model, precision p, const str *inputs, size_t count, float *vectors,
                  error *err)
{
    encoder *e = model;
    bool ok = encoder_read_inputs(e, p, inputs, count, READ_MEAN, vectors, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = isfinite(scale_to_unit_length(vectors + i * e->config.width, e->config.width)) ||
             FAIL(err, ERROR_FORMAT, "%s: the model's states are not finite",
                  checkpoint_path(e->checkpoint));
    return ok;
}

bool sentence_victim_open(encoder *e, victim **out, error *err)
{
    classifier c = encoder_without_head(e);
    c.outputs = e->config.width;
    c.classify = embed;
    return victim_open(&c, nullptr, out, err);
}
