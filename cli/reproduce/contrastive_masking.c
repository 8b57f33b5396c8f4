/* Gradient masking: a model looks robust only because its gradients mislead. Attacks that should be
 * weaker than the direct one then turn out stronger. */
#include "base/each.h"
#include "cli/reproduce/contrastive_account.h"

/* An attack that should not beat the direct one by more than so many points. */
typedef struct {
    attack_kind attack;
    double allowance;
} control;

typedef struct {
    attack_kind direct;
    control controls[3];
    size_t control_count;
    const char *heads, *rule;
} masking_check;

static const masking_check table_check = {
    ATTACK_PGD,
    {{ATTACK_FGSM, 0}, {ATTACK_TRANSFER, 0}, {ATTACK_RESTARTS, 5}},
    3,
    "Training|Epsilon|pgd|fgsm|transfer|restarts|Worst case|Rows|Seeds|Signs",
    "FGSM or the transferred PGD is measurably stronger than PGD itself; if a longer PGD with "
    "restarts is so by over 5 points; or if over 1% of the rows have no gradient",
};

static const masking_check text_check = {
    ATTACK_GRADIENT,
    {{ATTACK_RANDOM, 0}, {ATTACK_TRANSFER, 0}},
    2,
    "Training|Edits|gradient|random|transfer|Worst case|Rows|Seeds|Signs",
    "random edits or the transferred replace-one are measurably stronger than the gradient scorer",
};

static const setting *beside(const data_set *d, const setting *x, attack_kind attack)
{
    return find_setting(d, x->training, (probe){attack, x->probe.strength});
}

/* Whether `x` is a worst case with a seed for which the whole check has been run. */
static bool is_checked(const data_set *d, const setting *x, const masking_check *c)
{
    bool whole = x->probe.attack == ATTACK_WORST && accuracy_of(x).seeds > 0 &&
                 beside(d, x, c->direct)->rows > 0;
    for (size_t i = 0; i < c->control_count; i++)
        whole &= beside(d, x, c->controls[i].attack)->rows > 0;
    return whole;
}

/* Each model is tested alone, since masking may come with one seed only. "" for none. */
static const char *list_signs(report *r, const data_set *d, const setting *worst,
                              const masking_check *c)
{
    const setting *direct = beside(d, worst, c->direct);
    const char *signs = "";
    for (size_t seed = 0; seed < d->seeds; seed++)
        if (100 * direct->flat_rows[seed] > direct->rows)
            signs = "no gradient";
    FOR_EACH (k, c->controls, c->control_count) {
        bool is_stronger = false;
        for (size_t seed = 0; seed < d->seeds; seed++) {
            const setting one = only_seed(direct, seed);
            is_stronger |= gain_of(&one, beside(d, worst, k->attack)).low > k->allowance;
        }
        if (is_stronger)
            signs = report_format(r, "%s%s%s", signs, *signs ? ", " : "", attack_names[k->attack]);
    }
    return signs;
}

static void accuracy_cell(report *r, const data_set *d, const setting *worst, attack_kind attack)
{
    const setting paired = on_seeds_of(beside(d, worst, attack), worst);
    report_figure(r, 1, accuracy_on(&paired, worst->rows).mean);
}

static void show_rows(report *r, const data_set *d, const masking_check *c)
{
    report_table_begin(r, c->heads);
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++) {
        if (!is_checked(d, x, c))
            continue;
        const char *signs = list_signs(r, d, x, c);
        report_cell(r, "%s", training_title(r, x->training));
        report_cell(r, "%u%s", x->probe.strength, d->is_table ? "/255" : "");
        accuracy_cell(r, d, x, c->direct);
        for (size_t i = 0; i < c->control_count; i++)
            accuracy_cell(r, d, x, c->controls[i].attack);
        accuracy_cell(r, d, x, ATTACK_WORST);
        size_cells(r, accuracy_of(x));
        report_cell(r, "%s", *signs ? signs : "none");
    }
    report_table_end(r);
}

void check_masking(report *r, const data_set *d)
{
    const masking_check *c = d->is_table ? &table_check : &text_check;
    size_t checked[LOSS_COUNT] = {}, suspect[LOSS_COUNT] = {};
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++)
        if (is_checked(d, x, c)) {
            checked[x->training.loss]++;
            suspect[x->training.loss] += *list_signs(r, d, x, c) != '\0';
        }
    if (checked[LOSS_MARGINAL_CONTRASTIVE] == 0)
        return;
    report_heading(r, "Gradient masking on %s", d->title);
    report_paragraph(r,
                     "marg-contr shows signs of masking in %zu of %zu settings, and ce in %zu of "
                     "%zu. It is a sign if, for any one seed, %s. Transferred attacks are made on "
                     "another seed's ce model. The worst case includes all of these.",
                     suspect[LOSS_MARGINAL_CONTRASTIVE], checked[LOSS_MARGINAL_CONTRASTIVE],
                     suspect[LOSS_CE], checked[LOSS_CE], c->rule);
    show_rows(r, d, c);
}
