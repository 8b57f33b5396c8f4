#include "cli/eval_figures.h"

#include <math.h>

static operating_point operate_at(const trial *t, const eval_corpus *c, double threshold)
{
    confusion pairs = {0};
    size_t repaired = 0, false_alarms = 0;
    for (size_t i = 0; i < c->pairs.count; i++) {
        const fooling_pair *pair = &c->pairs.items[i];
        const text_score attacked = t->scores[pair->perturbed];
        pairs.false_alarms += t->scores[pair->original].score < threshold;
        pairs.caught += attacked.score < threshold;
        repaired += attacked.score < threshold && attacked.repaired_label == pair->label;
    }
    pairs.passed = c->pairs.count - pairs.false_alarms;
    pairs.missed = c->pairs.count - pairs.caught;
    for (size_t i = 0; i < c->clean.count; i++)
        false_alarms += t->scores[c->clean.items[i]].score < threshold;
    return (operating_point){
        .threshold = threshold,
        .accuracy = confusion_accuracy(pairs),
        .f1 = confusion_f1(pairs),
        .tpr = count_ratio(pairs.caught, c->pairs.count),
        .clean_fpr = count_ratio(false_alarms, c->clean.count),
        .repair_accuracy = count_ratio(repaired, c->pairs.count),
    };
}

static uint64_t origin_at(const eval_corpus *c, size_t index)
{
    const buckler_text text = c->chosen.texts.items[index];
    return origin_of((str){text.data, text.size});
}

bool trial_evaluate(trial *t, const eval_corpus *c, uint64_t seed, error *err)
{
    arena memory = {0};
    scored_pair *pairs = arena_alloc(&memory, c->pairs.count, sizeof *pairs, err);
    scored_text *clean = arena_alloc(&memory, c->clean.count, sizeof *clean, err);
    bool ok = pairs && clean;
    for (size_t i = 0; ok && i < c->pairs.count; i++) {
        const fooling_pair *pair = &c->pairs.items[i];
        pairs[i] = (scored_pair){origin_at(c, pair->original), t->scores[pair->original].score,
                                 t->scores[pair->perturbed].score};
    }
    for (size_t i = 0; ok && i < c->clean.count; i++)
        clean[i] =
            (scored_text){origin_at(c, c->clean.items[i]), t->scores[c->clean.items[i]].score};
    const eval_sample sample = {pairs, c->pairs.count, clean, c->clean.count};
    ok = ok && evaluate(&sample, seed, &t->evaluation, err);
    arena_free(&memory);
    if (!ok)
        return false;
    t->at_threshold = operate_at(t, c, t->threshold);
    t->in_sample_repair_accuracy =
        operate_at(t, c, t->evaluation.in_sample.accuracy_threshold).repair_accuracy;
    return true;
}

static double seconds_per_text(const trial *t, const eval_corpus *c)
{
    return t->seconds * count_ratio(1, c->chosen.texts.count);
}

static void put_section(page *p, const char *title)
{
    put(p, "\n\n");
    put_cell(p, STYLE_BOLD, title, 0);
}

static void put_figure(page *p, const char *name, double value)
{
    put(p, "\n  %-32s", name);
    if (isnan(value))
        put_cell(p, STYLE_FAINT, "too few pairs", 0);
    else
        put(p, "%.3f", value);
}

static void put_interval(page *p, interval range)
{
    if (!isnan(range.low))
        put(p, "  (95%%: %.3f to %.3f)", range.low, range.high);
}

