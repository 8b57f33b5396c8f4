/* What the figures say. The comparisons and their rules are fixed here, before any result. */
#include <math.h>

#include "base/each.h"
#include "cli/reproduce/contrastive_account.h"

typedef enum { WINS, LOSES, UNCLEAR, NOT_RUN, AT_CHANCE, TOO_FEW, FINDING_COUNT } finding;

static const char *const finding_names[FINDING_COUNT] = {
    "wins", "loses", "unclear", "not run", "at chance", "too few runs or rows",
};

/* One run of each says nothing of the luck of training. */
static finding judge_gain(estimate gain)
{
    if (gain.seeds < 2 || isnan(gain.low))
        return gain.seeds == 0 ? NOT_RUN : TOO_FEW;
    return gain.low > 0 ? WINS : gain.high < 0 ? LOSES : UNCLEAR;
}

typedef struct {
    estimate gain;
    finding finding;
} contest;

static contest compare(const data_set *d, training a, training b, probe p)
{
    const estimate gain = gain_of(find_setting(d, a, p), find_setting(d, b, p));
    const bool is_void = gain.seeds > 0 && (is_at_chance(d, a) || is_at_chance(d, b));
    return (contest){gain, is_void ? AT_CHANCE : judge_gain(gain)};
}

/* ---- Does it win? ---- */

enum { MOST_COMPARISONS = 6 };

typedef struct {
    const char *where;
    contest result;
    double plain, contrastive, published_gain;
} comparison;

typedef struct {
    comparison items[MOST_COMPARISONS];
    size_t count;
} comparisons;

/* Under whichever of the run's attacks the paper found strongest. */
static double published_worst(const data_set *d, training t, unsigned strength)
{
    double worst = NAN;
    for (probe p = {ATTACK_FGSM, strength}; p.attack < ATTACK_COUNT; p.attack++)
        if (has_setting(d, t, p))
            worst = fmin(worst, published_accuracy(d, t, p));
    return worst;
}

static comparison compare_losses(const data_set *d, const setting *worst)
{
    const training ours = worst->training, rival = {LOSS_CE, ours.adversarial};
    const unsigned strength = worst->probe.strength;
    comparison c = {
        d->title,
        compare(d, ours, rival, worst->probe),
        .published_gain = published_worst(d, ours, strength) - published_worst(d, rival, strength),
    };
    const setting paired = on_seeds_of(worst, find_setting(d, rival, worst->probe));
    c.contrastive = accuracy_of(&paired).mean;
    c.plain = c.contrastive - c.result.gain.mean;
    return c;
}

static void add_seeded(report *r, comparisons *all, const data_set *d)
{
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++) {
        if (x->probe.attack != ATTACK_WORST || x->training.loss != LOSS_MARGINAL_CONTRASTIVE)
            continue;
        comparison *c = &all->items[all->count++];
        *c = compare_losses(d, x);
        if (d->is_table)
            c->where = report_format(r, "%s, %u/255%s", d->title, x->probe.strength,
                                     x->training.adversarial ? ", adversarial" : "");
    }
}

/* The sets with one seed count together, each as one run. */
static void add_pooled(report *r, comparisons *all, const data_set *sets)
{
    const probe worst = {ATTACK_WORST, EDITS};
    estimate gains[DATA_SET_COUNT];
    comparison sum = {.where = "The other text sets"};
    size_t planned = 0, count = 0;
    finding lack = NOT_RUN;
    for (const data_set *d = sets; d < sets + DATA_SET_COUNT; d++) {
        if (d->seeds > 1 || !has_setting(d, PLAIN_CONTRASTIVE, worst))
            continue;
        planned++;
        const comparison c = compare_losses(d, find_setting(d, PLAIN_CONTRASTIVE, worst));
        if (c.result.finding == AT_CHANCE)
            lack = AT_CHANCE;
        if (c.result.finding == NOT_RUN || c.result.finding == AT_CHANCE)
            continue;
        gains[count++] = c.result.gain;
        sum.where = c.where;
        sum.plain += c.plain;
        sum.contrastive += c.contrastive;
        sum.published_gain += c.published_gain;
    }
    const estimate gain = pool_gains(gains, count);
    const double share = count > 0 ? 1 / (double)count : NAN;
    if (planned > 0)
        all->items[all->count++] = (comparison){
            count > 1 ? report_format(r, "Mean of %zu other text sets", count) : sum.where,
            {gain, count > 0 ? judge_gain(gain) : lack},
            share * sum.plain,
            share * sum.contrastive,
            share * sum.published_gain,
        };
}

static void give_answer(report *r, const comparisons *all, bool is_finished)
{
    size_t found[FINDING_COUNT] = {}, overstated = 0;
    ARRAY_EACH (c, all) {
        found[c->result.finding]++;
        overstated += c->result.finding <= UNCLEAR && c->published_gain > c->result.gain.high;
    }
    const size_t judged = found[WINS] + found[LOSES] + found[UNCLEAR];
    if (judged == 0) {
        report_paragraph(r,
                         "This run cannot tell%s. That takes both losses, above chance, on two "
                         "seeds or two data sets.",
                         is_finished ? "" : " yet");
        return;
    }
    const char *answer = found[WINS] == judged + found[AT_CHANCE] ? "Yes"
                         : found[WINS] > 0                        ? "Only in part"
                         : found[LOSES] > 0                       ? "No"
                                                                  : "Not measurably";
    report_paragraph(r,
                     "%s. Of %zu comparison%s, it wins %zu and loses %zu; in %zu, the interval "
                     "includes zero. In %zu, the paper's gain is above our whole interval.%s%s",
                     answer, judged, plural(judged), found[WINS], found[LOSES], found[UNCLEAR],
                     overstated,
                     judged < all->count
                         ? report_format(r, " %zu more could not be judged.", all->count - judged)
                         : "",
                     is_finished ? "" : " The run is not finished, so this may change.");
}

