#include "api/handles.h"

#include "base/utf8.h"

named_encoder *named_encoder_open(const char *name, const buckler_options *options, head_kind head,
                                  error *err)
{
    const buckler_options chosen = options_or_defaults(options);
    const encoder_choices choices = {.head = head, .isa = chosen.isa, .threads = chosen.threads};
    named_encoder *model = calloc(1, sizeof *model);
    if (!((model && (model->name = strdup(name))) || FAIL_MEMORY(err)) ||
        !encoder_open(name, &choices, &model->encoder, err)) {
        named_encoder_close(model);
        return NULL;
    }
    model->asked = chosen.precision;
    return model;
}

void named_encoder_close(named_encoder *model)
{
    if (!model)
        return;
    encoder_close(model->encoder);
    free(model->name);
    free(model);
}

const str *checked_texts(const buckler_text *texts, size_t count, arena *memory, error *err)
{
    str *checked = arena_alloc(memory, count, sizeof *checked, err);
    for (size_t i = 0; checked && i < count; i++) {
        checked[i] = str_of_text(texts[i]);
        if (!text_check(checked[i], err)) {
            error_locate(err, "text %zu", i + 1);
            return NULL;
        }
    }
    return checked;
}

bool check_pairs(const buckler_text *texts, buckler_partners partners, size_t count, arena *memory,
                 text_list *out, error *err)
{
    *out = (text_list){checked_texts(texts, count, memory, err), NULL, count};
    if (!out->texts || !partners.texts)
        return out->texts;
    const str *fixed = checked_texts(partners.texts, count, memory, err);
    partner *all = fixed ? arena_alloc(memory, count, sizeof *all, err) : NULL;
    for (size_t i = 0; all && i < count; i++)
        all[i] = (partner){fixed[i], partners.come_first};
    out->partners = all;
    return all;
}
