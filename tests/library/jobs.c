#include "tests/library/jobs.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum { TEXTS = 64, FEW = 16, CLASSES = 2, WIDEST = 64, PATH_SIZE = 4096 };

static char storage[2][TEXTS][64];
static buckler_text texts[TEXTS], gaps[TEXTS];
static int labels[TEXTS];

static void write_texts(void)
{
    static const char *const subjects[] = {"It", "This film", "The SOUP", "Acting"};
    static const char *const verbs[] = {"was", "is not", "Is often", "cannot"};
    static const char *const qualities[] = {"good", "dull", "FINE", "terible"};
    for (size_t i = 0; i < TEXTS; i++) {
        for (size_t gap = 0; gap < 2; gap++) {
            char *text = storage[gap][i];
            snprintf(text, sizeof storage[gap][i], "%s %s %s %s", subjects[i / 16],
                     verbs[i / 4 % 4], qualities[i % 4], gap ? "<mask>" : "today");
            (gap ? gaps : texts)[i] = (buckler_text){text, strlen(text)};
        }
        labels[i] = (int)(i % CLASSES);
    }
}

bool handles_open(handles *h, const char *victim, const char *mlm, buckler_error *err)
{
    write_texts();
    h->victim_folder = victim;
    const buckler_options *o = &h->options;
    const buckler_detector_options gradmask = {.method = "gradmask"};
    buckler_detector_options mlmd = {"MLMD", .mask_rate = 0.75, .has_threshold = true, 0.1};
    if (buckler_tokenizer_open(mlm, &h->tokenizer, err) ||
        buckler_victim_open(victim, o, &h->victim, err) || buckler_mlm_open(mlm, o, &h->mlm, err) ||
        buckler_embedder_open(mlm, o, &h->embedder, err) ||
        buckler_cache_open(nullptr, &h->cache, err))
        return false;
    mlmd.cache = h->cache;
    if (buckler_detector_open(h->victim, h->mlm, nullptr, &h->fast, err) ||
        buckler_detector_open(h->victim, h->mlm, &mlmd, &h->mlmd, err) ||
        buckler_detector_open(h->victim, nullptr, &gradmask, &h->gradmask, err))
        return false;
    const buckler_attack_options typos = {"DEEPWORDBUG", .embedder = h->embedder, .guard = h->mlmd,
                                          .query_budget = 12, .threads = o->threads};
    return !buckler_attacker_open(h->victim, &typos, &h->attacker, err);
}

void handles_close(handles *h)
{
    buckler_attacker_close(h->attacker);
    buckler_detector_close(h->gradmask);
    buckler_detector_close(h->mlmd);
    buckler_detector_close(h->fast);
    buckler_cache_close(h->cache);
    buckler_embedder_close(h->embedder);
    buckler_mlm_close(h->mlm);
    buckler_victim_close(h->victim);
    buckler_tokenizer_close(h->tokenizer);
}

static void digest(attempt *a, const void *bytes, size_t size)
{
    a->digest = XXH3_64bits_withSeed(bytes, size, a->digest);
}

#define DIGEST(a, value) digest(a, &(value), sizeof(value))

static buckler_status tokenize(attempt *a)
{
    buckler_tokens tokens[TEXTS] = {};
    const buckler_status status =
        buckler_tokenize(a->with->tokenizer, texts, TEXTS, &a->with->options, tokens, &a->err);
    for (size_t i = 0; i < TEXTS; i++)
        digest(a, tokens[i].ids, tokens[i].count * sizeof *tokens[i].ids);
    buckler_tokens_release(tokens, TEXTS);
    return status;
}

static buckler_status predict(attempt *a)
{
    buckler_prediction predictions[TEXTS];
    float logits[TEXTS][CLASSES] = {};
    const buckler_status status =
        buckler_predict_watched(a->with->victim, texts, (buckler_partners){}, TEXTS, &a->progress,
                                predictions, *logits, nullptr, &a->err);
    DIGEST(a, logits);
    return status;
}

static buckler_status fill(attempt *a)
{
    buckler_fill fills[TEXTS] = {};
    const buckler_status status =
        buckler_fill_masks_watched(a->with->mlm, gaps, TEXTS, 1, &a->progress, fills, &a->err);
    DIGEST(a, fills);
    return status;
}

static buckler_status embed(attempt *a)
{
    float vectors[TEXTS * WIDEST] = {};
    const buckler_status status =
        buckler_embed_watched(a->with->embedder, texts, TEXTS, &a->progress, vectors, &a->err);
    DIGEST(a, vectors);
    return status;
}