static void show_comparisons(report *r, const comparisons *all)
{
    report_table_begin(r, "Worst case on|ce|marg-contr|Gain|Paper|Rows|Runs|Finding");
    ARRAY_EACH (c, all) {
        const estimate gain = c->result.gain;
        report_cell(r, "%s", c->where);
        report_figure(r, 1, c->plain);
        report_figure(r, 1, c->contrastive);
        report_estimate(r, 1, gain.mean, gain.low, gain.high);
        report_figure(r, 1, c->published_gain);
        size_cells(r, gain);
        report_cell(r, "%s", finding_names[c->result.finding]);
    }
    report_table_end(r);
    if (all->count > 0)
        report_paragraph(r, "In the worst case, a row counts only if the model is right about it "
                            "when clean and under every attack of this run. Gains are paired by "
                            "row and by seed, and no interval is widened for there being several. "
                            "The paper's gain is between each loss's lowest published accuracy.");
}

/* ---- Which training? ---- */

/* The most robust of those that beat plain cross-entropy, if any do. Another loss must also beat
 * cross-entropy under adversarial training, to be worth adding to that. */
static training choose_training(const data_set *d, probe worst)
{
    const training adversarial_ce = {LOSS_CE, true};
    training best = PLAIN_CE;
    double most = 0;
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++) {
        const contest c = compare(d, x->training, PLAIN_CE, worst);
        if (same_probe(x->probe, worst) && c.finding == WINS && c.gain.mean > most) {
            best = x->training;
            most = c.gain.mean;
        }
    }
    const bool is_enough = best.adversarial &&
                           compare(d, adversarial_ce, PLAIN_CE, worst).finding == WINS &&
                           compare(d, best, adversarial_ce, worst).finding != WINS;
    return is_enough ? adversarial_ce : best;
}

static const char *adversarial_flags(report *r, const data_set *d)
{
    const adversary chosen = adversary_of(d);
    const char *flags = "";
    ARRAY_EACH (o, &chosen)
        flags = report_format(r, "%s --%s %s", flags, o->flag, o->value);
    return flags;
}

static void show_choice(report *r, const data_set *d, probe worst)
{
    const training best = choose_training(d, worst);
    const char *where = d->is_table ? report_format(r, "%s at %u/255", d->title, WEAK) : d->title;
    if (same_training(best, PLAIN_CE)) {
        report_paragraph(r, "On %s, no finished training is measurably more robust than plain ce.",
                         where);
        return;
    }
    report_paragraph(r,
                     "On %s, train with --loss %s%s. Against plain ce, that gains %s in the worst "
                     "case, and changes the clean accuracy by %s.",
                     where, loss_names[best.loss], best.adversarial ? adversarial_flags(r, d) : "",
                     estimate_text(r, compare(d, best, PLAIN_CE, worst).gain),
                     estimate_text(r, compare(d, best, PLAIN_CE, CLEAN).gain));
    if (best.adversarial && d->adversarial_epochs != d->epochs)
        report_paragraph(r, "Adversarial training had %zu epochs here, and the other %zu.",
                         d->adversarial_epochs, d->epochs);
}

static void recommend(report *r, const data_set *d)
{
    const probe worst = {ATTACK_WORST, d->is_table ? WEAK : EDITS};
    bool has_rival = false;
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++)
        has_rival |= !same_training(x->training, PLAIN_CE) &&
                     compare(d, x->training, PLAIN_CE, worst).finding <= UNCLEAR;
    if (!has_rival)
        return;
    report_heading(r, "Which training to use on %s", d->title);
    show_choice(r, d, worst);
    report_table_begin(r, "Training|Clean|Worst case|Gain over plain ce|Rows attacked|Seeds");
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++) {
        if (!same_probe(x->probe, worst))
            continue;
        const estimate gain = compare(d, x->training, PLAIN_CE, worst).gain;
        const bool is_base = same_training(x->training, PLAIN_CE);
        report_cell(r, "%s", training_title(r, x->training));
        estimate_cell(r, accuracy_of(find_setting(d, x->training, CLEAN)));
        estimate_cell(r, accuracy_of(x));
        report_estimate(r, 1, is_base ? NAN : gain.mean, gain.low, gain.high);
        size_cells(r, accuracy_of(x));
    }
    report_table_end(r);
}

void give_verdict(report *r, const data_set *sets, bool is_finished)
{
    comparisons all = {};
    add_seeded(r, &all, &sets[UNSW_NB15]);
    add_seeded(r, &all, &sets[AG_NEWS]);
    add_pooled(r, &all, sets);
    report_heading(r, "Does marg-contr beat cross-entropy?");
    give_answer(r, &all, is_finished);
    show_comparisons(r, &all);
    recommend(r, &sets[UNSW_NB15]);
    recommend(r, &sets[AG_NEWS]);
}
