#include "api/handles.h"

#include "base/utf8.h"

const str *checked_texts(const buckler_text *texts, size_t count, arena *memory, error *err)
{
    str *checked = arena_alloc(memory, count, sizeof *checked, err);
    for (size_t i = 0; checked && i < count; i++) {
        checked[i] = str_of_text(texts[i]);
        if (!text_check(checked[i], err)) {
            error_locate(err, "text %zu", i + 1);
            return nullptr;
        }
    }
    return checked;
}

bool check_pairs(const buckler_text *texts, buckler_partners partners, size_t count, arena *memory,
                 text_list *out, error *err)
{
    *out = (text_list){checked_texts(texts, count, memory, err), nullptr, count};
    if (!out->texts || !partners.texts)
        return out->texts;
    const str *fixed = checked_texts(partners.texts, count, memory, err);
    partner *all = fixed ? arena_alloc(memory, count, sizeof *all, err) : nullptr;
    for (size_t i = 0; all && i < count; i++)
        all[i] = (partner){fixed[i], partners.come_first};
    out->partners = all;
    return all;
}

const buckler_text *public_texts(const str *texts, size_t count, arena *memory, error *err)
{
    buckler_text *out = arena_alloc(memory, count, sizeof *out, err);
    for (size_t i = 0; out && i < count; i++)
        out[i] = (buckler_text){texts[i].data, texts[i].size};
    return out;
}
