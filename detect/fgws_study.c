/* What FGWS learns from the training set: how common each word is, and its commonest synonym. */
#include "base/numbers.h"
#include "detect/fgws.h"
#include "io/file.h"
#include "lexicon/reading.h"
#include "lexicon/synonyms.h"
#include "models/words/vectors.h"
#include "nn/multiply.h"
#include "text/characters.h"

enum {
    UNTUNED_DECILE = 9,
    MOST_VECTORS = 100000, /* of the commonest words. Each is compared with all */
    VECTORS_AT_ONCE = 192,
};

typedef struct {
    str word;
    size_t count;
} tally;

typedef struct {
    arena memory;
    thesaurus *wordnet;
    synonym_array found; /* scratch */

    /* The training words. The commonest has id 0; of equals, the last in the alphabet is first. So
     * the best of some candidates has the lowest id. */
    word_list list;
    ARRAY(tally) tallies;
    int32_t *best; /* for each, the lowest id among itself and its candidates */
    size_t neighbours;

    buffer swaps;
    uint32_t swap_count;
} student;

/* ---- Counting ---- */

/* A word that first occurs after millions of others is as good as unseen. */
static bool tally_text(student *s, vocabulary *seen, str text, error *err)
{
    word_cursor c = {.text = text};
    str word;
    bool ok = true;
    while (ok && (ok = fgws_next_word(&c, &word, err)) && word.size > 0) {
        const int32_t id = s->tallies.items ? map_get(&seen->ids, word) : MAP_ABSENT;
        const size_t next = s->tallies.count;
        if (id != MAP_ABSENT)
            s->tallies.items[id].count++;
        else if (word.size <= WORD_MAX_BYTES && next < VOCABULARY_MAX_TOKENS)
            ok = vocabulary_append(seen, word, err) &&
                 array_push(&s->tallies, ((tally){seen->tokens.items[next], 1}), err);
    }
    normalizer_scratch_free(&c.scratch);
    return ok;
}

static int best_first(const void *left, const void *right)
{
    const tally *a = left, *b = right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return strcmp(b->word.data, a->word.data);
}

static bool rank_words(student *s, labelled_texts training, error *err)
{
    vocabulary seen = {}, *ranked = &s->list.words;
    bool ok = true;
    for (size_t i = 0; ok && i < training.count; i++)
        ok = carry_on(err) && tally_text(s, &seen, training.texts[i], err);
    const size_t count = s->tallies.count;
    ok = ok && (count > 0 || FAIL(err, ERROR_INPUT, "FGWS found no words in the training set")) &&
         (s->best = arena_alloc(&s->memory, count, sizeof *s->best, err));
    if (ok)
        qsort(s->tallies.items, count, sizeof(tally), best_first);
    for (size_t id = 0; ok && id < count; id++)
        if ((ok = vocabulary_append(ranked, s->tallies.items[id].word, err)))
            s->tallies.items[id].word = ranked->tokens.items[id];
    vocabulary_free(&seen);
    return ok;
}

/* A word is rare if its count is below the decile of the training words' counts. No count lies
 * between two neighbours, so the higher serves for what interpolation would give. */
static size_t lowest_rare_decile(const student *s, size_t count)
{
    const size_t last = s->tallies.count - 1;
    size_t decile = 0;
    while (decile < FGWS_TOP_DECILE &&
           count >= s->tallies.items[last - divide_up(decile * last, FGWS_TOP_DECILE)].count)
        decile++;
    return decile;
}

/* ---- Candidates ---- */

/* Lowers *best to the lowest id among the word's first `most` synonyms that are training words. */
static bool consult(student *s, const thesaurus *t, str word, size_t most, int32_t *best,
                    error *err)
{
    if (!carry_on(err) || !thesaurus_find(t, word, SIZE_MAX, &s->found, err))
        return false;
    for (size_t i = 0; i < s->found.count && most > 0; i++) {
        word_room room;
        const int32_t id = map_get(&s->list.words.ids, lower_case(s->found.items[i].word, &room));
        most -= id != MAP_ABSENT;
        if (id != MAP_ABSENT && id < *best)
            *best = id;
    }
    return true;
}

/* It also settles the number of neighbours: as many as a word has synonyms, on average. */
static bool consult_wordnet(student *s, error *err)
{
    size_t synonyms = 0;
    for (size_t id = 0; id < s->tallies.count; id++) {
        s->best[id] = (int32_t)id;
        if (!consult(s, s->wordnet, s->tallies.items[id].word, SIZE_MAX, &s->best[id], err))
            return false;
        synonyms += s->found.count;
    }
    s->neighbours = divide_up(synonyms, max_size(1, s->tallies.count));
    return true;
}

static bool consult_table(student *s, const kernel_set *kernels, error *err)
{
    thesaurus *table = thesaurus_open_counterfitted(kernels, err);
    bool ok = table;
    for (size_t id = 0; ok && id < s->tallies.count; id++)
        ok = consult(s, table, s->tallies.items[id].word, s->neighbours, &s->best[id], err);
    thesaurus_close(table);
    return ok;
}

/* The first row among the `wanted` nearest to row `own`, or `own` itself. Of equally near ones, the
 * earlier is nearer. */
