#include "models/trainable.h"

example_list take_examples(const trainable *m, example_list *rest, size_t most_ids)
{
    example_list taken = {rest->items, 0};
    for (size_t ids = 0; taken.count < rest->count; taken.count++)
        if ((ids += example_cost(m, &rest->items[taken.count])) > most_ids && taken.count > 0)
            break;
    if (taken.count > 0)
        *rest = (example_list){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

bool add_example(example x, arena *memory, example_array *examples, error *err)
{
    x.ids = (const int32_t *)arena_copy(memory, (str){(const char *)x.ids, x.count * sizeof *x.ids},
                                        err);
    return x.ids && array_push(examples, x, err);
}

bool encode_each(const trainable *m, labelled_texts texts, arena *memory, example_array *examples,
                 error *err)
{
    id_array ids = {};
    bool ok = true, truncated;
    for (size_t i = 0; ok && i < texts.count; i++, ids.count = 0)
        ok = m->tokenize(m->model, texts.texts[i], &ids, &truncated, err) &&
             add_example((example){ids.items, ids.count, texts.labels[i]}, memory, examples, err);
    array_free(&ids);
    return ok;
}

const int *labels_of(pass *p, const example *examples, size_t count)
{
    int *labels = pass_alloc(p, count, sizeof *labels);
    for (size_t i = 0; labels && i < count; i++)
        labels[i] = examples[i].label;
    return labels;
}
