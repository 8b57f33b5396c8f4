/* GradMask (Moon et al., 2022): mask the token whose input vector has the steepest gradient, and
 * see how far the label's probability moves. */
#include <inttypes.h>
#include <math.h>

#include "detect/evidence.h"
#include "detect/insides.h"
#include "detect/logits.h"
#include "detect/words.h"

enum { NO_TOKEN = -1 };

/* The evidence about one text. */
typedef struct {
    int32_t token; /* the place of the masked one among the ids */
    int32_t masked_label;
    double change; /* of the probability of the text's own label */
} masking;

typedef struct {
    const detector *d;
    int32_t mask_id;
    size_t margin; /* 1 if a start and an end token frame each text, or else 0 */
    masking *maskings;
    tensor logits;
} masker;

static bool find_mask(masker *k, error *err)
{
    const classifier *c = victim_classifier(k->d->victim);
    id_array ids = {};
    bool truncated;
    const bool ok =
        c->tokenize(c->model, str_of(victim_mask(k->d->victim)), &ids, &truncated, err) &&
        (ids.count == 1 || ids.count == 3 ||
         FAIL(err, ERROR_UNSUPPORTED, "GradMask needs a mask token, and %s has none", c->name));
    if (ok) {
        k->margin = ids.count / 2;
        k->mask_id = ids.items[k->margin];
    }
    array_free(&ids);
    return ok;
}

/* Cross-entropy's gradient for the victim's own label, over 1 - p(label). That factor moves no
 * token's rank, and would round a confident answer's gradient to nothing. */
static void aim_at_label(const victim *v, const float *logits, size_t outputs, float *d_logits)
{
    const int deciding = victim_deciding_output(v);
    if (deciding >= 0) {
        d_logits[deciding] = 1;
        return;
    }
    const int label = victim_label(v, logits);
    const float highest_other = logits[runner_up(v, logits, label)];
    float sum = 0;
    for (size_t i = 0; i < outputs; i++)
        sum += d_logits[i] = i == (size_t)label ? 0 : expf(logits[i] - highest_other);
    for (size_t i = 0; i < outputs; i++)
        d_logits[i] /= sum;
    d_logits[label] = -1;
}

/* One row for each id. It also gives the logits. */
static tensor input_gradients(pass *p, const detector *d, example_list some, tensor *logits)
{
    const trainable *m = d->opened;
    size_t ids = 0;
    for (size_t i = 0; i < some.count; i++)
        ids += some.items[i].count;
    const tensor no_shift = tensor_zeros(p, ids, m->embedding_width);
    const tensor d_logits = tensor_zeros(p, some.count, m->outputs);
    p->recording = true;
    const outcome o = m->forward(p, m->model, some.items, some.count, no_shift.data, nullptr);
    *logits = o.logits;
    if (!require_finite(p, o.logits, "logits"))
        return (tensor){};
    for (size_t i = 0; i < some.count; i++)
        aim_at_label(d->victim, tensor_row(o.logits, i), m->outputs, tensor_row(d_logits, i));
    const float *gradients = m->backward(p, m->model, &o, d_logits, nullptr);
    p->recording = false;
    return (tensor){(float *)gradients, ids, m->embedding_width};
}

/* Of equals, the first. A token that already reads as the mask is passed over. */
static int32_t steepest_token(const masker *k, const example *x, tensor gradients)
{
    int32_t steepest = NO_TOKEN;
    const kernel_set *kernels = k->d->opened->runtime->kernels;
    double most = -1;
    for (size_t i = k->margin; i + k->margin < x->count; i++) {
        const double squares = kernels->sum_squares(tensor_row(gradients, i), gradients.columns);
        if (squares > most && x->ids[i] != k->mask_id) {
            most = squares;
            steepest = (int32_t)i;
        }
    }
    return steepest;
}

static example with_mask(pass *p, example x, int32_t token, int32_t mask_id)
{
    int32_t *ids = pass_alloc(p, x.count, sizeof *ids);
    for (size_t i = 0; ids && i < x.count; i++)
        ids[i] = (int32_t)i == token ? mask_id : x.ids[i];
    x.ids = ids;
    return x;
}

