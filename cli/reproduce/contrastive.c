/* The plan: which settings a run has, and on which rows. */
#include "cli/reproduce/contrastive.h"

#include <math.h>

#include "base/numbers.h"
#include "cli/download.h"
#include "cli/reproduce/sample.h"
#include "cli/terminal.h"
#include "io/cell.h"
#include "io/classes.h"
#include "io/table.h"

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
    static const scale unsw_nb15 = {40000, 0, 4, 2, 4000, 1000};
    static const scale ag_news = {56000, 0, 4, 4, 600, 300};
    static const scale other_text = {65000, 5500000, 4, 4, 200, 0};
    return !s->quick ? full : d->is_table ? unsw_nb15 : d->seeds > 1 ? ag_news : other_text;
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

/* A sample of texts numbers its classes from 0, and so does UNSW-NB15. */
static bool read_labels(data_set *d, arena *memory, error *err)
{
    int *labels = arena_alloc(memory, d->test_rows, sizeof *labels, err);
    const table_options reading = {.label_column = "label", .may_hold_features = d->is_table};
    table *t;
    if (!labels || !table_open(d->test_path, &reading, &t, err))
        return false;
    size_t counts[MAX_CLASSES] = {}, most = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < d->test_rows; i++) {
        const table_row *row;
        ok = table_next(t, &row, err);
        const double label = ok && row ? cell_number(row->label) : NAN;
        ok = ok && ((label >= 0 && label < MAX_CLASSES) ||
                    FAIL(err, ERROR_INPUT, "%s: test row %zu has no class number as its label",
                         d->test_path, i + 1));
        if (ok)
            most = max_size(most, ++counts[labels[i] = (int)label]);
    }
    table_close(t);
    d->chance = 100 * (double)most / (double)d->test_rows;
    d->labels = ok ? labels : nullptr;
    return ok;
}

static bool draw_samples(study *s, data_set *d, data_set_paths source, error *err)
{
    plan *p = &s->plan;
    const scale size = scale_of(s, d);
    const sample_limits to_train = {size.training_rows, .seed = s->seed};
    const sample_limits to_test = {option_integer(s->options, &flag_rows) ?: size.test_rows,
                                   .seed = s->seed};
    auto const sample = d->is_table ? sample_table : sample_texts;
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
    return read_labels(d, &p->memory, err) || FAIL_AT(err, "the sample of %s", source.test);
}

/* Adversarial training on text is dear, and no part of the paper, so it is planned last. */
static void add_steps(study *s, data_set *d, bool last)
{
    for (setting *x = d->settings; d->labels && x < d->settings + d->setting_count; x++) {
        if (last != (x->training.adversarial && !d->is_table))
            continue;
        x->rows = is_extra(d, x->probe) ? d->checked_rows : d->test_rows;
        plan_setting(s, d, x);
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
        return FAIL(err, ERROR_USAGE, "--%s is not for marginal-contrastive", flag_real_logs.name);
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
