/* Hugging Face's text-classification servers as victims. They answer with labels and scores, sorted
 * by score, and say little of their model. So three sample texts find out what it is. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "io/cell.h"
#include "net/remote.h"

enum { USUAL_BATCH = 32, SAMPLES = 3 }; /* two would pass for a sentence pair */

static constexpr double ROUNDING = 0.02; /* of scores that a server has shortened */

/* A way to ask, and its ending that asks for logits, if it has one. */
typedef struct {
    request_form form;
    const char *closing_for_logits;
} dialect;

#define PIPELINE "], \"parameters\": {\"top_k\": 4096, \"truncation\": true"
#define EMBEDDINGS_INFERENCE "]], \"truncate\": true"

static const dialect pipeline = {
    {"{\"inputs\": [", ", ", PIPELINE "}}", false},
    PIPELINE ", \"function_to_apply\": \"none\"}}",
};
/* Each text has a list of its own, as a list of two texts is a pair there. */
static const dialect embeddings_inference = {
    {"{\"inputs\": [[", "], [", EMBEDDINGS_INFERENCE "}", true},
    EMBEDDINGS_INFERENCE ", \"raw_scores\": true}",
};
static const dialect without_parameters = {{"{\"inputs\": [", ", ", "]}", false}, nullptr};

/* ---- Reading replies ---- */

/* An answer is a list of scores, or the top one alone. The Inference API puts a batch of top ones
 * in one more list, and some servers leave out the list around one text's answer. */
static const json *answers_in(const json *reply, size_t count, json *wrapper)
{
    const json *first = json_is(reply, JSON_ARRAY) ? json_first(reply) : nullptr;
    if (count > 1)
        return json_is(first, JSON_ARRAY) && reply->count == 1 ? first : reply;
    *wrapper = (json){.type = JSON_ARRAY, .count = 1, .items = reply};
    return json_is(first, JSON_ARRAY) ? reply : wrapper;
}

static json scores_of(const json *answer)
{
    return json_is(answer, JSON_ARRAY) ? *answer
                                       : (json){.type = JSON_ARRAY, .count = 1, .items = answer};
}

static bool read_score(const json *entry, str *label, double *score, error *err)
{
    const json *name = json_get(entry, "label");
    *score = json_number(json_get(entry, "score"), NAN);
    if (!json_is(name, JSON_STRING) || !(fabs(*score) <= FLT_MAX))
        return FAIL(err, ERROR_FORMAT,
                    "expected a \"label\" and a finite \"score\" in each answer");
    *label = name->text;
    return true;
}

/* Fills scores[outputs], with NAN for the classes that the answer leaves out. */
static bool spread_scores(const remote *r, const json *answer, float *scores, error *err)
{
    for (size_t i = 0; i < r->model.outputs; i++)
        scores[i] = NAN;
    const json listed = scores_of(answer);
    JSON_EACH (entry, &listed) {
        str label;
        double score;
        if (!read_score(entry, &label, &score, err))
            return false;
        const int32_t output = map_get(&r->classes, label);
        if (output == MAP_ABSENT)
            return FAIL(err, ERROR_FORMAT,
                        "the label %s is none of the known classes: name them all after a # in the "
                        "address",
                        cell_quote(label).text);
        if (!isnan(scores[output]))
            return FAIL(err, ERROR_FORMAT, "an answer has the label %s twice",
                        cell_quote(label).text);
        scores[output] = (float)score;
    }
    return listed.count >= (r->gives_all ? r->model.outputs : 1) ||
           FAIL(err, ERROR_FORMAT, "an answer has %u scores, for %zu classes", listed.count,
                r->model.outputs);
}

static bool is_probability(float score)
{
    return score >= 0 && score <= 1 + ROUNDING;
}

/* The classes that were left out share what remains, but stay below those that were not. */
static bool turn_into_logits(const remote *r, float *scores, error *err)
{
    double rest = 1, least = 1;
    size_t missing = 0;
    for (size_t i = 0; i < r->model.outputs; i++) {
        if (isnan(scores[i])) {
            missing++;
            continue;
        }
        if (!is_probability(scores[i]))
            return FAIL(err, ERROR_FORMAT, "a score is %g, expected a probability", scores[i]);
        rest -= scores[i];
        least = fmin(least, scores[i]);
    }
    const double smallest_gap = FLT_EPSILON / 4; /* what a probability of 1 may hide */
    for (size_t i = 0; i < r->model.outputs; i++) {
        const double p = isnan(scores[i])
                             ? fmin(fmax(rest, smallest_gap) / (double)missing, least * (1 - 1e-6))
                             : fmaxf(scores[i], FLT_MIN);
        scores[i] = (float)log(r->model.sigmoid ? p / fmax(1 - p, smallest_gap) : p);
    }
    return true;
}

