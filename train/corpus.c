#include "train/corpus.h"

#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"

void shuffle_examples(example_list list, rng *random, example *shuffled, size_t *order)
{
    rng_permutation(random, order, list.count);
    for (size_t i = 0; i < list.count; i++)
        shuffled[i] = list.items[order[i]];
}

/* Encodes and shuffles. */
static bool encode(corpus *c, const trainable *model, labelled_texts texts, rng *random,
                   arena *memory, example_list *out, size_t **order, error *err)
{
    example_array encoded = {};
    example *kept = model->encode(model, texts, memory, &encoded, err)
                        ? arena_alloc(memory, encoded.count, sizeof *kept, err)
                        : nullptr;
    for (size_t i = 0; kept && i < encoded.count; i++) {
        const example *x = &encoded.items[i];
        c->hash =
            XXH3_64bits_withSeed(x->ids, x->count * sizeof *x->ids, c->hash + (uint64_t)x->label);
    }
    *out = (example_list){kept, encoded.count};
    *order = kept ? arena_alloc(memory, encoded.count, sizeof **order, err) : nullptr;
    if (*order)
        shuffle_examples((example_list){encoded.items, encoded.count}, random, kept, *order);
    array_free(&encoded);
    return *order;
}

/* A classifier has one example for each text. */
static bool keep_texts(corpus *c, labelled_texts given, const size_t *order, arena *memory,
                       error *err)
{
    str *texts = arena_alloc(memory, given.count, sizeof *texts, err);
    if (!texts)
        return false;
    for (size_t i = 0; i < given.count; i++)
        texts[i] = given.texts[order[i]];
    c->validation_texts = texts;
    c->training_texts = texts + c->validation.count;
    return true;
}

double label_entropy(example_list list, size_t classes, double *room)
{
    memset(room, 0, classes * sizeof *room);
    for (size_t i = 0; i < list.count; i++)
        room[list.items[i].label]++;
    double entropy = 0;
    for (size_t j = 0; j < classes; j++)
        if (room[j] > 0)
            entropy -= room[j] / (double)list.count * log(room[j] / (double)list.count);
    return entropy;
}

static bool check_classes(example_list training, size_t held_out, error *err)
{
    for (size_t i = 1; i < training.count; i++)
        if (training.items[i].label != training.items[0].label)
            return true;
    return FAIL(err, ERROR_INPUT, "the training rows hold a single class%s, expected two or more",
                held_out > 0 ? " once the validation rows are held out" : "");
}

bool corpus_build(corpus *c, const trainable *model, labelled_texts training, labelled_texts test,
                  double validation_share, rng *random, arena *memory, error *err)
{
    *c = (corpus){};
    example_list all;
    size_t *order, *test_order;
    if (!encode(c, model, training, random, memory, &all, &order, err) ||
        !encode(c, model, test, random, memory, &c->test, &test_order, err))
        return false;
    const size_t held_out = (size_t)(validation_share * (double)all.count);
    c->validation = (example_list){all.items, held_out};
    c->training = (example_list){all.items + held_out, all.count - held_out};
    if (c->training.count == 0)
        return FAIL(err, ERROR_INPUT, "there is nothing to train on");
    return !training.labels || (check_classes(c->training, held_out, err) &&
                                keep_texts(c, training, order, memory, err));
}
