/* Figures with 95% intervals, all in per cent. An interval allows for the choice of test rows and,
 * given two seeds or more, for the luck of training. */
#pragma once

#include "cli/reproduce/contrastive.h"
#include "io/json.h"

typedef struct {
    double mean, low, high; /* NAN where the sample cannot support them */
    size_t rows, seeds;
} estimate;

/* Over the finished seeds, on the setting's rows or on only so many of them. */
estimate accuracy_of(const setting *x);
estimate accuracy_on(const setting *x, size_t rows);

/* How far `a` is above `b`, pair by pair, on the rows and seeds that both have. */
estimate gain_of(const setting *a, const setting *b);

/* Over cross-entropy, with or without adversarial training as `x` is. None for that loss itself. */
estimate gain_over_ce(const data_set *d, const setting *x);

/* The mean of up to eight gains from separate data sets. Its `seeds` are their number. */
estimate pool_gains(const estimate *gains, size_t count);

/* Copies with fewer seeds finished: just one, or those that `other` has finished too. */
setting only_seed(const setting *x, size_t seed);
setting on_seeds_of(const setting *x, const setting *other);

/* Whether a model of this training is not measurably better than always giving one answer. Such a
 * model is hard to fool, and that is no merit. */
bool is_at_chance(const data_set *d, training t);
