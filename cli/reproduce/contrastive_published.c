/* Accuracies in per cent, as printed in Tables I to VI of "A Deep Marginal-Contrastive Defense
 * against Adversarial Attacks on 1D Models". Its cross-entropy figures on text are those of Gao,
 * Lanchantin, Soffa and Qi (2018). */
#include <math.h>

#include "base/numbers.h"
#include "cli/reproduce/contrastive.h"

static const struct {
    probe probe;
    double accuracy[2][LOSS_COUNT]; /* without adversarial training, and with it */
} table_one[] = {
    {{ATTACK_FGSM, WEAK}, {{49.0, 31.0, 51.0, 58.5}, {57.0, 44.0, 57.5, 65.5}}},
    {{ATTACK_PGD, WEAK}, {{40.0, 24.0, 41.5, 52.0}, {47.2, 34.0, 35.0, 58.0}}},
    {{ATTACK_FGSM, STRONG}, {{41.0, 29.0, 38.0, 52.9}, {40.5, 36.0, 53.8, 61.2}}},
    {{ATTACK_PGD, STRONG}, {{33.0, 27.3, 31.0, 48.0}, {41.0, 31.4, 27.0, 38.0}}},
};

/* Clean accuracy is cross-entropy's, from Tables III to VI. Table II has 62.0 for Amazon full. */
static const struct {
    const char *data_set;
    double clean;
    double attacked[2][ATTACK_COMBINED - ATTACK_RANDOM + 1]; /* ce and marg-contr, by scorer */
} tables_two_to_six[] = {
    {"ag_news", 90.0, {{89.3, 62.3, 30.8, 74.1, 58.6, 60.4}, {85.6, 82.9, 53.2, 85.5, 83.2, 77.0}}},
    {"amazon_full",
     61.1,
     {{61.1, 47.0, 25.6, 58.1, 32.5, 35.0}, {68.3, 62.5, 35.5, 68.0, 45.3, 45.0}}},
    {"amazon_polarity",
     95.2,
     {{93.9, 84.3, 46.4, 91.6, 70.9, 73.5}, {88.7, 93.2, 61.5, 93.2, 84.1, 89.2}}},
    {"dbpedia", 98.4, {{95.2, 92.9, 74.9, 95.7, 88.2, 88.8}, {86.1, 95.9, 98.5, 97.2, 88.3, 93.9}}},
    {"yahoo_answers",
     71.0,
     {{65.7, 43.5, 30.0, 56.8, 35.3, 36.6}, {67.1, 51.0, 51.5, 63.8, 49.0, 48.3}}},
    {"yelp_full",
     63.5,
     {{60.9, 45.7, 27.6, 51.3, 35.3, 38.2}, {60.8, 53.4, 45.0, 57.0, 51.0, 50.5}}},
    {"yelp_polarity",
     95.3,
     {{95.4, 84.8, 42.8, 86.5, 71.9, 71.1}, {88.6, 91.3, 60.5, 97.0, 77.9, 89.0}}},
    {"enron_spam",
     95.6,
     {{67.8, 69.0, 76.4, 85.1, 78.7, 75.4}, {82.9, 78.4, 83.0, 96.5, 82.4, 90.2}}},
};

static double on_unsw_nb15(training t, probe p)
{
    for (size_t i = 0; i < COUNT_OF(table_one); i++)
        if (same_probe(table_one[i].probe, p))
            return table_one[i].accuracy[t.adversarial][t.loss];
    return NAN;
}

static double on_text(const char *name, training t, probe p)
{
    const bool contrastive = t.loss == LOSS_MARGINAL_CONTRASTIVE;
    if (t.adversarial || !(contrastive || t.loss == LOSS_CE))
        return NAN;
    for (size_t i = 0; i < COUNT_OF(tables_two_to_six); i++) {
        if (strcmp(tables_two_to_six[i].data_set, name) != 0)
            continue;
        if (p.attack == ATTACK_NONE && !contrastive)
            return tables_two_to_six[i].clean;
        if (p.attack >= ATTACK_RANDOM && p.attack <= ATTACK_COMBINED && p.strength == EDITS)
            return tables_two_to_six[i].attacked[contrastive][p.attack - ATTACK_RANDOM];
    }
    return NAN;
}

double published_accuracy(const data_set *d, training t, probe p)
{
    return d->is_table ? on_unsw_nb15(t, p) : on_text(d->name, t, p);
}