static size_t first_of_nearest(const float *cosines, size_t rows, size_t own, size_t wanted)
{
    size_t nearest[MOST_NEIGHBOURS], count = 0, first = own;
    for (size_t row = 0; wanted > 0 && row < rows; row++) {
        if (row == own || (count == wanted && cosines[row] <= cosines[nearest[count - 1]]))
            continue;
        size_t at = count < wanted ? count++ : count - 1;
        for (; at > 0 && cosines[nearest[at - 1]] < cosines[row]; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = row;
    }
    for (size_t i = 0; i < count; i++)
        first = min_size(first, nearest[i]);
    return first;
}

/* `ids` has the word of each of the unit `vectors`, and ascends. */
static void compare_vectors(pass *p, student *s, tensor vectors, const int32_t *ids)
{
    const size_t rows = vectors.rows, wanted = min_size(s->neighbours, MOST_NEIGHBOURS);
    const tensor cosines = tensor_new(p, VECTORS_AT_ONCE, rows);
    packed_matrix all;
    p->failed = p->failed || !gemm_allocate(&all, p->kernels->gemm[PRECISION_FP32], rows,
                                            vectors.columns, &p->scratch, &p->cause);
    if (!p->failed)
        gemm_pack_all(&all, vectors.data, vectors.columns, false, p->threads);
    for (size_t first = 0; pass_carries_on(p) && first < rows; first += VECTORS_AT_ONCE) {
        const size_t count = min_size(VECTORS_AT_ONCE, rows - first);
        multiply_packed(p, tensor_rows(vectors, first, count), &all,
                        &(epilogue){.y = cosines.data, .stride = rows});
        if (p->failed)
            return;
#pragma omp parallel for num_threads(p->threads)
        for (size_t i = 0; i < count; i++) {
            const int32_t id =
                ids[first_of_nearest(tensor_row(cosines, i), rows, first + i, wanted)];
            if (id < s->best[ids[first + i]])
                s->best[ids[first + i]] = id;
        }
    }
}

static bool consult_vectors(student *s, const runtime *r, const char *path, error *err)
{
    word_vectors v;
    if (!word_vectors_load(&v, path, &s->list, s->tallies.count, &s->memory, err))
        return false;
    pass p = pass_begin(r, PRECISION_FP32, r->threads);
    const size_t most = min_size(v.words, MOST_VECTORS);
    const tensor room = tensor_new(&p, most, v.width);
    int32_t *ids = pass_alloc(&p, most, sizeof *ids);
    size_t rows = 0;
    for (size_t id = 0; !p.failed && id < v.words && rows < most; id++) {
        if (v.by_id[id]) {
            memcpy(tensor_row(room, rows), v.by_id[id], v.width * sizeof(float));
            ids[rows++] = (int32_t)id;
        }
    }
    if (rows > 0)
        compare_vectors(&p, s, tensor_rows(room, 0, rows), ids);
    return pass_end(&p, err) &&
           (rows > 0 || FAIL(err, ERROR_INPUT, "%s: no word of the training set is in it", path));
}

/* Without vectors of the user's, the counter-fitted ones, or else their narrow table. */
static bool consult_neighbours(student *s, const runtime *r, const char *vectors, error *err)
{
    const char *path = vectors ?: lexicon_path(&s->memory, COUNTERFITTED_VECTORS, err);
    return path && (vectors || is_file(path) ? consult_vectors(s, r, path, err)
                                             : consult_table(s, r->kernels, err));
}

/* ---- Notes ---- */

static bool append_byte(buffer *out, size_t byte, error *err)
{
    return buffer_append(out, (str){&(char){(char)byte}, 1}, err);
}

static bool append_word(buffer *out, str word, error *err)
{
    return append_byte(out, word.size, err) && buffer_append(out, word, err);
}

/* Only a commoner word is a substitute. */
static bool note_swap(student *s, tally word, tally substitute, error *err)
{
    if (substitute.count <= word.count)
        return true;
    s->swap_count++;
    return append_byte(&s->swaps, lowest_rare_decile(s, word.count), err) &&
           append_word(&s->swaps, word.word, err) && append_word(&s->swaps, substitute.word, err);
}

static bool is_whole_word(str form)
{
    for (size_t i = 0; i < form.size; i++)
        if (is_punctuation(form.data[i]))
            return false;
    return true;
}

/* Words that the training set lacks are the rarest of all, and WordNet knows many of them. */
static bool note_unseen_words(student *s, error *err)
{
    vocabulary forms = {};
    bool ok = wordnet_list_forms(s->wordnet, &forms, err);
    for (size_t i = 0; ok && i < forms.tokens.count; i++) {
        const str form = forms.tokens.items[i];
        int32_t best = INT32_MAX;
        if (is_whole_word(form) && map_get(&s->list.words.ids, form) == MAP_ABSENT)
            ok = consult(s, s->wordnet, form, SIZE_MAX, &best, err) &&
                 (best == INT32_MAX || note_swap(s, (tally){form, 0}, s->tallies.items[best], err));
    }
    vocabulary_free(&forms);
    return ok;
}

static bool write_notes(student *s, buffer *notes, error *err)
{
    for (size_t id = 0; id < s->tallies.count; id++)
        if (!note_swap(s, s->tallies.items[id], s->tallies.items[s->best[id]], err))
            return false;
    return note_unseen_words(s, err) && append_byte(notes, FGWS_FORMAT, err) &&
           append_byte(notes, UNTUNED_DECILE, err) &&
           buffer_append(notes, (str){(const char *)&s->swap_count, sizeof s->swap_count}, err) &&
           buffer_append(notes, buffer_str(&s->swaps), err);
}

bool fgws_study(const detector *d, const syllabus *given, buffer *notes, error *err)
{
    student s = {.wordnet = thesaurus_open_wordnet(nullptr, err)};
    const bool ok = s.wordnet && rank_words(&s, given->training, err) && consult_wordnet(&s, err) &&
                    consult_neighbours(&s, d->runtime, given->vectors, err) &&
                    write_notes(&s, notes, err);
    thesaurus_close(s.wordnet);
    word_list_free(&s.list);
    array_free(&s.found);
    array_free(&s.tallies);
    array_free(&s.swaps);
    arena_free(&s.memory);
    return ok;
}