static bool read_logits(const remote *r, const json *answer, size_t index, void *rows, error *err)
{
    float *row = ((remote_rows *)rows)->logits + index * r->model.outputs;
    return spread_scores(r, answer, row, err) && (r->gives_logits || turn_into_logits(r, row, err));
}

/* ---- The classes ---- */

static bool add_class(remote *r, str name, error *err)
{
    if (map_get(&r->classes, name) != MAP_ABSENT)
        return FAIL(err, ERROR_FORMAT, "two classes are named %s", cell_quote(name).text);
    const size_t output = r->model.outputs;
    return remote_add_output(r, name, err) &&
           map_put(&r->classes, str_of(r->names[output]), (int32_t)output, err);
}

static bool add_listed_classes(remote *r, const char *names, error *err)
{
    for (str list = str_of(names); list.data;)
        if (!add_class(r, cell_list_next(&list), err))
            return false;
    return true;
}

static bool add_numbered_classes(remote *r, const json *id2label, error *err)
{
    for (size_t i = 0; i < id2label->count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i);
        if (!add_class(r, str_of(json_string(json_get(id2label, id), "")), err))
            return FAIL_AT(err, "/info");
    }
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const str *)a)->data, ((const str *)b)->data);
}

/* In the order of their names, which is the model's for LABEL_0, LABEL_1 and so on. */
static bool add_seen_classes(remote *r, const json *answer, error *err)
{
    const json listed = scores_of(answer);
    str *labels = arena_alloc(&r->memory, listed.count, sizeof *labels, err);
    if (!labels)
        return false;
    for (size_t i = 0; i < listed.count; i++)
        if (!read_score(&listed.items[i], &labels[i], &(double){}, err))
            return false;
    qsort(labels, listed.count, sizeof *labels, by_name);
    for (size_t i = 0; i < listed.count; i++)
        if (!add_class(r, labels[i], err))
            return false;
    return true;
}

/* ---- Sampling ---- */

typedef struct {
    const json *answers[SAMPLES];
} sample;

static bool keep_answer(const remote *, const json *answer, size_t index, void *s, error *)
{
    ((sample *)s)->answers[index] = answer;
    return true;
}