static buckler_status detect(attempt *a, buckler_detector *d)
{
    buckler_verdict verdicts[FEW];
    const buckler_status status = buckler_detect_watched(d, texts, (buckler_partners){}, FEW,
                                                         &a->progress, verdicts, &a->err);
    if (status)
        return status;
    for (size_t i = 0; i < FEW; i++) {
        DIGEST(a, verdicts[i].score);
        digest(a, verdicts[i].suspects, verdicts[i].suspect_count * sizeof(buckler_span));
    }
    buckler_verdicts_release(verdicts, FEW);
    return BUCKLER_OK;
}

static buckler_status detect_fast(attempt *a)
{
    return detect(a, a->with->fast);
}

static buckler_status detect_mlmd(attempt *a)
{
    return detect(a, a->with->mlmd);
}

static buckler_status detect_gradmask(attempt *a)
{
    return detect(a, a->with->gradmask);
}

/* And reads the guard back. */
static buckler_status calibrate(attempt *a)
{
    char guard[PATH_SIZE];
    snprintf(guard, sizeof guard, "%s/guard-%d.json", a->with->scratch, a->worker);
    buckler_calibration c;
    buckler_detector *d = nullptr;
    const buckler_detector_options guarded = {.guard = guard};
    buckler_status status =
        buckler_calibrate(a->with->fast, texts, TEXTS, 0.25, guard, &a->progress, &c, &a->err);
    status = status ?: buckler_detector_open(a->with->victim, a->with->mlm, &guarded, &d, &a->err);
    status = status ?: detect(a, d);
    if (!status)
        DIGEST(a, buckler_detector_describe(d)->threshold);
    buckler_detector_close(d);
    return status;
}

static buckler_status learn(attempt *a, const char *method)
{
    const buckler_lessons lessons = {.originals = texts,
                                     .perturbed = gaps,
                                     .attacks = BUCKLER_FEWEST_ATTACKS,
                                     .booster = buckler_xgboost(),
                                     .progress = a->progress};
    const buckler_detector_options options = {method, .fills = 1, .cache = a->with->cache};
    buckler_detector *d;
    buckler_status status =
        buckler_detector_open(a->with->victim, a->with->mlm, &options, &d, &a->err);
    status = status ?: buckler_detector_learn(d, &lessons, &a->err);
    status = status ?: detect(a, d);
    buckler_detector_close(d);
    return status;
}

static buckler_status learn_mlp(attempt *a)
{
    return learn(a, "mlmd-mlp");
}

static buckler_status learn_trees(attempt *a)
{
    return learn(a, "mlmd-xgboost");
}

static buckler_status attack(attempt *a)
{
    buckler_attack_result results[FEW];
    const buckler_attack_rows rows = {texts, .count = FEW, .progress = a->progress};
    const buckler_status status = buckler_attack(a->with->attacker, &rows, results, &a->err);
    if (status)
        return status;
    for (size_t i = 0; i < FEW; i++) {
        DIGEST(a, results[i].queries);
        digest(a, results[i].perturbed.data, results[i].perturbed.size);
    }
    buckler_attack_results_release(results, FEW);
    return BUCKLER_OK;
}

static buckler_status attack_gradient(attempt *a)
{
    buckler_fate fates[FEW] = {};
    const buckler_gradient_job pgd = {
        &(buckler_gradient_attack){"pgd", .epsilon = 0.01, .steps = 2},
        1,
        {texts, labels, FEW},
        .progress = a->progress};
    const buckler_status status =
        buckler_attack_gradient(a->with->victim, &pgd, &a->with->options, fates, nullptr, &a->err);
    DIGEST(a, fates);
    return status;
}

/* After it was cancelled, it resumes. */
static buckler_status train(attempt *a)
{
    char folder[PATH_SIZE];
    snprintf(folder, sizeof folder, "%s/run-%d", a->with->scratch, a->worker);
    buckler_training run = buckler_training_defaults(a->with->victim_folder, false);
    run.output = folder;
    run.training = (buckler_examples){texts, labels, FEW};
    run.class_names = buckler_victim_describe(a->with->victim)->label_names;
    run.classes = CLASSES;
    run.epochs = 1;
    run.batch_size = FEW / 4;
    run.progress = a->progress;
    buckler_victim *trained = nullptr;
    buckler_status status = buckler_train(&run, &a->with->options, &a->err);
    status = status ?: buckler_victim_open(folder, &a->with->options, &trained, &a->err);
    status = status ?: buckler_victim_fingerprint(trained, &a->digest, &a->err);
    buckler_victim_close(trained);
    return status;
}

const job jobs[JOB_COUNT] = {
    {"tokenize", tokenize, false},
    {"predict", predict, true},
    {"fill", fill, true},
    {"embed", embed, true},
    {"fast", detect_fast, true},
    {"mlmd", detect_mlmd, true},
    {"gradmask", detect_gradmask, true},
    {"calibrate", calibrate, true},
    {"mlp", learn_mlp, true},
    {"trees", learn_trees, true},
    {"attack", attack, true},
    {"pgd", attack_gradient, true},
    {"train", train, true},
};