static void mask_some(pass *p, void *context, example_list some, size_t first_text)
{
    const masker *k = context;
    const trainable *m = k->d->opened;
    masking *results = k->maskings + first_text;
    example *masked = pass_alloc(p, some.count, sizeof *masked);
    tensor before;
    const tensor gradients = input_gradients(p, k->d, some, &before);
    if (!require_finite(p, gradients, "gradients"))
        return;
    tensor_copy_out(p, before, tensor_row(k->logits, first_text));
    for (size_t i = 0, row = 0; i < some.count; row += some.items[i++].count) {
        const example *x = &some.items[i];
        results[i].token = steepest_token(k, x, tensor_rows(gradients, row, x->count));
        masked[i] = with_mask(p, *x, results[i].token, k->mask_id);
    }
    if (p->failed)
        return;

    const victim *v = k->d->victim;
    const tensor after = m->forward(p, m->model, masked, some.count, nullptr, nullptr).logits;
    if (!require_finite(p, after, "logits"))
        return;
    for (size_t i = 0; i < some.count; i++) {
        const int label = victim_label(v, tensor_row(before, i));
        results[i].masked_label = victim_label(v, tensor_row(after, i));
        results[i].change = label_probability(v, tensor_row(after, i), label) -
                            label_probability(v, tensor_row(before, i), label);
    }
}

static bool mask_texts(inquiry *q, const void *, text_list texts, str *evidence, error *err)
{
    const size_t outputs = q->d->opened->outputs;
    float *logits = arena_alloc(&q->memory, texts.count, outputs * sizeof *logits, err);
    masker k = {q->d, .maskings = arena_zalloc(&q->memory, texts.count, sizeof(masking), err),
                .logits = {logits, texts.count, outputs}};
    return logits && k.maskings && find_mask(&k, err) &&
           in_passes(q->d->opened, texts, mask_some, &k, err) &&
           join_evidence(q, k.maskings, sizeof(masking), k.logits, evidence, err);
}

/* An encoder does not say where its tokens came from. So this finds the shortest start of the text
 * that gives that many, and takes its last word. */
static bool search_for_token(victim *v, str text, size_t token, span *found, error *err)
{
    size_t tokens;
    for (size_t low = 0, high = text.size; low < high;) {
        word w = {.end = low};
        for (word next = w;
             w.end <= (low + high) / 2 && next_word(str_slice(text, 0, high), &next);)
            w = next;
        if (w.end == low)
            break;
        if (!victim_reads(v, str_slice(text, 0, w.end), &tokens, err))
            return false;
        if (token + 1 < tokens) { /* the last is the end token */
            *found = (span){w.start, w.end};
            high = w.start;
        } else {
            low = w.end;
        }
    }
    return true;
}

/* A character stands for its word. If it is in none, *found stays as it is. */
static bool locate_token(victim *v, str text, size_t token, span *found, error *err)
{
    const classifier *c = victim_classifier(v);
    if (!c->locate)
        return search_for_token(v, text, token, found, err);
    located_tokens tokens = {};
    const bool ok = c->locate(c->model, text, &tokens, err);
    const span at = ok && token < tokens.count ? tokens.items[token].at : *found;
    if (!c->alphabet)
        *found = at;
    for (word w = {}; c->alphabet && next_word(text, &w) && w.start <= at.start;)
        if (at.start < w.end)
            *found = (span){w.start, w.end};
    array_free(&tokens);
    return ok;
}

static bool judge(inquiry *q, str text, const masking *m, finding *f, error *err)
{
    if (m->token == NO_TOKEN || f->checked_words == 0)
        return true;
    span *suspect = arena_zalloc(&q->memory, 1, sizeof *suspect, err);
    if (!suspect || !locate_token(q->d->victim, text, (size_t)m->token, suspect, err))
        return false;
    /* The authors square the change, which ranks alike but rounds small ones into ties. */
    f->score = 1 - fabs(m->change);
    f->suspects = suspect;
    f->suspect_count = suspect->end > suspect->start;
    if (m->masked_label != f->label)
        f->rival_label = m->masked_label;
    return true;
}

static bool examine_gradmask(inquiry *q, text_list texts, finding *findings, error *err)
{
    const uint64_t asked = question("gradmask 2 %" PRIx64, q->d->victim_hash);
    const str *evidence =
        gather_insides(q, asked, mask_texts, nullptr, sizeof(masking), texts, findings, err);
    bool ok = evidence;
    for (size_t i = 0; ok && i < texts.count; i++)
        ok = judge(q, texts.texts[i], (const masking *)evidence[i].data, &findings[i], err);
    return ok;
}

const method gradmask_method = {.needs = NEEDS_LOGITS | NEEDS_INSIDES, .examine = examine_gradmask};
