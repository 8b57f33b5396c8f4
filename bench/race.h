/* Timing several contestants in turn, so that a machine whose speed drifts treats them alike. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { MAX_ROUNDS = 7, MAX_CONTESTANTS = 4 };

typedef struct {
    double median, lowest, highest;
} figure;

/* Does one piece of work, and times it. */
typedef bool lap(void *context, size_t contestant, double *result, error *err);

/* Fills figures[0..contestants) from `rounds` rounds, after one more that warms up. */
bool race(lap *run, void *context, size_t contestants, size_t rounds, figure *figures, error *err);

/* A cell of a Markdown table: "median (lowest-highest)". */
void print_figure(figure f, int decimals);