static bool take_sample(remote *r, request_form form, sample *out, error *err)
{
    static const char *const sentences[] = {"A warm and clever film.", "This is awful.",
                                            "The meeting is at noon."};
    buckler_text texts[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        texts[i] = (buckler_text){sentences[i], strlen(sentences[i])};
    r->form = form;
    return remote_ask(r, &(remote_call){texts, SAMPLES, keep_answer, out, .kept = &r->memory}, err);
}

/* The first that the server does not refuse. If it refuses all, its first reason is given. */
static const dialect *find_dialect(remote *r, const dialect *const *dialects, sample *out,
                                   error *err)
{
    error later;
    for (error *cause = err; *dialects; dialects++, cause = &later) {
        if (take_sample(r, (*dialects)->form, out, cause))
            return *dialects;
        if (cause->kind != ERROR_INPUT)
            break;
    }
    err->kind = err->kind == ERROR_INPUT ? ERROR_FORMAT : err->kind; /* the texts were ours */
    return nullptr;
}

/* [SAMPLES, outputs], or nullptr. */
static const float *spread_sample(remote *r, const sample *s, error *err)
{
    float *scores = arena_alloc(&r->memory, SAMPLES, r->model.outputs * sizeof *scores, err);
    for (size_t i = 0; scores && i < SAMPLES; i++)
        if (!spread_scores(r, s->answers[i], scores + i * r->model.outputs, err))
            return nullptr;
    return scores;
}

static void judge_scores(remote *r, const float *scores)
{
    bool all = true, probabilities = true, sum_to_one = true;
    for (size_t i = 0; i < SAMPLES; i++) {
        double sum = 0;
        for (size_t j = 0; j < r->model.outputs; j++, scores++) {
            all = all && !isnan(*scores);
            probabilities = probabilities && is_probability(*scores);
            sum += *scores;
        }
        sum_to_one = sum_to_one && fabs(sum - 1) <= ROUNDING;
    }
    r->gives_all = all;
    r->gives_logits = all && !probabilities;
    r->model.sigmoid = r->model.outputs == 1 || (all && probabilities && !sum_to_one);
}

/* Logits keep the differences that probabilities near 1 lose. A server that does not know the
 * request for them refuses it, or answers as before. */
static bool ask_for_logits(remote *r, const dialect *d, const float *usual, error *err)
{
    request_form form = d->form;
    form.closing = d->closing_for_logits;
    sample s;
    const float *scores = take_sample(r, form, &s, err) ? spread_sample(r, &s, err) : nullptr;
    for (size_t i = 0; scores && i < SAMPLES * r->model.outputs; i++)
        r->gives_logits = r->gives_logits || fabsf(scores[i] - usual[i]) > ROUNDING;
    r->form = r->gives_logits ? form : d->form;
    return scores || err->kind == ERROR_INPUT;
}

static bool fail_for_top_label(error *err)
{
    return FAIL(err, ERROR_USAGE,
                "the server gives only the top label: name all the classes after a # in the "
                "address, as in #negative,positive");
}

static bool study(remote *r, const dialect *const *dialects, error *err)
{
    sample s;
    const dialect *d = find_dialect(r, dialects, &s, err);
    const bool named = r->model.outputs > 0;
    if (!d || !(named || add_seen_classes(r, s.answers[0], err)))
        return false;
    const bool may_be_top_label = !named && r->model.outputs == 1;
    const float *scores = spread_sample(r, &s, err);
    if (!scores)
        return may_be_top_label && fail_for_top_label(err);
    judge_scores(r, scores);
    if (r->gives_all && !r->gives_logits && d->closing_for_logits &&
        !ask_for_logits(r, d, scores, err))
        return false;
    /* A server that heeds the request for logits has heeded that for every class. */
    return !may_be_top_label || r->gives_logits || fail_for_top_label(err);
}

/* ---- Recognising ---- */

static void mix_in(uint64_t *hash, const char *text)
{
    *hash = XXH3_64bits_withSeed(text, strlen(text), *hash);
}

bool recognise_hugging_face(remote *r, error *err)
{
    static const dialect *const any[] = {&pipeline, &embeddings_inference, &without_parameters,
                                         nullptr};
    static const dialect *const known[] = {&embeddings_inference, nullptr};
    const remote_address *address = &r->link.address;
    const json *info;
    if (!link_look_up(&r->link, "/info", &r->memory, &info, err))
        return false;
    const json *kind = json_get(info, "model_type");
    const json *id2label =
        json_get(json_get(kind, "classifier") ?: json_get(kind, "reranker"), "id2label");
    if (json_get(kind, "embedding"))
        return FAIL(err, ERROR_UNSUPPORTED, "the server's model embeds texts, and has no classes");

    const int64_t most = json_integer(json_get(info, "max_client_batch_size"), 0);
    const size_t asked = r->link.settings.batch;
    r->batch = most > 0 ? min_size((size_t)most, asked ?: SIZE_MAX) : asked ?: USUAL_BATCH;
    if (!id2label && r->batch < SAMPLES) /* no sample could show that two texts pass for a pair */
        r->batch = 1;
    r->url = id2label ? link_route(&r->link, "/predict", &r->memory, err) : address->url;
    r->answers_in = answers_in;
    r->read_logits = read_logits;
    if (!r->url ||
        !(address->classes ? add_listed_classes(r, address->classes, err)
                           : !id2label || add_numbered_classes(r, id2label, err)) ||
        !study(r, id2label ? known : any, err))
        return false;

    mix_in(&r->model.fingerprint, address->identity);
    mix_in(&r->model.fingerprint, json_string(json_get(info, "model_id"), ""));
    mix_in(&r->model.fingerprint, json_string(json_get(info, "model_sha"), ""));
    for (size_t i = 0; i < r->model.outputs; i++)
        mix_in(&r->model.fingerprint, r->names[i]);
    return true;
}
