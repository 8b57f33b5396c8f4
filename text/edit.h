/* A text with one span replaced, without the copy. Attacks and detectors ask about thousands. */
#pragma once

#include "base/array.h"

typedef struct {
    str base;
    size_t start, end; /* bytes of `base` */
    str replacement;
} edit;

static inline edit unedited(str text)
{
    return (edit){.base = text};
}

/* Replaces the contents of `out` with the edited text. */
static inline bool edit_apply(const edit *e, buffer *out, error *err)
{
    out->count = 0;
    return buffer_append(out, str_slice(e->base, 0, e->start), err) &&
           buffer_append(out, e->replacement, err) &&
           buffer_append(out, str_slice(e->base, e->end, e->base.size), err);
}
