#include "cli/reproduce/contrastive_results.h"

#include <math.h>

#include "base/numbers.h"
#include "eval/metrics.h"

enum { FEWEST_PAIRS = 20 }; /* for the normal approximation to a gain */

/* Student's t at 97.5%, for the mean of so many values. */
static const double student[DATA_SET_COUNT] = {
    0, 0, 12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912, 2.364624,
};

static const estimate unknown = {NAN, NAN, NAN, 0, 0};

/* The square of half of their mean's interval. Zero for a single value. */
static double squared_reach(const double *values, size_t count, double mean)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - mean, 2);
    return count > 1 ? pow(student[count], 2) * squares / (double)(count * (count - 1)) : 0;
}

/* Of a table [seeds, rows] of a's outcomes, less b's if there is a b. */
typedef struct {
    size_t rows, seeds;
    double mean;
    double row_squares; /* the sum over rows of (the row's mean - mean)² */
    double seed_reach;  /* squared */
} spread;

static spread spread_of(const setting *a, const setting *b, size_t rows)
{
    size_t seeds[MOST_SEEDS];
    spread s = {.rows = rows};
    for (size_t seed = 0; seed < MOST_SEEDS; seed++)
        if (a->correct[seed] && (!b || b->correct[seed]))
            seeds[s.seeds++] = seed;
    if (s.seeds == 0)
        return s;

    double by_seed[MOST_SEEDS] = {}, sum = 0, squares = 0;
    for (size_t i = 0; i < rows; i++) {
        double row = 0;
        for (size_t k = 0; k < s.seeds; k++) {
            const int value = a->correct[seeds[k]][i] - (b && b->correct[seeds[k]][i]);
            by_seed[k] += value / (double)rows;
            row += value;
        }
        sum += row;
        squares += row * row;
    }
    s.mean = sum / (double)(rows * s.seeds);
    s.row_squares = (squares - sum * sum / (double)rows) / (double)(s.seeds * s.seeds);
    s.seed_reach = squared_reach(by_seed, s.seeds, s.mean);
    return s;
}

estimate accuracy_on(const setting *x, size_t rows)
{
    const spread s = spread_of(x, nullptr, min_size(rows, x->rows));
    if (s.seeds == 0)
        return unknown;
    const double variance = s.row_squares / pow((double)s.rows, 2) + s.seed_reach / (Z_95 * Z_95);
    const interval range = interval_95(s.mean, variance, s.rows);
    return (estimate){100 * s.mean, 100 * range.low, 100 * range.high, s.rows, s.seeds};
}

estimate accuracy_of(const setting *x)
{
    return accuracy_on(x, x->rows);
}

static estimate gain_within(double mean, double reach, size_t rows, size_t seeds)
{
    if (rows < FEWEST_PAIRS)
        return (estimate){mean, NAN, NAN, rows, seeds};
    return (estimate){mean, fmax(mean - reach, -100), fmin(mean + reach, 100), rows, seeds};
}

/* One imagined row for each side keeps a width where the two never differ. */
estimate gain_of(const setting *a, const setting *b)
{
    const spread s = spread_of(a, b, min_size(a->rows, b->rows));
    if (s.seeds == 0)
        return unknown;
    const double row_reach = Z_95 * Z_95 * (s.row_squares + 2) / pow((double)s.rows, 2);
    return gain_within(100 * s.mean, 100 * sqrt(row_reach + s.seed_reach), s.rows, s.seeds);
}

estimate gain_over_ce(const data_set *d, const setting *x)
{
    const training rival = {LOSS_CE, x->training.adversarial};
    return x->training.loss == LOSS_CE ? unknown : gain_of(x, find_setting(d, rival, x->probe));
}

/* Each gain has its own rows and its own training, so their spread holds both. */
estimate pool_gains(const estimate *gains, size_t count)
{
    if (count < 2)
        return count > 0 ? gains[0] : unknown;
    double means[DATA_SET_COUNT], mean = 0, row_reach = 0;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        mean += (means[i] = gains[i].mean) / (double)count;
        row_reach += pow((gains[i].high - gains[i].low) / 2 / (double)count, 2);
        rows += gains[i].rows;
    }
    if (isnan(row_reach))
        return (estimate){mean, NAN, NAN, rows, count};
    /* They can agree by chance, but the mean is no surer than their rows allow. */
    return gain_within(mean, sqrt(fmax(squared_reach(means, count, mean), row_reach)), rows, count);
}

setting only_seed(const setting *x, size_t seed)
{
    setting one = {x->training, x->probe, .rows = x->rows};
    one.correct[seed] = x->correct[seed];
    return one;
}

setting on_seeds_of(const setting *x, const setting *other)
{
    setting paired = *x;
    for (size_t seed = 0; seed < MOST_SEEDS; seed++)
        paired.correct[seed] = other->correct[seed] ? x->correct[seed] : nullptr;
    return paired;
}

bool is_at_chance(const data_set *d, training t)
{
    const setting *clean = find_setting(d, t, (probe){ATTACK_NONE, 0});
    for (size_t seed = 0; seed < d->seeds; seed++) {
        const setting one = only_seed(clean, seed);
        if (one.correct[seed] && !(accuracy_of(&one).low > d->chance))
            return true;
    }
    return false;
}
