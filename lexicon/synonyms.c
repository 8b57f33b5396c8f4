#include "io/file.h"
#include "lexicon/source.h"

void *thesaurus_new(size_t size, thesaurus head, error *err)
{
    thesaurus *t = calloc(1, size);
    if (t)
        *t = head;
    else
        (void)FAIL_MEMORY(err);
    return t;
}

thesaurus *thesaurus_if(bool opened, thesaurus *t)
{
    if (!opened)
        thesaurus_close(t);
    return opened ? t : nullptr;
}

static thesaurus *open_best_at_hand(arena *memory, const kernel_set *kernels, error *err)
{
    const char *vectors = lexicon_path(memory, COUNTERFITTED_VECTORS, err);
    const char *table = lexicon_path(memory, "counterfitted-neighbours-top8.tsv.gz", err);
    if (!vectors || !table)
        return nullptr;
    if (is_file(vectors))
        return thesaurus_open_vectors(vectors, kernels, err);
    if (is_file(table))
        return thesaurus_open_table(table, THESAURUS_TOP8, err);
    error_set(err, ERROR_IO,
              "%s: the counter-fitted vectors are missing; run `buckler download counterfitted`",
              vectors);
    return nullptr;
}

thesaurus *thesaurus_open_counterfitted(const kernel_set *kernels, error *err)
{
    arena memory = {};
    thesaurus *t = open_best_at_hand(&memory, kernels, err);
    arena_free(&memory);
    return t;
}

thesaurus *thesaurus_open_file(const char *path, error *err)
{
    return thesaurus_open_table(path, THESAURUS_FILE, err);
}

void thesaurus_close(thesaurus *t)
{
    if (t)
        t->release(t);
    free(t);
}

thesaurus_kind thesaurus_kind_of(const thesaurus *t)
{
    return t->kind;
}

uint64_t thesaurus_fingerprint(const thesaurus *t)
{
    return t->fingerprint(t);
}

bool search_offer(const synonym_search *search, synonym offered, error *err)
{
    synonym_array *found = search->found;
    if (found->count == search->most || str_equal(offered.word, search->word))
        return true;
    for (size_t i = 0; i < found->count; i++)
        if (str_equal(found->items[i].word, offered.word))
            return true;
    return array_push(found, offered, err);
}

bool thesaurus_find(const thesaurus *t, str word, size_t most, synonym_array *found, error *err)
{
    word_room room;
    const synonym_search search = {word, lower_case(word, &room), most, found};
    found->count = 0;
    return word.size == 0 || search.lower.size > WORD_MAX_BYTES || t->find(t, &search, err);
}
