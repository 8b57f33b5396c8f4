/* Calibrating the fast detector on clean texts. Each text is judged by what the other folds taught,
 * so that its score is that of a text never seen. */
#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "detect/fast/fast.h"
#include "detect/fast/ridge.h"
#include "detect/fast/tamper.h"
#include "detect/logits.h"
#include "detect/words.h"

enum {
    FOLDS = 5,
    TEXTS_AT_ONCE = 16,
    TEXTS_PER_BAND = 150,
    MOST_STUDIED = 1000 /* of a training set */
};

static constexpr double locator_penalty = 3000;
static constexpr double imitation_penalty = 2000;

typedef struct {
    size_t index; /* in the syllabus */
    uint64_t hash;
    size_t fold;
    int label;
    float evidence;
    clues clues;
} lesson;

typedef struct {
    inquiry q;
    const syllabus *syllabus;
    const word_stock *stock;
    size_t width, labels;
    arena memory;    /* q's is for one batch */
    lesson *lessons; /* by fold */
    size_t count, steps_done;
    moments edits[FOLDS], answers[FOLDS];
    float *locator, *imitation;
} course;

/* ---- Going through the texts ---- */

static int by_fold(const void *left, const void *right)
{
    const lesson *a = left, *b = right;
    return a->fold != b->fold   ? (int)a->fold - (int)b->fold
           : a->hash != b->hash ? (a->hash > b->hash ? 1 : -1)
                                : (a->index > b->index) - (a->index < b->index);
}

/* Equal texts share a fold. Those without a word are left out. */
static bool choose_lessons(course *c, error *err)
{
    const labelled_texts all = c->syllabus->training;
    const size_t most = c->syllabus->scores ? all.count : min_size(all.count, MOST_STUDIED);
    if (!(c->lessons = arena_alloc(&c->memory, most, sizeof *c->lessons, err)))
        return false;
    rng draws = {c->q.d->seed};
    for (size_t i = 0; i < all.count; i++) {
        const str text = all.texts[i];
        const uint64_t hash = XXH3_64bits(text.data, text.size);
        if (rng_below(&draws, all.count - i) < most - c->count && count_words(text) > 0)
            c->lessons[c->count++] = (lesson){i, hash, .fold = hash % FOLDS};
    }
    qsort(c->lessons, c->count, sizeof *c->lessons, by_fold);
    size_t distinct = 0;
    for (size_t i = 0; i < c->count; i++)
        distinct += i == 0 || c->lessons[i].hash != c->lessons[i - 1].hash;
    return distinct >= FEWEST_CLEAN_TEXTS ||
           FAIL(err, ERROR_INPUT,
                "fast takes at least %d different clean texts to learn from, found %zu",
                FEWEST_CLEAN_TEXTS, distinct);
}

typedef bool batch_step(course *c, lesson *lessons, text_list texts, finding *findings, error *err);

/* In batches of one fold, with the victim's answers. */
static bool go_through(course *c, batch_step *step, error *err)
{
    const syllabus *s = c->syllabus;
    for (size_t first = 0, size; first < c->count; first += size) {
        str texts[TEXTS_AT_ONCE];
        partner partners[TEXTS_AT_ONCE];
        finding findings[TEXTS_AT_ONCE];
        lesson *batch = c->lessons + first;
        for (size = 0;
             size < min_size(TEXTS_AT_ONCE, c->count - first) && batch[size].fold == batch->fold;
             size++) {
            texts[size] = s->training.texts[batch[size].index];
            partners[size] = s->partners ? s->partners[batch[size].index] : (partner){};
        }
        const text_list list = {texts, s->partners ? partners : nullptr, size};
        arena_reset(&c->q.memory);
        c->steps_done += size;
        if (!begin_findings(&c->q, list, findings, err) || !step(c, batch, list, findings, err) ||
            (s->report && !s->report(s->context, c->steps_done / 2, c->count, err)))
            return false;
    }
    return true;
}

/* ---- The locator ---- */

typedef struct {
    course *course;
    moments *sums;
    tampered_text texts[TEXTS_AT_ONCE];
} practice;