void put_trial_readable(page *p, const trial *t, const eval_corpus *c)
{
    const evaluation *e = &t->evaluation;
    const size_t attacks = corpus_totals(c).attacks;
    put_cell(p, STYLE_BOLD, t->detector, 0);
    put(p, " in %s, on the %zu of %zu successful attack%s that fool this victim", t->precision,
        c->pairs.count, attacks, plural(attacks));
    if (c->pairs.count == 0) {
        put(p, ": no figures");
        return;
    }
    put_figure(p, "AUROC", e->auroc);
    put_interval(p, e->auroc_interval);
    put_figure(p, "detected at 1% false positives", e->tpr_at_1_fpr);
    put_figure(p, "detected at 5% false positives", e->tpr_at_5_fpr);
    put_figure(p, "seconds per text", seconds_per_text(t, c));
    put(p, "  (%zu distinct texts)", c->chosen.texts.count);

    put_section(p, "Held out");
    put(p, ": each of %d folds at a threshold chosen on the others", EVAL_FOLDS);
    put_figure(p, "accuracy", e->held_out.accuracy);
    put_interval(p, e->held_out.accuracy_interval);
    put_figure(p, "F1", e->held_out.f1);
    put_figure(p, "unfiltered clean texts flagged", e->held_out.clean_fpr);
    if (!isnan(e->held_out.clean_fpr))
        put(p, "  (of %zu)", c->clean.count);

    put_section(p, "In sample");
    put(p, ", the paper's protocol: the best thresholds for these very pairs");
    put_figure(p, "accuracy", e->in_sample.accuracy);
    put(p, "  (threshold %.3f)", e->in_sample.accuracy_threshold);
    put_figure(p, "F1", e->in_sample.f1);
    put(p, "  (threshold %.3f)", e->in_sample.f1_threshold);
    put_figure(p, "attacked texts repaired", t->in_sample_repair_accuracy);

    if (isnan(t->threshold))
        return;
    put_section(p, "As deployed");
    put(p, ": at the threshold of %.3f", t->threshold);
    put_figure(p, "accuracy", t->at_threshold.accuracy);
    put_figure(p, "F1", t->at_threshold.f1);
    put_figure(p, "attacked texts flagged", t->at_threshold.tpr);
    put_figure(p, "attacked texts repaired", t->at_threshold.repair_accuracy);
    put_figure(p, "unfiltered clean texts flagged", t->at_threshold.clean_fpr);
}

static void put_interval_json(page *p, const char *key, interval range)
{
    if (isnan(range.low)) {
        put_null(p, key);
        return;
    }
    put_open(p, key, '[');
    put_number(p, NULL, range.low);
    put_number(p, NULL, range.high);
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

void put_trial_json(page *p, const trial *t, const eval_corpus *c)
{
    const evaluation *e = &t->evaluation;
    const log_summary totals = corpus_totals(c);
    put_string(p, "detector", t->detector);
    put_string(p, "precision", t->precision);
    put_integer(p, "rows", totals.rows);
    put_integer(p, "attacks", totals.attacks);
    put_integer(p, "pairs", c->pairs.count);
    put_integer(p, "clean_texts", c->clean.count);
    put_integer(p, "scored_texts", c->chosen.texts.count);
    put_number(p, "victim_accuracy", tally_accuracy(totals.originals));
    put_number(p, "auroc", e->auroc);
    put_interval_json(p, "auroc_interval", e->auroc_interval);
    put_number(p, "accuracy", e->held_out.accuracy);
    put_interval_json(p, "accuracy_interval", e->held_out.accuracy_interval);
    put_number(p, "f1", e->held_out.f1);
    put_number(p, "tpr_at_1_fpr", e->tpr_at_1_fpr);
    put_number(p, "tpr_at_5_fpr", e->tpr_at_5_fpr);
    put_number(p, "clean_fpr", e->held_out.clean_fpr);
    put_number(p, "seconds_per_text", seconds_per_text(t, c));

    put_open(p, "in_sample", '{');
    put_number(p, "accuracy", e->in_sample.accuracy);
    put_number(p, "accuracy_threshold", e->in_sample.accuracy_threshold);
    put_number(p, "f1", e->in_sample.f1);
    put_number(p, "f1_threshold", e->in_sample.f1_threshold);
    put_number(p, "repair_accuracy", t->in_sample_repair_accuracy);
    put_close(p, '}');
    put_operating_point(p, "at_threshold", t->at_threshold);
}

void put_trial_scores(page *p, const trial *t, const eval_corpus *c)
{
    put_open(p, "pair_scores", '[');
    for (size_t i = 0; i < c->pairs.count; i++) {
        const fooling_pair *pair = &c->pairs.items[i];
        put_open(p, NULL, '{');
        put_integer(p, "log", pair->log);
        put_integer(p, "row", pair->row);
        put_integer(p, "label", (uint64_t)pair->label);
        put_number(p, "original", t->scores[pair->original].score);
        put_number(p, "perturbed", t->scores[pair->perturbed].score);
        put_close(p, '}');
    }
    put_close(p, ']');
    put_open(p, "clean_scores", '[');
    for (size_t i = 0; i < c->clean.count; i++)
        put_number(p, NULL, t->scores[c->clean.items[i]].score);
    put_close(p, ']');
}
