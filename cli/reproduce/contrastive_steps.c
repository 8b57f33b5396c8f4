/* The commands that train a setting's models and attack them, and what each costs. */
#include <inttypes.h>
#include <stdio.h>

#include "base/each.h"
#include "cli/reproduce/contrastive.h"

/* Of the attack with restarts. A loss with centres is climbed as well as cross-entropy, and the two
 * share the runs: more tries for one model would lower its accuracy by themselves. */
enum { LONG_STEPS = 25, LONG_RUNS = 8 };

/* ---- Costs, in seconds for each row ---- */

static constexpr double START_COST = 0.3; /* of a step, however few its rows */

static double word_bug_cost(attack_kind scorer, double length)
{
    const double per_character = scorer == ATTACK_RANDOM     ? 7e-6
                                 : scorer == ATTACK_COMBINED ? 0.3e-3
                                                             : 0.16e-3;
    return scorer == ATTACK_GRADIENT ? 4e-3 + 13e-6 * length : per_character * length;
}

/* In one epoch. A fifth of the texts are attacked, in about half of the epochs. */
static double training_cost(const data_set *d, training t)
{
    if (d->is_table)
        return t.adversarial ? 3.4e-3 : 0.7e-3;
    const double attack = 0.11 * word_bug_cost(ATTACK_GRADIENT, d->training_length);
    return 0.5e-3 + 4.7e-6 * d->training_length + (t.adversarial ? attack : 0);
}

/* An attack leaves a row once it is fooled, which is sooner without adversarial training. */
static double gradient_attack_cost(training t, probe p)
{
    const double steps = p.attack == ATTACK_FGSM       ? 2.3
                         : p.attack == ATTACK_RESTARTS ? 0.75 * LONG_STEPS * LONG_RUNS
                         : p.attack == ATTACK_TRANSFER ? 14
                                                       : 10;
    const bool climbs_two = loss_has_centres(t.loss) && p.attack <= ATTACK_PGD;
    return steps * (climbs_two ? 1.85 : 1) * (t.adversarial ? 0.34e-3 : 0.28e-3);
}

static double prediction_cost(const data_set *d)
{
    return 0.1e-3 + 1.3e-6 * d->test_length;
}

/* ---- Steps ---- */

/* One model of the grid. */
typedef struct {
    study *study;
    const data_set *data;
    training training;
    size_t seed; /* from 0 */
} victim_id;

static const char *name_of(victim_id v)
{
    return plan_format(&v.study->plan, "%s-%s%s-seed%" PRIu64, v.data->name,
                       loss_names[v.training.loss], v.training.adversarial ? "-adversarial" : "",
                       v.study->seed + v.seed);
}

adversary adversary_of(const data_set *d)
{
    const adversary on_table = {{{"adversarial", "pgd"}, {"epsilon", ""}}, 2};
    const adversary on_text = {
        {{"adversarial", "deepwordbug-original"}, {"scorer", "gradient"}, {"clean-epochs", ""}}, 3};
    adversary a = d->is_table ? on_table : on_text;
    snprintf(a.items[a.count - 1].value, sizeof a.items->value, d->is_table ? "%zu/255" : "%zu",
             d->is_table ? WEAK : d->adversarial_epochs / 2);
    return a;
}

/* Under one seed, every loss starts from the same weights and sees the same batches. */
static const step *train_step(victim_id v)
{
    plan *p = &v.study->plan;
    const data_set *d = v.data;
    const size_t epochs = v.training.adversarial ? d->adversarial_epochs : d->epochs;
    step_begin(p, "train");
    step_option(p, "model", "charcnn");
    step_reads_file(p, "train", d->training_path);
    step_option(p, "limit", "%zu", d->training_rows);
    step_option(p, "loss", "%s", loss_names[v.training.loss]);
    step_option(p, "epochs", "%zu", epochs);
    step_option(p, "batch-size", "128");
    step_option(p, "patience", "0");
    step_option(p, "seed", "%" PRIu64, v.study->seed + v.seed);
    const adversary chosen = v.training.adversarial ? adversary_of(d) : (adversary){};
    ARRAY_EACH (o, &chosen)
        step_option(p, o->flag, "%s", o->value);
    const double rows = (double)epochs * (double)d->training_rows;
    return step_end(p, "output", plan_format(p, "victims/%s", name_of(v)), "",
                    START_COST + rows * training_cost(d, v.training));
}

