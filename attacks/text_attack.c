#include "attacks/text_attack.h"

#include <stdatomic.h>

#include "attacks/attempt.h"
#include "attacks/recipes.h"
#include "base/random.h"
#include "base/watch.h"
#include "models/roberta/sentence.h"

/* With fewer, one slow row would keep the other threads waiting for too much of the time. */
enum { ROWS_FOR_A_THREAD = 8 };

static bool open_thesaurus(text_attack *a, const char *path, error *err)
{
    const recipe *r = a->recipe;
    if (r->synonyms == SYNONYMS_NONE)
        return !path || FAIL(err, ERROR_USAGE,
                             "%s swaps in no synonyms, so it takes no file of them", r->name);
    const kernel_set *kernels =
        a->embedder ? sentence_encoder(a->embedder)->runtime.kernels : kernels_at(0);
    a->thesaurus = path                              ? thesaurus_open_file(path, err)
                   : r->synonyms == SYNONYMS_WORDNET ? thesaurus_open_wordnet(nullptr, err)
                                                     : thesaurus_open_counterfitted(kernels, err);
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
    attack_report *reports;
    error *err;

    watch watch;
    atomic_size_t taken;
    atomic_bool failed;
} campaign;

static bool attack_one(campaign *c, const attack_row *row, attack_report *report, error *err)
{
    rng own = rng_stream(c->attack->seed, row->number);
    attempt a = {
        .attack = c->attack,
        .victim = c->victim,
        .truth = row->truth,
        .seed = rng_next(&own),
        .abandoned = &c->failed,
        .text = &report->text,
    };
    return attacked_open(&report->text, row->text, row->partner, err) &&
           attempt_run(&a, report, err);
}

static void take_rows(void *context)
{
    campaign *c = context;
    error cause;
    for (size_t i; !c->failed && (i = c->taken++) < c->count; c->watch.done++)
        if (!attack_one(c, &c->rows[i], &c->reports[i], &cause) &&
            !atomic_exchange(&c->failed, true))
            *c->err = cause;
}

bool text_attack_run(const text_attack *a, victim *v, const attack_row *rows, size_t count,
                     int threads, attack_progress progress, attack_report *reports, error *err)
{
    campaign c = {
        .attack = a,
        .victim = v,
        .rows = rows,
        .count = count,
        .reports = reports,
        .err = err,
        .watch = {progress.report, progress.context, "attacking", .total = count},
    };
    for (size_t i = 0; i < count; i++)
        reports[i] = (attack_report){};

    c.failed = !watch_begin(&c.watch, err);
    /* With enough rows, each thread takes whole ones. With fewer, they share each query. */
    if (threads > 1 && count >= (size_t)threads * ROWS_FOR_A_THREAD)
        watch_team(threads, take_rows, &c);
    else
        take_rows(&c);
    const bool ok = watch_end(&c.watch, !c.failed, err);
    for (size_t i = 0; !ok && i < count; i++)
        attacked_free(&reports[i].text);
    return ok;
}
