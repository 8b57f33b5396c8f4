#include "detect/fast/restore.h"

#include <ctype.h>
#include <math.h>

#include "base/c_locale.h"
#include "base/numbers.h"
#include "models/roberta/stack.h"
#include "text/edit_distance.h"

enum { GAPS_AT_ONCE = 32, LONGEST_WORD = 40, DRAWN_WORDS = 2048 };

/* In logits: what a cosine of 1 and one typo are worth, and how far below the best a word is still
 * looked at for its meaning. */
static constexpr float worth_of_meaning = 20;
static constexpr float worth_of_spelling = 12;
static constexpr float reach = 10;

/* ---- The stock ---- */

static bool is_capital(int c)
{
    return c >= 'A' && c <= 'Z';
}

/* `room` has word.size bytes. */
static whole_word describe_word(str word, char *room)
{
    whole_word w = {.spelling = word, .folded = {room, word.size}};
    for (size_t i = 0; i < word.size; i++) {
        const unsigned char c = (unsigned char)word.data[i];
        room[i] = (char)(is_capital(c) ? c - 'A' + 'a' : c);
        w.letters |= room[i] >= 'a' && room[i] <= 'z' ? 1U << (room[i] - 'a') : 0;
    }
    return w;
}

static bool is_all_letters(str token)
{
    for (size_t i = 0; i < token.size; i++)
        if ((unsigned char)token.data[i] < 0x80 && !isalpha(token.data[i]))
            return false;
    return token.size > 0 && !memmem(token.data, token.size, "\uFFFD", 3);
}

/* Where tokens mark the start of a word with a space, only those that have it are whole. */
static bool list_words(word_stock *s, error *err)
{
    buffer token = {};
    bool ok = true, spaces_mark = false;
    for (int32_t id = 0; ok && (size_t)id < s->mlm->weights.words.table->shape[0]; id++) {
        token.count = 0;
        ok = tokenizer_decode(s->mlm->tokenizer, id, &token, err);
        const bool spaced = str_starts_with(buffer_str(&token), " ");
        const str word = str_slice(buffer_str(&token), spaced, token.count);
        if (!ok || !is_all_letters(word) || (spaces_mark && !spaced))
            continue;
        if (spaced && !spaces_mark)
            s->words.count = 0;
        spaces_mark |= spaced;
        char *room = arena_alloc(&s->memory, 2, word.size, err);
        if ((ok = room && array_reserve(&s->words, 1, err))) {
            s->words.items[s->words.count] = describe_word(
                (str){memcpy(room, word.data, word.size), word.size}, room + word.size);
            s->words.items[s->words.count++].id = id;
        }
    }
    array_free(&token);
    return ok;
}

static const float *embedding_of(const word_stock *s, int32_t id, float *room)
{
    return stored_rows(s->mlm->weights.words.table, (size_t)id, 1, room);
}

bool word_stock_open(word_stock *s, encoder *mlm, error *err)
{
    enum { SAMPLE = 256 };
    s->mlm = mlm;
    const size_t width = mlm->config.embedding_width;
    if (!list_words(s, err) ||
        !(s->typical = arena_zalloc(&s->memory, 2 * width, sizeof(float), err)))
        return false;
    const size_t count = min_size(SAMPLE, s->words.count);
    for (size_t i = 0; i < count; i++) {
        const int32_t id = s->words.items[i * s->words.count / count].id;
        add_scaled(s->typical, 1 / (float)count, embedding_of(s, id, s->typical + width), width);
    }
    return true;
}

void word_stock_close(word_stock *s)
{
    array_free(&s->words);
    arena_free(&s->memory);
}

/* ---- Nearness ---- */

/* Two rows: the mean of their embeddings less the typical one, at unit length; and room for
 * cosine_with. */
