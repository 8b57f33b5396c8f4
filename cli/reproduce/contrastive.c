/* The plan: which models are trained, and how each is attacked. */
#include "cli/reproduce/contrastive.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "cli/download.h"
#include "cli/reproduce/sample.h"
#include "cli/terminal.h"

/* ---- The grid ---- */

static const data_set data_sets[DATA_SET_COUNT] = {
    {"unsw_nb15", "UNSW-NB15", .is_table = true, .seeds = MOST_SEEDS},
    {"ag_news", "AG News", .seeds = MOST_SEEDS},
    {"dbpedia", "DBPedia", .seeds = 1},
    {"amazon_polarity", "Amazon polarity", .seeds = 1},
    {"amazon_full", "Amazon full", .seeds = 1},
    {"yahoo_answers", "Yahoo Answers", .seeds = 1},
    {"enron_spam", "Enron spam", .seeds = 1},
    {"yelp_polarity", "Yelp polarity", .seeds = 1},
    {"yelp_full", "Yelp full", .seeds = 1},
};

const char *const attack_names[ATTACK_COUNT] = {
    "none",        "fgsm",          "pgd",           "restarts", "random",   "gradient",
    "replace-one", "temporal-head", "temporal-tail", "combined", "transfer", "worst",
};

/* What the paper's question needs comes first. */
static const training trainings[] = {
    {LOSS_CE, false},     {LOSS_MARGINAL_CONTRASTIVE, false},
    {LOSS_CE, true},      {LOSS_MARGINAL_CONTRASTIVE, true},
    {LOSS_CENTER, false}, {LOSS_MARGINAL, false},
    {LOSS_CENTER, true},  {LOSS_MARGINAL, true},
};

static const probe table_probes[] = {
    {ATTACK_NONE, 0},          {ATTACK_FGSM, WEAK},     {ATTACK_FGSM, STRONG},
    {ATTACK_PGD, WEAK},        {ATTACK_PGD, STRONG},    {ATTACK_RESTARTS, WEAK},
    {ATTACK_RESTARTS, STRONG}, {ATTACK_TRANSFER, WEAK}, {ATTACK_TRANSFER, STRONG},
    {ATTACK_WORST, WEAK},      {ATTACK_WORST, STRONG},  {ATTACK_PGD, 2},
    {ATTACK_PGD, 4},           {ATTACK_PGD, 32},        {ATTACK_PGD, 64},
};

static const probe text_probes[] = {
    {ATTACK_NONE, 0},         {ATTACK_RANDOM, EDITS},
    {ATTACK_GRADIENT, EDITS}, {ATTACK_REPLACE_ONE, EDITS},
    {ATTACK_HEAD, EDITS},     {ATTACK_TAIL, EDITS},
    {ATTACK_COMBINED, EDITS}, {ATTACK_TRANSFER, EDITS},
    {ATTACK_WORST, EDITS},    {ATTACK_REPLACE_ONE, 5},
    {ATTACK_REPLACE_ONE, 15},
};

/* On texts the paper has the first two. AG News also gets the third, as their usual rival. */
static size_t training_count(const data_set *d)
{
    return d->is_table ? COUNT_OF(trainings) : d->seeds > 1 ? 3 : 2;
}

/* Zero is no limit. */
typedef struct {
    size_t training_rows, training_characters;
    size_t epochs, adversarial_epochs;
    size_t test_rows, checked_rows;
} scale;

static scale scale_of(const study *s, const data_set *d)
{
    static const scale full = {0, 0, 100, 100, 0, 10000};
    static const scale table = {40000, 0, 4, 2, 4000, 1000};
    static const scale ag_news = {56000, 0, 4, 4, 600, 300};
    static const scale other_text = {65000, 5500000, 4, 4, 200, 0};
    return !s->quick ? full : d->is_table ? table : d->seeds > 1 ? ag_news : other_text;
}

static const setting unplanned;

const setting *find_setting(const data_set *d, training t, probe p)
{
    for (size_t i = 0; i < d->setting_count; i++)
        if (same_training(d->settings[i].training, t) && same_probe(d->settings[i].probe, p))
            return &d->settings[i];
    return &unplanned;
}

bool has_setting(const data_set *d, training t, probe p)
{
    return find_setting(d, t, p) != &unplanned;
}

/* ---- Costs, in seconds for each row ---- */

static const double START_COST = 0.3; /* of a step, however few its rows */

