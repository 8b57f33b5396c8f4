/* A trial as JSON. docs/evaluation.md lists the keys. */
#include "cli/eval/trial.h"

void put_interval(page *p, const char *key, interval range)
{
    if (isnan(range.low)) {
        put_null(p, key);
        return;
    }
    put_open(p, key, '[');
    put_number(p, nullptr, range.low);
    put_number(p, nullptr, range.high);
    put_close(p, ']');
}

static void put_operating_point(page *p, const char *key, operating_point point)
{
    if (isnan(point.threshold)) {
        put_null(p, key);
        return;
    }
    put_open(p, key, '{');
    put_number(p, "threshold", point.threshold);
    put_number(p, "accuracy", point.accuracy);
    put_number(p, "f1", point.f1);
    put_number(p, "tpr", point.tpr);
    put_number(p, "clean_fpr", point.clean_fpr);
    put_number(p, "repair_accuracy", point.repair_accuracy);
    put_close(p, '}');
}

static void put_figures(page *p, const figures *f)
{
    const evaluation *e = &f->evaluation;
    put_integer(p, "pairs", f->pairs);
    put_number(p, "auroc", e->auroc);
    put_interval(p, "auroc_interval", e->auroc_interval);
    put_number(p, "accuracy", e->held_out.accuracy);
    put_interval(p, "accuracy_interval", e->held_out.accuracy_interval);
    put_number(p, "f1", e->held_out.f1);
    put_number(p, "tpr_at_1_fpr", e->tpr_at_1_fpr);
    put_number(p, "tpr_at_5_fpr", e->tpr_at_5_fpr);
    put_number(p, "clean_fpr", e->held_out.clean_fpr);
    put_interval(p, "clean_fpr_interval", e->held_out.clean_fpr_interval);
    put_number(p, "repair_accuracy", e->held_out.repair_accuracy);

    put_open(p, "in_sample", '{');
    put_number(p, "accuracy", e->in_sample.accuracy);
    put_number(p, "accuracy_threshold", e->in_sample.accuracy_threshold);
    put_number(p, "f1", e->in_sample.f1);
    put_number(p, "f1_threshold", e->in_sample.f1_threshold);
    put_number(p, "repair_accuracy", f->in_sample.repair_accuracy);
    put_close(p, '}');
    put_operating_point(p, "at_threshold", f->at_threshold);
    put_operating_point(p, "at_5_clean_fpr", f->at_5_fpr);
}

static void put_counts(page *p, log_summary log)
{
    put_integer(p, "rows", log.rows);
    put_integer(p, "attacks", log.attacks);
    put_number(p, "victim_accuracy", tally_accuracy(log.originals));
}

static void put_logs(page *p, const trial *t, const eval_corpus *c)
{
    const size_t logs = c->logs.count;
    put_open(p, "logs", '[');
    for (size_t i = 0; i < logs; i++) {
        put_open(p, nullptr, '{');
        put_string(p, "name", c->logs.items[i].name);
        put_counts(p, c->logs.items[i]);
        put_figures(p, &t->by_log[i]);
        put_open(p, "transfer", '[');
        for (size_t to = 0; t->transfer && to < logs; to++)
            put_number(p, nullptr, t->transfer[i * logs + to]);
        put_close(p, ']');
        put_close(p, '}');
    }
    put_close(p, ']');
}

static void put_studies(page *p, const trial *t)
{
    put_open(p, "high_confidence", '{');
    put_figures(p, &t->confident);
    put_close(p, '}');

    put_open(p, "versus_first", '{');
    put_number(p, "auroc", t->versus_first.auroc.value);
    put_number(p, "auroc_standard_error", t->versus_first.auroc.standard_error);
    put_number(p, "accuracy", t->versus_first.accuracy.value);
    put_number(p, "accuracy_standard_error", t->versus_first.accuracy.standard_error);
    put_close(p, '}');

    put_open(p, "mask_rates", '[');
    for (const rate_point *r = t->mask_rates; r && r < t->mask_rates + MASK_RATE_STEPS; r++) {
        put_open(p, nullptr, '{');
        put_number(p, "rate", r->rate);
        put_number(p, "accuracy", r->accuracy);
        put_interval(p, "accuracy_range", (interval){r->lowest, r->highest});
        put_number(p, "auroc", r->auroc);
        put_close(p, '}');
    }
    put_close(p, ']');
}

static void put_adaptive(page *p, const adaptive_outcome *a)
{
    if (!a->recipe) {
        put_null(p, "adaptive");
        return;
    }
    put_open(p, "adaptive", '{');
    put_string(p, "recipe", a->recipe);
    put_integer(p, "texts", a->texts);
    put_integer(p, "fooled", a->fooled);
    put_integer(p, "unnoticed", a->unnoticed);
    put_integer(p, "evaded", a->evaded);
    put_integer(p, "queries", a->queries);
    put_integer(p, "guard_queries", a->guard_queries);
    put_close(p, '}');
}

void put_trial_json(page *p, const trial *t, const eval_corpus *c)
{
    put_string(p, "detector", t->choice.method->name);
    put_string(p, "precision", t->precision);
    put_string(p, "mlm_precision", *t->mlm_precision ? t->mlm_precision : nullptr);
    put_counts(p, corpus_totals(c));
    put_integer(p, "clean_texts", c->clean.count);
    put_integer(p, "scored_texts", c->chosen.texts.count);
    put_number(p, "seconds_per_text", seconds_per_text(t, c));
    put_figures(p, &t->all);
    put_studies(p, t);
    put_adaptive(p, &t->adaptive);
    put_logs(p, t, c);
}

void put_trial_scores(page *p, const trial *t, const eval_corpus *c)
{
    put_open(p, "pair_scores", '[');
    for (size_t i = 0; t->scores && i < c->pairs.count; i++) {
        const fooling_pair *pair = &c->pairs.items[i];
        put_open(p, nullptr, '{');
        put_integer(p, "log", pair->log);
        put_integer(p, "row", pair->row);
        put_integer(p, "origin", pair->origin >> 11); /* as many bits as JSON's readers keep */
        put_integer(p, "label", (uint64_t)pair->label);
        put_number(p, "original", t->scores[pair->original].score);
        put_number(p, "perturbed", t->scores[pair->perturbed].score);
        put_close(p, '}');
    }
    put_close(p, ']');
    put_open(p, "clean_scores", '[');
    for (size_t i = 0; t->scores && i < c->clean.count; i++)
        put_number(p, nullptr, t->scores[c->clean.items[i]].score);
    put_close(p, ']');
}
