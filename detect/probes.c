#include "detect/probes.h"

#include "base/numbers.h"
#include "detect/probe_answers.h"

/* Lists the answers. One that the victim read as the text itself gets the text's reported logits,
 * so that int8's rounding alone never changes a label. */
static bool list_answers(inquiry *q, const probed_text *t, const finding *f, probe_list *list,
                         error *err)
{
    const size_t outputs = victim_classifier(q->d->victim)->outputs, size = outputs * sizeof(float);
    float *row = arena_alloc(&q->memory, t->count * t->per_word, size, err);
    *list = (probe_list){.logits = row};
    for (const probed_word *w = t->words; row && w < t->words + t->count; w++) {
        for (size_t j = 0; w->logits && j < t->per_word; j++) {
            const float *answer = w->logits + j * outputs;
            const bool same = memcmp((const char *)answer, (const char *)t->own, size) == 0;
            memcpy(row + list->count++ * outputs, same ? f->logits : answer, size);
        }
    }
    return row;
}

/* Equation 3 of the MLMD paper. The checked words are the first of those chosen. Of rivals with
 * equal votes, the lower wins. */
static bool count_votes(inquiry *q, const probed_text *t, probe_list list, finding *f, error *err)
{
    const victim *v = q->d->victim;
    const size_t outputs = victim_classifier(v)->outputs, checked = list.count / t->per_word;
    const size_t labels = victim_label_count(v);
    size_t most_flips = 0;
    size_t *votes = arena_zalloc(&q->memory, labels, sizeof *votes, err);
    size_t *flips = arena_zalloc(&q->memory, checked, sizeof *flips, err);
    span *suspects = arena_alloc(&q->memory, checked, sizeof *suspects, err);
    if (!votes || !flips || !suspects)
        return false;
    for (size_t i = 0; i < list.count; i++) {
        const int label = victim_label(v, list.logits + i * outputs);
        votes[label]++;
        flips[i / t->per_word] += label != f->label;
        most_flips = max_size(most_flips, flips[i / t->per_word]);
    }
    f->score = list.count > 0 ? (double)votes[f->label] / (double)list.count : 1;
    f->unchecked_words = f->checked_words - checked;
    f->checked_words = checked;

    f->suspects = suspects;
    for (size_t i = 0; most_flips > 0 && i < checked; i++)
        if (flips[i] == most_flips)
            suspects[f->suspect_count++] = (span){t->words[i].word.start, t->words[i].word.end};
    votes[f->label] = 0;
    for (size_t label = 0; label < labels; label++)
        if (votes[label] > votes[f->rival_label])
            f->rival_label = (int)label;
    return true;
}

/* The two models can read very different amounts: 600 spaces use up RoBERTa's tokens, not BERT's.
 * Words that a mask rate leaves out do not count here. */
static bool measure_coverage(victim *v, str text, const probed_text *t, finding *f, error *err)
{
    if (f->checked_words == t->count && f->checked_words + f->unchecked_words <= MOST_PROBED_WORDS)
        return true;
    const size_t end = f->checked_words > 0 ? t->words[f->checked_words - 1].word.end : 0;
    size_t whole, checked;
    if (!victim_reads(v, text, &whole, err) ||
        !victim_reads(v, str_slice(text, 0, end), &checked, err))
        return false;
    f->mostly_unchecked = end == 0 || whole > 2 * checked;
    return true;
}

const probe_list *probe_words(inquiry *q, const char *stand_in, text_list texts, finding *findings,
                              error *err)
{
    const probed_text *probed = gather_probes(q, stand_in, texts, err);
    probe_list *lists = probed ? arena_alloc(&q->memory, texts.count, sizeof *lists, err) : nullptr;
    for (size_t t = 0; lists && t < texts.count; t++)
        if (!list_answers(q, &probed[t], &findings[t], &lists[t], err) ||
            !count_votes(q, &probed[t], lists[t], &findings[t], err) ||
            !measure_coverage(q->d->victim, texts.texts[t], &probed[t], &findings[t], err))
            return nullptr;
    return lists;
}
