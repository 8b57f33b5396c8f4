#include "api/handles.h"
#include "base/numbers.h"
#include "models/roberta/masked_lm.h"

buckler_status buckler_mlm_open(const char *name, const buckler_options *options, buckler_mlm **out,
                                buckler_error *err)
{
    error cause;
    const encoder_choices choices = choices_for(HEAD_MASKED_LM, options);
    buckler_mlm *mlm = calloc(1, sizeof *mlm);
    const bool ok = ((mlm && (mlm->name = strdup(name))) || FAIL_MEMORY(&cause)) &&
                    encoder_open(name, &choices, &mlm->encoder, &cause);
    if (ok)
        mlm->asked = options_or_defaults(options).precision;
    else
        buckler_mlm_close(mlm);
    *out = ok ? mlm : nullptr;
    return status_of(ok, &cause, err);
}

void buckler_mlm_close(buckler_mlm *mlm)
{
    if (!mlm)
        return;
    encoder_close(mlm->encoder);
    free(mlm->name);
    free(mlm);
}

static bool find_gap(str text, edit *gap, error *err)
{
    enum { MASK_SIZE = sizeof "<mask>" - 1 };
    size_t masks = 0;
    for (size_t at = 0; at + MASK_SIZE <= text.size; at++) {
        const str here = str_slice(text, at, at + MASK_SIZE);
        if (str_is(here, "<mask>") || str_is(here, "[MASK]")) {
            *gap = (edit){text, at, at + MASK_SIZE, .replacement = str_of("")};
            masks++;
        }
    }
    return masks == 1 ||
           FAIL(err, ERROR_INPUT, "found %zu masks, expected one <mask> or [MASK]", masks);
}

static bool describe_fill(const encoder *e, mask_fill found, buckler_fill *fill, error *err)
{
    if (found.id == NO_FILL)
        return FAIL(err, ERROR_INPUT, "the mask lies past the %zu tokens that the model reads",
                    e->max_tokens);
    *fill = (buckler_fill){.id = found.id, .probability = found.probability};
    buffer token = {};
    const bool ok = tokenizer_decode(e->tokenizer, found.id, &token, err);
    size_t size = min_size(token.count, sizeof fill->token - 1);
    while (size < token.count && (token.items[size] & 0xC0) == 0x80) /* cut between characters */
        size--;
    memcpy(fill->token, buffer_str(&token).data, size);
    array_free(&token);
    return ok;
}

static bool fill_masks(const buckler_mlm *model, const str *texts, size_t count, size_t top,
                       buckler_fill *fills, arena *memory, error *err)
{
    edit *gaps = arena_alloc(memory, count, sizeof *gaps, err);
    mask_fill *found = arena_alloc(memory, top, count * sizeof *found, err);
    if (!gaps || !found)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!find_gap(texts[i], &gaps[i], err))
            return FAIL_AT(err, "text %zu", i + 1);
    if (!masked_lm_fill(model->encoder, precision_asked(model->asked), gaps, count, top, found,
                        err))
        return false;
    for (size_t i = 0; i < count * top; i++)
        if (!describe_fill(model->encoder, found[i], &fills[i], err))
            return FAIL_AT(err, "text %zu", i / top + 1);
    return true;
}

buckler_status buckler_fill_masks_watched(buckler_mlm *mlm, const buckler_text *texts, size_t count,
                                          size_t top, const buckler_progress *progress,
                                          buckler_fill *fills, buckler_error *err)
{
    error cause;
    arena memory = {};
    watch w = watch_for_inputs(progress, "filling", count);
    const str *checked =
        watch_begin(&w, &cause) ? checked_texts(texts, count, &memory, &cause) : nullptr;
    const bool ok = checked && fill_masks(mlm, checked, count, top, fills, &memory, &cause);
    arena_free(&memory);
    return status_of(watch_end(&w, ok, &cause), &cause, err);
}

buckler_status buckler_fill_masks(buckler_mlm *mlm, const buckler_text *texts, size_t count,
                                  size_t top, buckler_fill *fills, buckler_error *err)
{
    return buckler_fill_masks_watched(mlm, texts, count, top, nullptr, fills, err);
}
