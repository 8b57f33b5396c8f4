#include "models/words/vectors.h"

#include <xxhash.h>

#include "nn/tensor.h"

/* MAP_ABSENT if there is no room for it, or if no text could be split into that word. */
static bool find_or_admit(word_list *list, str written, size_t most_words, int32_t *id, error *err)
{
    word_cursor c = {.text = written};
    str word = {};
    error ignored;
    bool ok = !token_check(written, &ignored) || word_list_next(list, &c, &word, err);
    const bool whole = ok && c.at == written.size && word.size > 0 && !is_marker(word);
    *id = whole ? map_get(&list->words.ids, word) : MAP_ABSENT;
    if (whole && *id == MAP_ABSENT && list->words.tokens.count < most_words) {
        *id = (int32_t)list->words.tokens.count;
        ok = vocabulary_append(&list->words, word, err);
    }
    normalizer_scratch_free(&c.scratch);
    return ok;
}

static bool take_vector(word_vectors *v, const vector_reader *r, int32_t id, arena *memory,
                        error *err)
{
    float *vector = v->by_id[id] = arena_alloc(memory, v->width, sizeof *vector, err);
    if (!vector || !vectors_parse(r, vector, err))
        return false;
    scale_to_unit_length(vector, v->width);
    v->hash = XXH3_64bits_withSeed(vector, v->width * sizeof *vector, v->hash + (uint64_t)id);
    return true;
}

bool word_vectors_load(word_vectors *v, const char *path, word_list *list, size_t most_words,
                       arena *memory, error *err)
{
    vector_reader r;
    bool ok = vectors_open(&r, path, err);
    *v = (word_vectors){.words = most_words, .width = r.width};
    ok = ok && (v->by_id = arena_zalloc(memory, most_words, sizeof *v->by_id, err));
    for (int32_t id; ok && r.word.size > 0;)
        ok = find_or_admit(list, r.word, most_words, &id, err) &&
             (id == MAP_ABSENT || v->by_id[id] || take_vector(v, &r, id, memory, err)) &&
             vectors_next(&r, err);
    vectors_close(&r);
    return ok;
}

void word_vectors_apply(const word_vectors *v, float *table)
{
    for (size_t id = 0; id < v->words; id++)
        if (v->by_id[id])
            memcpy(table + id * v->width, v->by_id[id], v->width * sizeof *table);
}