static bool is_edited(const tampered_text *t, span at)
{
    for (size_t i = 0; i < t->edits.count; i++)
        if (t->edits.items[i].start < at.end && at.start < t->edits.items[i].end)
            return true;
    return false;
}

static bool learn_window(void *context, window w, error *err)
{
    practice *p = context;
    arena *memory = &p->course->q.memory;
    const arena_mark mark = arena_here(memory);
    const span words = words_in(w);
    const size_t count = words.end - words.start, width = w.states.columns;
    const tensor x = {arena_alloc(memory, count, width * sizeof(float), err), count, width};
    const tensor y = {arena_alloc(memory, count, sizeof(float), err), count, 1};
    for (size_t i = 0; x.data && y.data && i < count; i++) {
        word_state(w, words.start + i, tensor_row(x, i));
        y.data[i] = is_edited(&p->texts[w.index], w.script->words.items[words.start + i].at);
    }
    const bool ok = x.data && y.data && moments_add(p->sums, x, y, err);
    arena_rewind(memory, mark);
    return ok;
}

static bool learn_edits(course *c, lesson *lessons, text_list texts, finding *findings, error *err)
{
    const detector *d = c->q.d;
    practice p = {c, .sums = &c->edits[lessons->fold]};
    script scripts[TEXTS_AT_ONCE] = {};
    bool ok = true;
    for (size_t t = 0; ok && t < texts.count; t++) {
        reading r;
        ok =
            take_reading(d->victim, texts.texts[t], findings[t].truncated, &c->q.memory, &r, err) &&
            tamper(c->stock, &r, rng_stream(d->seed, lessons[t].index), &p.texts[t], err) &&
            script_read(&scripts[t], d->mlm->tokenizer, buffer_str(&p.texts[t].text), SIZE_MAX,
                        err);
    }
    ok = ok &&
         read_windows(d->mlm, d->filling, READ_INNER, scripts, texts.count, learn_window, &p, err);
    scripts_free(scripts, texts.count);
    for (size_t t = 0; t < texts.count; t++) {
        array_free(&p.texts[t].text);
        array_free(&p.texts[t].edits);
    }
    return ok;
}

/* ---- The clues, and the imitation ---- */

static float *kept_copy(course *c, const float *values, size_t count, error *err)
{
    float *copy = arena_alloc(&c->memory, count, sizeof *copy, err);
    return copy ? memcpy(copy, values, count * sizeof *copy) : nullptr;
}

static bool learn_answers(course *c, lesson *lessons, text_list texts, finding *findings,
                          error *err)
{
    const size_t fold = lessons->fold;
    const bool new_fold = lessons == c->lessons || lessons[-1].fold != fold;
    clues found[TEXTS_AT_ONCE];
    float *logits = arena_alloc(&c->q.memory, c->labels, sizeof *logits, err);
    bool ok = logits &&
              (!new_fold || ridge_fit(c->edits, FOLDS, fold, locator_penalty, c->locator, err)) &&
              find_clues(&c->q, c->stock, c->locator, texts, findings, found, err);
    for (size_t t = 0; ok && t < texts.count; t++) {
        lesson *l = &lessons[t];
        l->label = findings[t].label;
        l->clues = found[t];
        centre_logits(c->q.d->victim, findings[t].logits, logits);
        ok = (l->clues.gist = kept_copy(c, found[t].gist, c->width, err)) &&
             (l->clues.votes = kept_copy(c, found[t].votes, c->labels, err)) &&
             moments_add(&c->answers[fold], (tensor){l->clues.gist, 1, c->width},
                         (tensor){logits, 1, c->labels}, err);
    }
    return ok;
}

static bool add_second_opinions(course *c, error *err)
{
    bool ok = true;
    for (lesson *l = c->lessons; ok && l < c->lessons + c->count; l++)
        ok = ((l > c->lessons && l[-1].fold == l->fold) ||
              ridge_fit(c->answers, FOLDS, l->fold, imitation_penalty, c->imitation, err)) &&
             add_second_opinion(&c->q, c->imitation, l->label, &l->clues, err);
    return ok;
}

