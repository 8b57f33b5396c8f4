#include "detect/insides.h"

#include <math.h>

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

bool require_finite(pass *p, tensor x, const char *what)
{
    for (size_t i = 0; !p->failed && i < x.rows * x.columns; i++)
        p->failed = !(isfinite(x.data[i]) ||
                      FAIL(&p->cause, ERROR_FORMAT, "the victim's %s are not finite", what));
    return !p->failed;
}
