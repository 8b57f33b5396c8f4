#include "detect/evidence.h"
#include "detect/logits.h"
#include "detect/words.h"

/* Texts are examined together until they have so many words, which keeps every thread busy. */
enum { GROUP_WORDS = 512, GROUP_TEXTS = 512 };

finding plain_finding(const victim *v, str text, const float *logits, bool truncated)
{
    const int label = victim_label(v, logits);
    return (finding){
        .score = 1,
        .logits = logits,
        .label = label,
        .rival_label = runner_up(v, logits, label),
        .truncated = truncated,
        .checked_words = count_words(text),
    };
}

bool begin_findings(inquiry *q, text_list texts, finding *findings, error *err)
{
    const testimony *answers = gather_answers(q, texts, err);
    for (size_t i = 0; answers && i < texts.count; i++)
        findings[i] =
            plain_finding(q->d->victim, texts.texts[i], answers[i].logits, answers[i].truncated);
    return answers;
}

/* A method may have taken them from a file. A NaN would pass any threshold. */
static bool check_finding(const victim *v, const finding *f, error *err)
{
    return (f->score >= 0 && f->score <= 1 && (size_t)f->rival_label < victim_label_count(v)) ||
           FAIL(err, ERROR_FORMAT, "the cache is damaged: it gave the score %g and the label %d",
                f->score, f->rival_label);
}

bool examine(inquiry *q, text_list texts, finding *findings, error *err)
{
    const method *m = q->d->method;
    if (!(m->needs & NEEDS_INSIDES || begin_findings(q, texts, findings, err)) ||
        !m->examine(q, texts, findings, err))
        return false;
    for (size_t i = 0; i < texts.count; i++) {
        if (findings[i].checked_words == 0)
            findings[i].score = 1;
        if (!check_finding(q->d->victim, &findings[i], err))
            return false;
    }
    return true;
}

static size_t end_of_group(text_list texts, size_t first)
{
    size_t end = first;
    for (size_t words = 0; end < texts.count && end - first < GROUP_TEXTS && words < GROUP_WORDS;)
        words += count_words(texts.texts[end++]);
    return end;
}

bool examine_each(inquiry *q, text_list texts, finding_taker *take, void *context, error *err)
{
    bool ok = true;
    for (size_t first = 0, end; ok && first < texts.count; first = end) {
        end = end_of_group(texts, first);
        const arena_mark mark = arena_here(&q->memory);
        finding *findings = arena_alloc(&q->memory, end - first, sizeof *findings, err);
        ok = findings && examine(q, text_list_slice(texts, first, end), findings, err);
        for (size_t i = first; ok && i < end; i++)
            ok = take(context, i, &findings[i - first], err);
        arena_rewind(&q->memory, mark);
    }
    return ok;
}