/* ---- The balance ---- */

/* Every clue counts alike, in units of its standard deviation. */
static void weigh_clues(const course *c, balance *b)
{
    const double n = (double)c->count;
    for (clue i = 0; i < CLUE_COUNT; i++) {
        double sum = 0, squares = 0;
        for (const lesson *l = c->lessons; l < c->lessons + c->count; l++) {
            sum += l->clues.values[i];
            squares += (double)l->clues.values[i] * l->clues.values[i];
        }
        const double variance = (squares - sum * sum / n) / n;
        b->weights[i] = variance > 1e-12 ? (float)(1 / sqrt(variance)) : 0;
    }
}

static int by_length(const void *left, const void *right)
{
    const lesson *a = left, *b = right;
    return a->clues.words != b->clues.words ? (a->clues.words > b->clues.words ? 1 : -1)
                                            : by_fold(a, b);
}

static int by_evidence(const void *left, const void *right)
{
    const lesson *a = left, *b = right;
    return (a->evidence > b->evidence) - (a->evidence < b->evidence);
}

/* It reorders the lessons. */
static balance fit_balance(const course *c)
{
    balance b;
    weigh_clues(c, &b);
    for (lesson *l = c->lessons; l < c->lessons + c->count; l++)
        l->evidence = (float)evidence_of(&b, &l->clues);
    qsort(c->lessons, c->count, sizeof *c->lessons, by_length);
    const size_t bands = min_size(max_size(c->count / TEXTS_PER_BAND, 1), MOST_BANDS);
    for (size_t i = 0; i < bands; i++) {
        lesson *first = c->lessons + c->count * i / bands;
        const size_t size = c->count * (i + 1) / bands - c->count * i / bands;
        const float length = length_of(&first[size / 2].clues);
        qsort(first, size, sizeof *first, by_evidence);
        b.bands[i] = (band){length, first[size / 2].evidence, first[size / 10].evidence};
    }
    for (size_t i = bands; i < MOST_BANDS; i++)
        b.bands[i] = b.bands[bands - 1];
    return b;
}

/* ---- The whole ---- */

static bool begin(course *c, error *err)
{
    c->labels = victim_label_count(c->q.d->victim);
    c->width = c->q.d->mlm->config.width;
    c->locator = arena_alloc(&c->memory, 1 + c->labels, (1 + c->width) * sizeof(float), err);
    bool ok = c->locator && choose_lessons(c, err);
    for (size_t fold = 0; ok && fold < FOLDS; fold++)
        ok = moments_begin(&c->edits[fold], c->width, 1, &c->memory, err) &&
             moments_begin(&c->answers[fold], c->width, c->labels, &c->memory, err);
    c->imitation = ok ? c->locator + 1 + c->width : nullptr;
    return ok;
}

static bool finish(const course *c, buffer *notes, error *err)
{
    const fast_header header = {FAST_FORMAT, c->width, c->labels, fit_balance(c)};
    for (const lesson *l = c->lessons; c->syllabus->scores && l < c->lessons + c->count; l++)
        c->syllabus->scores[l->index] = fast_score(&header.balance, &l->clues);
    const size_t floats = (1 + c->labels) * (1 + c->width);
    return ridge_fit(c->edits, FOLDS, FOLDS, locator_penalty, c->locator, err) &&
           ridge_fit(c->answers, FOLDS, FOLDS, imitation_penalty, c->imitation, err) &&
           buffer_append(notes, (str){(const char *)&header, sizeof header}, err) &&
           buffer_append(notes, (str){(const char *)c->locator, floats * sizeof(float)}, err);
}

bool fast_study(const detector *d, const syllabus *s, buffer *notes, error *err)
{
    course c = {{.d = d}, s, .stock = &((const fast_knowledge *)d->knowing)->stock};
    const bool ok = begin(&c, err) && go_through(&c, learn_edits, err) &&
                    go_through(&c, learn_answers, err) && add_second_opinions(&c, err) &&
                    finish(&c, notes, err);
    arena_free(&c.q.memory);
    arena_free(&c.memory);
    return ok;
}
