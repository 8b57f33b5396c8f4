#include "text/unigram.h"

#include <math.h>

#include "base/utf8.h"
#include "text/pretokenizer.h"

enum { UNKNOWN_PENALTY = 10 };

bool unigram_add_piece(unigram *model, vocabulary *v, str piece, double score, error *err)
{
    if (!isfinite(score))
        return FAIL(err, ERROR_FORMAT, "the score of piece %zu is not a finite number",
                    model->scores.count);
    return vocabulary_append(v, piece, err) && array_push(&model->scores, score, err);
}

bool unigram_finish(unigram *model, const vocabulary *v, error *err)
{
    double lowest = INFINITY;
    for (size_t id = 0; id < model->scores.count; id++)
        lowest = fmin(lowest, model->scores.items[id]);
    model->unknown_score = lowest - UNKNOWN_PENALTY;
    return trie_build(&model->pieces, v->tokens.items, v->tokens.count, err);
}

void unigram_free(unigram *model)
{
    array_free(&model->scores);
    trie_free(&model->pieces);
}

/* The best segmentation of the word up to some byte. */
typedef struct {
    double score;
    uint32_t last_size; /* of its last piece; 0 until there is one */
    int32_t last_id;
} path;

/* Of equal paths the first stays, which is the one with the longest last piece. */
static void extend(path *from, size_t size, int32_t id, double score)
{
    path *to = from + size;
    if (to->last_size == 0 || from->score + score > to->score)
        *to = (path){from->score + score, (uint32_t)size, id};
}

/* Viterbi. best[i] is for the first i bytes, and starts zeroed. */
static void search(const unigram *model, int32_t unknown_id, const bool *barred, str word,
                   path *best)
{
    for (size_t start = 0, second = 0; start < word.size; start = second) {
        utf8_next(word, &second);
        bool known = false;
        uint32_t node = TRIE_ROOT;
        for (size_t end = start;
             end < word.size && trie_step(&model->pieces, &node, word.data[end++]);) {
            const int32_t id = model->pieces.nodes.items[node].key;
            if (id == TRIE_NO_KEY || (barred && barred[id]))
                continue;
            extend(best + start, end - start, id, model->scores.items[id]);
            known |= end == second;
        }
        if (!known)
            extend(best + start, second - start, unknown_id, model->unknown_score);
    }
}

bool unigram_encode(const unigram *model, int32_t unknown_id, const bool *barred, str word,
                    arena *scratch, id_array *ids, error *err)
{
    path *best = arena_zalloc(scratch, word.size + 1, sizeof *best, err);
    if (!best || !array_reserve(ids, word.size, err))
        return false;
    search(model, unknown_id, barred, word, best);

    /* The path is read backwards, into the far end of the room for it. */
    int32_t *const room = ids->items + ids->count, *const end = room + word.size, *first = end;
    for (size_t at = word.size; at > 0; at -= best[at].last_size)
        if (best[at].last_id != unknown_id || first == end || *first != unknown_id)
            *--first = best[at].last_id;
    memmove(room, first, (size_t)(end - first) * sizeof *first);
    ids->count += (size_t)(end - first);
    return true;
}

bool unigram_decode(str piece, bool drop_spaces, buffer *text, error *err)
{
    for (size_t start = 0, end = 0; start < piece.size; start = end) {
        utf8_next(piece, &end);
        str character = str_slice(piece, start, end);
        if (str_is(character, METASPACE))
            character = str_of(drop_spaces ? "" : " ");
        if (!buffer_append(text, character, err))
            return false;
    }
    return true;
}
