/* A text with one span replaced, without the copy. Attacks and detectors ask about thousands. */
#pragma once

#include "base/array.h"

/* The other text of a sentence pair, which no edit touches. */
typedef struct {
    str text;
    bool comes_first;
} partner;

typedef struct {
    str base;
    size_t start, end; /* bytes of `base` */
    str replacement;
    const partner *partner; /* nullptr for a text that stands alone */
} edit;

static inline edit unedited(str text)
{
    return (edit){.base = text};
}

/* Texts, each with its partner, or all alone. */
typedef struct {
    const str *texts;
    const partner *partners; /* or nullptr */
    size_t count;
} text_list;

static inline edit unedited_at(text_list list, size_t index)
{
    return (edit){.base = list.texts[index],
                  .partner = list.partners ? &list.partners[index] : nullptr};
}

static inline text_list text_list_slice(text_list list, size_t first, size_t end)
{
    return (text_list){list.texts + first, list.partners ? list.partners + first : nullptr,
                       end - first};
}

/* Replaces the contents of `out` with the edited text. */
static inline bool edit_apply(const edit *e, buffer *out, error *err)
{
    out->count = 0;
    return buffer_append(out, str_slice(e->base, 0, e->start), err) &&
           buffer_append(out, e->replacement, err) &&
           buffer_append(out, str_slice(e->base, e->end, e->base.size), err);
}