static double word_bug_cost(attack_kind scorer, double length)
{
    const double per_character = scorer == ATTACK_RANDOM     ? 10e-6
                                 : scorer == ATTACK_COMBINED ? 0.55e-3
                                                             : 0.28e-3;
    return scorer == ATTACK_GRADIENT ? 15e-3 + 40e-6 * length : per_character * length;
}

/* In one epoch. A fifth of the texts are attacked, in about half of the epochs. */
static double training_cost(const data_set *d, training t)
{
    if (d->is_table)
        return t.adversarial ? 3.4e-3 : 0.7e-3;
    const double attack = 0.11 * word_bug_cost(ATTACK_GRADIENT, d->training_length);
    return 0.3e-3 + 10.5e-6 * d->training_length + (t.adversarial ? attack : 0);
}

/* An attack leaves a row once it is fooled, which is sooner without adversarial training. */
static double gradient_attack_cost(training t, probe p)
{
    const double steps = p.attack == ATTACK_FGSM       ? 2.3
                         : p.attack == ATTACK_RESTARTS ? 0.8 * LONG_STEPS * RESTARTS
                         : p.attack == ATTACK_TRANSFER ? 14
                                                       : 10;
    const bool climbs_two = loss_has_centres(t.loss) && p.attack != ATTACK_TRANSFER;
    return steps * (climbs_two ? 1.85 : 1) * (t.adversarial ? 0.34e-3 : 0.28e-3);
}

static double prediction_cost(const data_set *d)
{
    return 0.15e-3 + 3e-6 * d->test_length;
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
    if (v.training.adversarial && d->is_table) {
        step_option(p, "adversarial", "pgd");
        step_option(p, "epsilon", "%d/255", WEAK);
    } else if (v.training.adversarial) {
        step_option(p, "adversarial", "deepwordbug-original");
        step_option(p, "scorer", "gradient");
        step_option(p, "clean-epochs", "%zu", epochs / 2);
    }
    const double rows = (double)epochs * (double)d->training_rows;
    return step_end(p, "output", plan_format(p, "victims/%s", name_of(v)), "",
                    START_COST + rows * training_cost(d, v.training));
}

static const step *end_measurement(victim_id v, probe x, size_t rows, double row_cost)
{
    plan *p = &v.study->plan;
    step_option(p, "limit", "%zu", rows);
    step_setting(p, "force", NULL); /* over what a killed run left, unless that can be resumed */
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
        step_option(p, "restarts", "%d", RESTARTS);
    }
    if (source)
        step_reads(p, "transfer-from", source);
    step_setting(p, "fates", NULL);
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
        return predict_step(v, x, rows, NULL);
    if (x.attack != ATTACK_TRANSFER)
        return d->is_table ? gradient_step(v, x, rows, NULL) : word_bug_step(v, x, rows);

    /* Another seed's, so that no loss shares its first weights with the source. */
    const victim_id source = {
        v.study, d, {LOSS_CE, v.training.adversarial}, (v.seed + 1) % d->seeds};
    if (d->is_table)
        return gradient_step(v, x, rows, train_step(source));
    const probe direct = {ATTACK_REPLACE_ONE, x.strength};
    return predict_step(v, x, rows, word_bug_step(source, direct, rows));
}

/* ---- Choosing the settings ---- */

/* The probes that cover only the checked rows: those for a curve and, on a table, for masking. */
static bool is_extra(const data_set *d, probe x)
{
    if (x.attack == ATTACK_NONE)
        return false;
    return d->is_table ? x.attack > ATTACK_PGD || (x.strength != WEAK && x.strength != STRONG)
                       : x.strength != EDITS;
}

static bool is_wanted(const study *s, const data_set *d, probe x)
{
    const bool transfers = x.attack == ATTACK_TRANSFER;
    if ((d->seeds == 1 && (transfers || is_extra(d, x))) ||
        (transfers && !study_wants(s, &flag_only_victim, loss_names[LOSS_CE])))
        return false;
    return x.attack == ATTACK_NONE || x.attack == ATTACK_WORST ||
           study_wants(s, &flag_only_attack, attack_names[x.attack]);
}

