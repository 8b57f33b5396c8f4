/* The statistics of RDE: kernel PCA, and Gaussians that outliers do not sway. Fitting uses OpenBLAS
 * on one thread; using what was fitted needs no library, and threads may share it. */
#pragma once

#include "base/arena.h"
#include "base/random.h"

enum { MOST_COMPONENTS = 100 };

/* With the kernel exp(-|x - y|² / width). Components are scaled to unit variance, and not centred:
 * neither changes a Mahalanobis distance. */
typedef struct {
    size_t width, points, components;
    const float *landmarks; /* [points, width] */
    const double *weights;  /* [points, components] */
} kernel_pca;

/* Sets the weights, which live in `memory`. It lowers k->components to as many as the landmarks
 * really have, which may be none. */
bool kernel_pca_fit(kernel_pca *k, arena *memory, error *err);

/* Fills `projected`, [components]. */
void kernel_pca_project(const kernel_pca *k, const float *x, double *projected);

/* A Gaussian is its mean, [size], and then the lower Cholesky factor of its covariance,
 * [size, size]. */
static inline size_t gaussian_doubles(size_t size)
{
    return size * (size + 1);
}

/* The reweighted minimum covariance determinant estimate of `points`, [count, size]. There are more
 * points than dimensions, and their variances are not far above 1. */
bool gaussian_fit_robustly(const double *points, size_t count, size_t size, rng *random,
                           double *gaussian, error *err);

/* The squared Mahalanobis distance. */
double gaussian_distance(const double *gaussian, size_t size, const double *x);
