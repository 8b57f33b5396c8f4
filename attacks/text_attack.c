#include "attacks/text_attack.h"

#include <stdatomic.h>

#include "attacks/attempt.h"
#include "attacks/recipes.h"
#include "base/clock.h"
#include "base/random.h"
#include "models/roberta/sentence.h"

/* With fewer, one slow row would keep the other threads waiting for too much of the time. */
enum { ROWS_FOR_A_THREAD = 8 };

static const double seconds_between_reports = 0.05;

static bool open_thesaurus(text_attack *a, const char *path, error *err)
{
    const recipe *r = a->recipe;
    if (r->synonyms == SYNONYMS_NONE)
        return !path || FAIL(err, ERROR_USAGE,
                             "%s swaps in no synonyms, so it takes no file of them", r->name);
    a->thesaurus =
        path ? thesaurus_open_file(path, err)
        : r->synonyms == SYNONYMS_WORDNET
            ? thesaurus_open_wordnet(NULL, err)
            : thesaurus_open_counterfitted(sentence_encoder(a->embedder)->runtime.kernels, err);
    return a->thesaurus;
}

bool text_attack_open(text_attack *a, const char *synonyms, const char *stop_file, error *err)
{
    const recipe *r = a->recipe;
    if (recipe_needs_embedder(r) && !a->embedder)
        return FAIL(err, ERROR_USAGE, "%s needs a sentence encoder", r->name);
    if (recipe_needs_mlm(r) && !a->mlm)
        return FAIL(err, ERROR_USAGE, "%s needs a masked language model", r->name);
    return (stop_file ? stop_words_load(&a->stop_words, stop_file, err)
                      : stop_words_builtin(&a->stop_words, r->constraints.stop_list, err)) &&
           open_thesaurus(a, synonyms, err) &&
           (!r->constraints.same_part_of_speech || (a->tagger = tagger_open(err)));
}

void text_attack_close(text_attack *a)
{
    stop_words_free(&a->stop_words);
    thesaurus_close(a->thesaurus);
    tagger_close(a->tagger);
}

/* What the threads of one call share. */
typedef struct {
    const text_attack *attack;
    victim *victim;
    const attack_row *rows;
    size_t count;
    attack_progress progress;
    attack_report *reports;
    error *err;

    pthread_t caller;
    double reported;
    atomic_size_t taken, done;
    atomic_bool failed;
} campaign;

static bool carry_on(void *context, error *err)
{
    campaign *c = context;
    bool wanted = !c->failed;
    if (wanted && c->progress.report && pthread_equal(pthread_self(), c->caller) &&
        clock_seconds() >= c->reported + seconds_between_reports) {
        wanted = c->progress.report(c->progress.context, "attacking", c->done, c->count);
        c->reported = clock_seconds();
    }
    return wanted || FAIL(err, ERROR_CANCELLED, "the attack was cancelled");
}

static bool attack_one(campaign *c, const attack_row *row, attack_report *report, error *err)
{
    rng own = rng_stream(c->attack->seed, row->number);
    attempt a = {
        .attack = c->attack,
        .victim = c->victim,
        .truth = row->truth,
        .seed = rng_next(&own),
        .text = &report->text,
        .carry_on = carry_on,
        .context = c,
    };
    return attacked_open(&report->text, row->text, row->partner, err) &&
           attempt_run(&a, report, err);
}

static void take_rows(campaign *c)
{
    error cause;
    for (size_t i; !c->failed && (i = c->taken++) < c->count; c->done++)
        if (!attack_one(c, &c->rows[i], &c->reports[i], &cause) &&
            !atomic_exchange(&c->failed, true))
            *c->err = cause;
}

bool text_attack_run(const text_attack *a, victim *v, const attack_row *rows, size_t count,
                     int threads, attack_progress progress, attack_report *reports, error *err)
{
    campaign c = {a, v, rows, count, progress, reports, err, .caller = pthread_self()};
    for (size_t i = 0; i < count; i++)
        reports[i] = (attack_report){0};

    /* With enough rows, each thread takes whole ones. With fewer, the models share out each query.
     */
    if (threads > 1 && count >= (size_t)threads * ROWS_FOR_A_THREAD) {
#pragma omp parallel num_threads(threads)
        take_rows(&c);
    } else {
        take_rows(&c);
    }
    for (size_t i = 0; c.failed && i < count; i++)
        attacked_free(&reports[i].text);
    return !c.failed;
}