static tensor meaning_of(pass *p, const word_stock *s, const int32_t *ids, size_t count)
{
    const tensor rows = tensor_zeros(p, 2, s->mlm->config.embedding_width);
    if (p->failed)
        return rows;
    float *mean = rows.data;
    for (size_t i = 0; i < count; i++)
        add_scaled(mean, 1 / (float)count, embedding_of(s, ids[i], tensor_row(rows, 1)),
                   rows.columns);
    add_scaled(mean, -1, s->typical, rows.columns);
    float squares = 1e-20F;
    for (size_t i = 0; i < rows.columns; i++)
        squares += mean[i] * mean[i];
    for (size_t i = 0; i < rows.columns; i++)
        mean[i] /= sqrtf(squares);
    return rows;
}

static float cosine_with(const word_stock *s, tensor meaning, int32_t id)
{
    const float *row = embedding_of(s, id, tensor_row(meaning, 1));
    float dot = 0, squares = 1e-20F;
#pragma omp simd reduction(+ : dot, squares) simdlen(16)
    for (size_t i = 0; i < meaning.columns; i++) {
        const float x = row[i] - s->typical[i];
        dot += x * meaning.data[i];
        squares += x * x;
    }
    return dot / sqrtf(squares);
}

/* 1 for one typo, a half for two, else 0. Two letters that changed places are one typo. */
static float likeness_in_spelling(pass *p, const whole_word *a, const whole_word *b)
{
    const size_t longer = max_size(a->folded.size, b->folded.size);
    if (longer - min_size(a->folded.size, b->folded.size) > 3 ||
        __builtin_popcount(a->letters ^ b->letters) > 3)
        return 0;
    bool two = false, one = a->letters == b->letters && a->folded.size == b->folded.size;
    p->failed = p->failed ||
                !within_edit_distance(a->folded, b->folded, 2, &p->scratch, &two, &p->cause) ||
                (two && !one &&
                 !within_edit_distance(a->folded, b->folded, 1, &p->scratch, &one, &p->cause));
    return !two ? 0 : one ? 1 : 0.5F;
}

/* ---- Guessing ---- */

/* A word of several tokens may be misspelt, and their mean says less about its meaning. */
static str best_guess(pass *p, const word_stock *s, const float *logits, const script *of,
                      const suspect *word)
{
    const script_word *w = &of->words.items[word->word];
    const bool whole = w->end - w->first == 1;
    const tensor meaning =
        meaning_of(p, s, of->ids.items + w->first, min_size(w->end - w->first, LONGEST_WORD));
    char room[LONGEST_WORD];
    const whole_word seen = describe_word(
        str_slice(word->spelling, 0, min_size(word->spelling.size, LONGEST_WORD)), room);
    const float by_meaning = worth_of_meaning * (whole ? 1 : 0.5F);
    const float by_spelling = whole ? 0 : worth_of_spelling * fminf(1, (float)seen.folded.size / 6);
    const whole_word *first = s->words.items, *end = first + s->words.count;
    float highest = -INFINITY, best = -INFINITY;
    for (const whole_word *c = first; c < end; c++)
        highest = logits[c->id] > highest ? logits[c->id] : highest;

    str guess = word->spelling;
    for (const whole_word *c = first; !p->failed && c < end; c++) {
        float merit = logits[c->id] + (whole ? 0 : by_spelling * likeness_in_spelling(p, c, &seen));
        if (merit < highest - reach || merit + by_meaning < best ||
            str_equal(c->folded, seen.folded))
            continue;
        merit += by_meaning * cosine_with(s, meaning, c->id);
        if (merit > best) {
            best = merit;
            guess = c->spelling;
        }
    }
    return guess;
}

/* The final states at the masks, in order. */
typedef struct {
    int32_t mask_id;
    tensor states;
    size_t found;
} gaps;

static bool keep_gaps(void *context, window w, error *)
{
    gaps *g = context;
    for (size_t i = 0; i < w.states.rows && g->found < g->states.rows; i++)
        if (w.script->ids.items[w.first + i] == g->mask_id)
            memcpy(tensor_row(g->states, g->found++), tensor_row(w.states, i),
                   w.states.columns * sizeof(float));
    return true;
}

