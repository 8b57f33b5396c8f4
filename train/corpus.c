#include "train/corpus.h"

#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"

void shuffle_examples(example_list list, rng *random, example *shuffled)
{
    for (size_t i = 0; i < list.count; i++) {
        const size_t j = rng_below(random, i + 1);
        if (j < i)
            shuffled[i] = shuffled[j];
        shuffled[j] = list.items[i];
    }
}

/* Encodes and shuffles. */
static bool encode(corpus *c, const trainable *model, labelled_texts texts, rng *random,
                   arena *memory, example_list *out, error *err)
{
    example_array encoded = {0};
    example *kept = model->encode(model->model, texts, memory, &encoded, err)
                        ? arena_alloc(memory, encoded.count, sizeof *kept, err)
                        : NULL;
    for (size_t i = 0; kept && i < encoded.count; i++) {
        const example *x = &encoded.items[i];
        c->hash =
            XXH3_64bits_withSeed(x->ids, x->count * sizeof *x->ids, c->hash + (uint64_t)x->label);
    }
    *out = (example_list){kept, encoded.count};
    if (kept)
        shuffle_examples((example_list){encoded.items, encoded.count}, random, kept);
    array_free(&encoded);
    return kept;
}

static bool measure_chance(corpus *c, size_t classes, arena *memory, error *err)
{
    double *shares = arena_zalloc(memory, classes, sizeof *shares, err);
    if (!shares)
        return false;
    for (size_t i = 0; i < c->training.count; i++)
        shares[c->training.items[i].label] += 1 / (double)c->training.count;
    c->chance_loss = 0;
    size_t seen = 0;
    for (size_t j = 0; j < classes; j++) {
        seen += shares[j] > 0;
        c->chance_loss -= shares[j] > 0 ? shares[j] * log(shares[j]) : 0;
    }
    return seen > 1 ||
           FAIL(err, ERROR_INPUT, "the training rows hold a single class, expected two or more");
}

bool corpus_build(corpus *c, const trainable *model, labelled_texts training, labelled_texts test,
                  double validation_share, rng *random, arena *memory, error *err)
{
    *c = (corpus){.chance_loss = log((double)model->outputs)};
    example_list all;
    if (!encode(c, model, training, random, memory, &all, err) ||
        !encode(c, model, test, random, memory, &c->test, err))
        return false;
    const size_t held_out = (size_t)(validation_share * (double)all.count);
    c->validation = (example_list){all.items, held_out};
    c->training = (example_list){all.items + held_out, all.count - held_out};
    if (c->training.count == 0)
        return FAIL(err, ERROR_INPUT, "there is nothing to train on");
    return !training.labels || measure_chance(c, model->outputs, memory, err);
}
