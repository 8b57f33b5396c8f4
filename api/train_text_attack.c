#include "api/train_text_attack.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "api/attack_text.h"
#include "api/settings.h"
#include "attacks/recipes.h"
#include "base/numbers.h"
#include "io/file.h"
#include "io/json_write.h"
#include "models/roberta/sentence.h"
#include "train/live_classifier.h"

bool settle_text_attack(buckler_training *job, error *err)
{
    buckler_attack_options *o = &job->text_attack;
    const recipe *r = recipe_named(o->recipe, err);
    if (!r)
        return false;
    if (job->adversarial.recipe)
        return FAIL(err, ERROR_USAGE,
                    "found a gradient attack and an attack on texts, expected one");
    if (o->has_target || o->guard || o->time_budget != 0)
        return FAIL(err, ERROR_USAGE,
                    "an attack in training takes no target, guard or time budget");
    if (job->column_count > 0)
        return FAIL(
            err, ERROR_USAGE,
            "%s changes texts, but the rows are a table's: choose a gradient attack, such as pgd",
            r->name);
    if (!(job->attack_share > 0 && job->attack_share <= 1))
        return FAIL(err, ERROR_USAGE, "found %g for attack_share, expected above 0 and at most 1",
                    job->attack_share);

    o->recipe = r->name;
    o->seed = job->seed;
    o->embedder = recipe_needs_embedder(r) ? o->embedder : nullptr;
    o->mlm = recipe_needs_mlm(r) ? o->mlm : nullptr;
    if (isnan(job->clean_epochs))
        job->clean_epochs = (double)job->epochs / 4;
    return true;
}

bool training_attacker_open(const buckler_training *job, trainable *model,
                            training_attacker *opened, text_adversary *out, error *err)
{
    if (model->embedding_width == 0)
        return FAIL(err, ERROR_USAGE, "%s reads a table's rows, but %s changes texts", job->model,
                    job->text_attack.recipe);
    const classifier live = live_classifier(model, job->model, job->class_names);
    if (!victim_handle_open(&live, job->model, nullptr, &opened->victim, err))
        return false;
    opened->victim->in_training = model;

    buckler_error cause;
    if (!succeeded(
            buckler_attacker_open(opened->victim, &job->text_attack, &opened->attacker, &cause),
            &cause, err))
        return false;
    for (size_t i = 0; job->on_departure && buckler_attacker_departure(opened->attacker, i); i++)
        job->on_departure(job->progress.context, buckler_attacker_departure(opened->attacker, i));
    *out = (text_adversary){attacker_attack(opened->attacker), opened->victim->victim,
                            job->attack_share, job->clean_epochs};
    return true;
}

void training_attacker_close(training_attacker *opened)
{
    buckler_attacker_close(opened->attacker);
    buckler_victim_close(opened->victim);
}

static bool write_hash(const char *name, uint64_t hash, buffer *out, error *err)
{
    return buffer_format(out, err, ", \"%s_fingerprint\": \"%016" PRIx64 "\"", name, hash);
}

/* By its contents, so that it may move. */
static bool describe_file(const char *name, const char *path, buffer *out, error *err)
{
    str bytes = {};
    if (path && !is_file(path))
        return FAIL(err, ERROR_USAGE, "%s is not a regular file, so the run could not resume",
                    path);
    const bool ok = !path || (file_map(path, &bytes, err) &&
                              write_hash(name, XXH3_64bits(bytes.data, bytes.size), out, err));
    file_unmap(&bytes);
    return ok;
}

static bool describe_encoder(const char *name, encoder *e, buffer *out, error *err)
{
    uint64_t hash;
    return !e || (encoder_fingerprint(e, &hash, err) && write_hash(name, hash, out, err));
}

/* The attacker has opened, so a choice is one of its own plain names. */
static bool describe_choice(const char *name, const char *choice, buffer *out, error *err)
{
    return !choice || buffer_format(out, err, ", \"%s\": \"%s\"", name, choice);
}

static bool describe_departures(const buckler_attacker *a, buffer *out, error *err)
{
    bool ok = buffer_format(out, err, ", \"departures\": [");
    const char *departure;
    for (size_t i = 0; ok && (departure = buckler_attacker_departure(a, i)); i++)
        ok = (i == 0 || buffer_format(out, err, ", ")) &&
             json_write_string(out, str_of(departure), err);
    return ok && buffer_format(out, err, "]");
}

bool describe_text_attack(const buckler_training *job, const training_attacker *opened, buffer *out,
                          error *err)
{
    const buckler_attack_options *o = &job->text_attack;
    const text_attack *attack = attacker_attack(opened->attacker);
    const uint64_t lexicons = buckler_attacker_lexicon_fingerprint(opened->attacker);
    const figure figures[] = {
        {"attack_share", job->attack_share, 0, INFINITY},
        {"clean_epochs", job->clean_epochs, 0, (double)job->epochs},
        {"query_budget", (double)o->query_budget, 0, INFINITY},
        {"min_confidence", o->min_confidence, 0, INFINITY},
    };
    return buffer_format(out, err, "{\"recipe\": \"%s\"", o->recipe) &&
           write_figures(figures, COUNT_OF(figures), out, err) &&
           describe_choice("scorer", o->scorer, out, err) &&
           describe_choice("transformer", o->transformer, out, err) &&
           (!o->edit_budget || buffer_format(out, err, ", \"edit_budget\": %zu", o->edit_budget)) &&
           (!lexicons || write_hash("lexicon", lexicons, out, err)) &&
           describe_file("stop_words", o->stop_words, out, err) &&
           describe_encoder("embedder", sentence_encoder(attack->embedder), out, err) &&
           describe_encoder("mlm", attack->mlm, out, err) &&
           describe_departures(opened->attacker, out, err) && buffer_format(out, err, "}");
}