static bool choose_settings(study *s, data_set *d, error *err)
{
    const probe *probes = d->is_table ? table_probes : text_probes;
    const size_t count = d->is_table ? COUNT_OF(table_probes) : COUNT_OF(text_probes);
    d->settings = arena_zalloc(&s->plan.memory, training_count(d), count * sizeof(setting), err);
    if (!d->settings)
        return false;
    bool is_attacked = false;
    for (const training *t = trainings; t < trainings + training_count(d); t++)
        for (const probe *x = probes; x < probes + count; x++)
            if (study_wants(s, &flag_only_victim, loss_names[t->loss]) && is_wanted(s, d, *x)) {
                d->settings[d->setting_count++] = (setting){*t, .probe = *x};
                is_attacked |= x->attack != ATTACK_NONE && x->attack != ATTACK_WORST;
            }
    if (!is_attacked || !study_wants(s, &flag_only_data_set, d->name))
        d->setting_count = 0;
    return true;
}

/* A Char-CNN reads 1,014 characters at most, and longer texts are taken to be as common as in an
 * exponential distribution. */
static double characters_read(text_sample sample)
{
    return sample.mean_bytes > 0 ? -sample.mean_bytes * expm1(-1014 / sample.mean_bytes) : 0;
}

static bool draw_samples(study *s, data_set *d, data_set_paths source, error *err)
{
    plan *p = &s->plan;
    const scale size = scale_of(s, d);
    const sample_limits to_train = {size.training_rows, .seed = s->seed};
    const sample_limits to_test = {option_integer(s->options, &flag_rows) ?: size.test_rows,
                                   .seed = s->seed};
    __auto_type const sample = d->is_table ? sample_table : sample_texts;
    text_sample train, test;
    if (!sample(p, plan_format(p, "%s-train", d->name), source.train, to_train, &train, err) ||
        !sample(p, plan_format(p, "%s-test", d->name), source.test, to_test, &test, err))
        return false;

    d->training_path = train.path;
    d->training_length = characters_read(train);
    d->training_rows = train.rows;
    if (size.training_characters > 0 &&
        (double)train.rows * d->training_length > (double)size.training_characters)
        d->training_rows = (size_t)((double)size.training_characters / d->training_length);
    d->epochs = size.epochs;
    d->adversarial_epochs = size.adversarial_epochs;
    d->test_path = test.path;
    d->test_length = characters_read(test);
    d->test_rows = test.rows;
    d->checked_rows = min_size(test.rows, size.checked_rows);
    return true;
}

/* Adversarial training on text is dear, and no part of the paper, so it is planned last. */
static void add_steps(study *s, data_set *d, bool last)
{
    for (setting *x = d->settings; d->test_path && x < d->settings + d->setting_count; x++) {
        if (last != (x->training.adversarial && !d->is_table))
            continue;
        x->rows = is_extra(d, x->probe) ? d->checked_rows : d->test_rows;
        for (size_t seed = 0; x->probe.attack != ATTACK_WORST && seed < d->seeds; seed++)
            x->steps[seed] =
                measurement_step((victim_id){s, d, x->training, seed}, x->probe, x->rows);
    }
}

/* A data set that cannot be had or read is left out, with the reason. */
static void gather_rows(study *s, data_set *d)
{
    data_set_paths source;
    error cause;
    if (!find_data_set(d->name, &s->plan.memory, &source, &cause) ||
        !draw_samples(s, d, source, &cause)) {
        warning("%s is not run: %s", d->title, cause.message);
        d->obstacle = plan_format(&s->plan, "%s", cause.message);
    }
}

static bool make_plan(study *s, error *err)
{
    if (option_given(s->options, &flag_real_logs))
        return FAIL(err, ERROR_USAGE, "--%s is for mlmd alone", flag_real_logs.name);
    data_set *sets = s->state = arena_alloc(&s->plan.memory, 1, sizeof data_sets, err);
    if (!sets)
        return false;
    for (size_t i = 0; i < DATA_SET_COUNT; i++) {
        sets[i] = data_sets[i];
        if (!choose_settings(s, &sets[i], err))
            return false;
        if (sets[i].setting_count > 0)
            gather_rows(s, &sets[i]);
        add_steps(s, &sets[i], false);
    }
    add_steps(s, &sets[AG_NEWS], true);
    return true;
}

const paper marginal_contrastive_paper = {
    .name = "marginal-contrastive",
    .title = "The marginal-contrastive loss, reproduced",
    .data_sets = "unsw_nb15|ag_news|dbpedia|amazon_polarity|amazon_full|yahoo_answers|enron_spam|"
                 "yelp_polarity|yelp_full",
    .victims = "ce|center|marginal|marg-contr",
    .attacks = "fgsm|pgd|restarts|transfer|random|gradient|replace-one|temporal-head|"
               "temporal-tail|combined",
    .make_plan = make_plan,
    .give_account = give_contrastive_account,
};
