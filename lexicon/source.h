/* What a source of synonyms implements. Its struct starts with a `thesaurus`. */
#pragma once

#include "lexicon/reading.h"
#include "lexicon/synonyms.h"

typedef struct {
    str word, lower; /* as it was asked for, and in lower case: of 1 to WORD_MAX_BYTES bytes */
    size_t most;
    synonym_array *found;
} synonym_search;

struct thesaurus {
    thesaurus_kind kind;
    bool (*find)(const thesaurus *t, const synonym_search *search, error *err);
    uint64_t (*fingerprint)(const thesaurus *t);
    void (*release)(thesaurus *t); /* all but the struct itself */
};

/* A zeroed struct of `size` bytes that starts with `head`, for thesaurus_close; or nullptr. */
void *thesaurus_new(size_t size, thesaurus head, error *err);

/* `t` if it opened; otherwise nullptr, and it is closed. */
thesaurus *thesaurus_if(bool opened, thesaurus *t);

/* Adds a synonym, unless it is the word itself, a repeat, or one too many. */
bool search_offer(const synonym_search *search, synonym offered, error *err);

thesaurus *thesaurus_open_table(const char *path, thesaurus_kind kind, error *err);
thesaurus *thesaurus_open_vectors(const char *path, const kernel_set *kernels, error *err);