static const step *end_measurement(victim_id v, probe x, size_t rows, double row_cost)
{
    plan *p = &v.study->plan;
    step_option(p, "limit", "%zu", rows);
    step_setting(p, "force", nullptr); /* over what a killed run left, unless that can be resumed */
    const char *name =
        plan_format(p, "robustness/%s-%s-%u", name_of(v), attack_names[x.attack], x.strength);
    return step_end(p, "output", name, ".jsonl", START_COST + (double)rows * row_cost);
}

/* On the test rows, or on what an attack on another model has made of them. */
static const step *predict_step(victim_id v, probe x, size_t rows, const step *attacked)
{
    plan *p = &v.study->plan;
    const step *model = train_step(v);
    step_begin(p, "predict");
    step_reads(p, "model", model);
    if (attacked) {
        step_reads(p, "input", attacked);
        step_option(p, "text-column", "perturbed_text");
    } else {
        step_reads_file(p, "input", v.data->test_path);
    }
    return end_measurement(v, x, rows, prediction_cost(v.data));
}

static void begin_attack(victim_id v, const char *recipe)
{
    plan *p = &v.study->plan;
    const step *model = train_step(v);
    step_begin(p, "attack");
    step_reads(p, "victim", model);
    step_reads_file(p, "input", v.data->test_path);
    step_option(p, "seed", "%" PRIu64, v.study->seed + v.seed);
    step_option(p, "recipe", "%s", recipe);
}

static const step *gradient_step(victim_id v, probe x, size_t rows, const step *source)
{
    plan *p = &v.study->plan;
    begin_attack(v, x.attack == ATTACK_FGSM ? "fgsm" : "pgd");
    step_option(p, "epsilon", "%u/255", x.strength);
    if (x.attack == ATTACK_RESTARTS) {
        step_option(p, "steps", "%d", LONG_STEPS);
        step_option(p, "restarts", "%d", LONG_RUNS / (1 + loss_has_centres(v.training.loss)));
    }
    if (source)
        step_reads(p, "transfer-from", source);
    step_setting(p, "fates", nullptr);
    return end_measurement(v, x, rows, gradient_attack_cost(v.training, x));
}

static const step *word_bug_step(victim_id v, probe x, size_t rows)
{
    plan *p = &v.study->plan;
    begin_attack(v, "deepwordbug-original");
    step_option(p, "scorer", "%s", attack_names[x.attack]);
    step_option(p, "edit-budget", "%u", x.strength);
    step_option(p, "embedder", "none");
    return end_measurement(v, x, rows, word_bug_cost(x.attack, v.data->test_length));
}

static const step *measurement_step(victim_id v, probe x, size_t rows)
{
    const data_set *d = v.data;
    if (x.attack == ATTACK_NONE)
        return predict_step(v, x, rows, nullptr);
    if (x.attack != ATTACK_TRANSFER)
        return d->is_table ? gradient_step(v, x, rows, nullptr) : word_bug_step(v, x, rows);

    /* Another seed's, so that no loss shares its first weights with the source. */
    const victim_id source = {
        v.study, d, {LOSS_CE, v.training.adversarial}, (v.seed + 1) % d->seeds};
    if (d->is_table)
        return gradient_step(v, x, rows, train_step(source));
    const probe direct = {ATTACK_REPLACE_ONE, x.strength};
    return predict_step(v, x, rows, word_bug_step(source, direct, rows));
}

void plan_setting(study *s, const data_set *d, setting *x)
{
    for (size_t seed = 0; x->probe.attack != ATTACK_WORST && seed < d->seeds; seed++)
        x->steps[seed] = measurement_step((victim_id){s, d, x->training, seed}, x->probe, x->rows);
}
