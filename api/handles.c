#include "api/handles.h"

#include "base/utf8.h"
#include "io/hub_cache.h"

bool encoder_open_named(const char *name, const buckler_options *options, head_kind head,
                        encoder **out, error *err)
{
    const buckler_options chosen = options ? *options : (buckler_options){0};
    buffer folder = {0};
    /* A wrong instruction set is reported before a model is downloaded for it. */
    const bool ok =
        kernels_find(chosen.isa, err) && hub_locate(name, true, &folder, err) &&
        encoder_open(folder.items,
                     &(encoder_choices){.head = head, .isa = chosen.isa, .threads = chosen.threads},
                     out, err);
    array_free(&folder);
    return ok;
}

named_encoder *named_encoder_open(const char *name, const buckler_options *options, head_kind head,
                                  error *err)
{
    named_encoder *model = calloc(1, sizeof *model);
    if (!(model && (model->name = strdup(name))
              ? encoder_open_named(name, options, head, &model->encoder, err)
              : FAIL_MEMORY(err))) {
        named_encoder_close(model);
        return NULL;
    }
    model->asked = options ? options->precision : BUCKLER_PRECISION_DEFAULT;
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