static bool append_ids(id_array *to, const id_array *from, size_t first, size_t end, error *err)
{
    for (size_t i = first; i < end; i++)
        if (!array_push(to, from->items[i], err))
            return false;
    return true;
}

static bool mask_suspects(const script *scripts, const suspect *suspects, size_t count,
                          int32_t mask_id, script *masked, error *err)
{
    bool ok = true;
    for (size_t i = 0, done = 0; ok && i < count; i++) {
        const script *from = &scripts[suspects[i].script];
        const script_word *w = &from->words.items[suspects[i].word];
        id_array *to = &masked[suspects[i].script].ids;
        const bool last = i + 1 == count || suspects[i + 1].script != suspects[i].script;
        ok = append_ids(to, &from->ids, done, w->first, err) && array_push(to, mask_id, err) &&
             (!last || append_ids(to, &from->ids, w->end, from->ids.count, err));
        done = last ? 0 : w->end;
    }
    return ok;
}

static bool guess_some(const word_stock *s, precision asked, const script *scripts, tensor states,
                       suspect *suspects, error *err)
{
    pass p = pass_begin(&s->mlm->runtime, asked, s->mlm->runtime.threads);
    const tensor logits = head_forward(&p, s->mlm, states, &(head_trace){});
    const size_t rows = p.failed ? 0 : logits.rows;
#pragma omp parallel for schedule(dynamic) num_threads(p.threads)
    for (size_t i = 0; i < rows; i++) {
        pass own = pass_fork(&p);
        suspects[i].guess =
            best_guess(&own, s, tensor_row(logits, i), &scripts[suspects[i].script], &suspects[i]);
        pass_join(&p, &own);
    }
    return pass_end(&p, err);
}

bool restore_words(const word_stock *s, precision p, const script *scripts, size_t script_count,
                   suspect *suspects, size_t count, error *err)
{
    arena memory = {};
    const size_t width = s->mlm->config.width;
    script *masked = arena_zalloc(&memory, script_count, sizeof *masked, err);
    gaps g = {tokenizer_describe(s->mlm->tokenizer)->mask_id,
              .states = {arena_zalloc(&memory, count, width * sizeof(float), err), count, width}};
    bool ok = masked && g.states.data &&
              (g.mask_id >= 0 || FAIL(err, ERROR_UNSUPPORTED, "the tokenizer has no mask token")) &&
              mask_suspects(scripts, suspects, count, g.mask_id, masked, err) &&
              read_windows(s->mlm, p, READ_EVERY, masked, script_count, keep_gaps, &g, err);
    for (size_t first = 0; ok && first < count; first += GAPS_AT_ONCE)
        ok = guess_some(s, p, scripts,
                        tensor_rows(g.states, first, min_size(GAPS_AT_ONCE, count - first)),
                        suspects + first, err);
    scripts_free(masked, script_count);
    arena_free(&memory);
    return ok;
}

/* The nearest of a sample is about the fifteenth nearest of all. Forms of the same word are out. */
str draw_similar_word(pass *p, const word_stock *s, int32_t id, str spelling, rng *random)
{
    const tensor meaning = meaning_of(p, s, &id, 1);
    str nearest = str_of("");
    float best = -INFINITY;
    for (size_t i = 0; !p->failed && i < min_size(DRAWN_WORDS, s->words.count); i++) {
        const whole_word *c = &s->words.items[rng_below(random, s->words.count)];
        const size_t stem = min_size(4, min_size(c->spelling.size, spelling.size));
        if (is_capital(*c->spelling.data) != is_capital(*spelling.data) ||
            compare_caseless_start(c->spelling.data, spelling.data, stem) == 0)
            continue;
        const float cosine = cosine_with(s, meaning, c->id);
        if (cosine > best) {
            best = cosine;
            nearest = c->spelling;
        }
    }
    return nearest;
}
