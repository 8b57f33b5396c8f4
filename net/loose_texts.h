/* Loose labelled texts, gathered in memory and written as shuffled CSV. */
#pragma once

#include "base/arena.h"
#include "net/catalogue.h"
#include "net/sink.h"

typedef struct {
    unsigned char sha256[32];
    str text;
    int label;
    bool for_test;
} loose_text;

/* With only its layout set, it is empty. */
typedef struct {
    const text_layout *layout;
    arena memory;
    ARRAY(loose_text) texts;
    size_t found[MAX_GROUPS];
} loose_texts;

/* Adds the text or texts of one member, in the layout's encoding. */
bool loose_texts_add(loose_texts *all, size_t group, str member, error *err);

/* Checks the number of texts in each group. Rows go in the order of their texts' hashes, so neither
 * the order nor the split depends on how the archives were packed. */
bool loose_texts_write(loose_texts *all, sink *train, sink *test, error *err);

void loose_texts_free(loose_texts *all);
