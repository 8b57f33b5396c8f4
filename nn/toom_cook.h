/* A dense convolution by Toom and Cook's method (see Lavin and Gray, 2016). Three outputs take
 * taps + 2 matrix products, where the definition takes 3 x taps:
 *
 *     y = Aᵀ [(B x) (G w)ᵀ]
 *
 * G evaluates the taps, as a polynomial, at taps + 2 points, and each point has one product. The
 * identity is exact. In fp32, seven taps round about ten times as coarsely as the definition. */
#pragma once

#include "nn/linear.h"
#include "nn/triples.h"

enum { MOST_TAPS = 7, MOST_POINTS = MOST_TAPS + TRIPLE - 1 };

/* One row for each point. */
typedef float point_matrix[MOST_POINTS][MOST_POINTS];

typedef struct {
    const linear *taps;
    size_t points, inputs, outputs;
    point_matrix a, b, g;
    packed_matrix forward[MOST_POINTS], backward[MOST_POINTS]; /* G w, and its transpose */
} toom_cook;

/* It borrows `taps`, of which there are 3 or 7. The packed weights are in `memory`. */
bool toom_cook_init(toom_cook *l, const linear *taps, size_t count, const kernel_set *kernels,
                    arena *memory, error *err);

/* `weights` are the taps' present values. */
void toom_cook_refresh(pass *p, toom_cook *l, tensor weights);

/* Both cover only the listed windows. The first fills in t->y, and the second adds to dx. */
void toom_cook_forward(pass *p, const toom_cook *l, const triples *t, window_list list);
void toom_cook_backward(pass *p, const toom_cook *l, const triples *t, window_list list, tensor dy,
                        tensor dx);
