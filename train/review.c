#include "train/review.h"

#include <math.h>

#include "attacks/robustness.h"
#include "base/numbers.h"
#include "train/text_attacks.h"

enum { PROBE_EXAMPLES = 256 };

/* The same masks every time, so that epochs can be compared. */
static bool evaluate(run *r, const char *what, example_list examples, loss_tally *tally, error *err)
{
    rng targets = run_draws(r, DRAW_EVALUATION, 0);
    *tally = (loss_tally){};
    const example_list share = run_share(r, examples);
    for (const size_t total = examples.count; examples.count > 0;)
        if (!run_report(r, what, total - examples.count, total, err) ||
            !run_pass(r, run_take_pass(r, &examples, share), nullptr, nullptr, &targets, tally,
                      err))
            return false;
    team_sum(r->team, tally, sizeof *tally);
    if (isfinite(tally->loss))
        return team_check(r->team, err);
    error_set(err, ERROR_INPUT, "the loss is not finite while %s", what);
    return fail_diverged(err);
}

static bool report_attack(void *context, size_t done, size_t total, error *err)
{
    return run_report(context, ATTACKING_VALIDATION, done, total, err);
}

/* A gradient attack climbs cross-entropy whatever the loss, from the same starts every time. */
static bool evaluate_attacked(run *r, example_list examples, double *accuracy, error *err)
{
    *accuracy = NAN;
    if (examples.count > 0 && r->settings.adversary.attack)
        return attack_validation_texts(r, accuracy, err);
    if (examples.count == 0 || r->settings.attack.steps == 0)
        return true;
    const objective plain = loss_objective(&(loss){.kind = LOSS_CE});
    const attacker a = {r->model, &plain, 1, .seed = run_draws(r, DRAW_EVALUATION, 1).state};
    const example_list own = run_share(r, examples);
    fate *fates = calloc(examples.count, sizeof *fates);
    const bool ok = (fates || FAIL_MEMORY(err)) &&
                    measure_robustness(&a, &r->settings.attack, 1, own,
                                       (attack_watcher){report_attack, r}, fates, err);
    double standing = 0;
    for (size_t i = 0; ok && i < own.count; i++)
        standing += is_standing(fates[i]);
    free(fates);
    return ok && run_accuracy(r, standing, examples.count, accuracy, err);
}

static double chance_loss(const run *r, example_list examples)
{
    const size_t outputs = r->model->outputs;
    return r->class_counts ? label_entropy(examples, outputs, r->class_counts)
                           : log((double)outputs);
}

static bool is_at_chance(const run *r, example_list examples, loss_tally t)
{
    return t.cross_entropy >= 0.98 * chance_loss(r, examples) * t.predictions;
}

/* An overfitted model can be at chance on the validation rows, so some training rows must agree.
 * They are run again, as the epoch's own losses do not show a collapse in its last steps. */
static bool check_stuck(run *r, loss_tally validation, double *stuck, error *err)
{
    *stuck = false;
    if (!is_at_chance(r, r->corpus.validation, validation))
        return true;
    example_list probe = r->corpus.training;
    probe.count = min_size(probe.count, PROBE_EXAMPLES);
    while (chance_loss(r, probe) == 0 && probe.count < r->corpus.training.count)
        probe.count = min_size(2 * probe.count, r->corpus.training.count);
    loss_tally tally;
    if (!evaluate(r, "validating", probe, &tally, err))
        return false;
    *stuck = is_at_chance(r, probe, tally);
    return true;
}

bool review_epoch(run *r, epoch_record *e, error *err)
{
    const run_state *s = &r->state;
    loss_tally validation, test;
    if (!evaluate(r, "validating", r->corpus.validation, &validation, err) ||
        !evaluate(r, "testing", r->corpus.test, &test, err))
        return false;
    *e = (epoch_record){
        .loss = s->at.tally.loss / s->at.tally.predictions,
        .samples_per_second = (double)r->corpus.training.count / s->at.seconds,
        .validation_loss = validation.cross_entropy / validation.predictions,
        .validation_accuracy = validation.correct / validation.predictions,
        .test_accuracy = test.correct / test.predictions,
    };
    return check_stuck(r, validation, &e->stuck, err) &&
           evaluate_attacked(r, r->corpus.validation, &e->validation_robust_accuracy, err);
}
