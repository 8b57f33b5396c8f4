#include "detect/rde_density.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "detect/lapack.h"

/* ---- Kernel PCA ---- */

/* Below this share of the first eigenvalue, a component is the rounding of fp32 features. */
static constexpr double LEAST_EIGENVALUE = 1e-10;

/* Less 1, which centring removes anyway, and which would drown the values of near points. */
static double kernel(const float *x, const float *y, size_t width)
{
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = 0; i < width; i++) {
        const double step = (double)x[i] - y[i];
        squares += step * step;
    }
    return expm1(-squares / (double)width);
}

static double mean_of(const double *x, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i];
    return sum / (double)count;
}

/* `means` is scratch, [points]. */
static void fill_centred_kernel(const kernel_pca *k, double *matrix, double *means)
{
    const size_t n = k->points;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            matrix[i * n + j] = matrix[j * n + i] =
                kernel(k->landmarks + i * k->width, k->landmarks + j * k->width, k->width);
    for (size_t i = 0; i < n; i++)
        means[i] = mean_of(matrix + i * n, n);
    const double overall = mean_of(means, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            matrix[i * n + j] += overall - means[i] - means[j];
}

/* The `wanted` largest, ascending: `values` has room for [size], and `vectors` is [wanted, size].
 * It spoils the matrix. */
static bool find_eigenvectors(double *matrix, int size, int wanted, double *values, double *vectors,
                              arena *memory, error *err)
{
    const int first = size - wanted + 1, work_size = 96 * size, integer_work_size = 10 * size;
    double *work = arena_alloc(memory, (size_t)work_size, sizeof *work, err);
    int *integer_work = arena_alloc(memory, (size_t)integer_work_size, sizeof(int), err);
    int *support = arena_alloc(memory, (size_t)size, 2 * sizeof *support, err);
    if (!work || !integer_work || !support)
        return false;
    const double zero = 0;
    int found, info;
    const int threads = set_blas_threads(1);
    dsyevr_("V", "I", "L", &size, matrix, &size, &zero, &zero, &first, &size, &zero, &found, values,
            vectors, &size, support, work, &work_size, integer_work, &integer_work_size, &info, 1,
            1, 1);
    set_blas_threads(threads);
    return (info == 0 && found == wanted) ||
           FAIL(err, ERROR_INPUT, "kernel PCA of the victim's features did not converge");
}

bool kernel_pca_fit(kernel_pca *k, arena *memory, error *err)
{
    const size_t n = k->points, wanted = k->components;
    double *weights = arena_alloc(memory, n, wanted * sizeof *weights, err);
    double *vectors = arena_alloc(memory, wanted, n * sizeof *vectors, err);
    double *values = arena_alloc(memory, n, sizeof *values, err);
    double *matrix = arena_alloc(memory, n, n * sizeof *matrix, err);
    if (!weights || !vectors || !values || !matrix)
        return false;
    fill_centred_kernel(k, matrix, values);
    if (!find_eigenvectors(matrix, (int)n, (int)wanted, values, vectors, memory, err))
        return false;

    size_t first = 0;
    while (first < wanted && values[first] <= fmax(0, LEAST_EIGENVALUE * values[wanted - 1]))
        first++;
    k->components = wanted - first;
    k->weights = weights;
    /* Weights that add up to zero centre a point's kernel values. */
    for (size_t c = first; c < wanted; c++) {
        const double *vector = vectors + c * n, mean = mean_of(vector, n);
        for (size_t i = 0; i < n; i++)
            weights[i * k->components + c - first] =
                (vector[i] - mean) * sqrt((double)n) / values[c];
    }
    return true;
}

void kernel_pca_project(const kernel_pca *k, const float *x, double *projected)
{
    memset(projected, 0, k->components * sizeof *projected);
    for (size_t i = 0; i < k->points; i++) {
        const double likeness = kernel(x, k->landmarks + i * k->width, k->width);
        const double *weights = k->weights + i * k->components;
#pragma omp simd
        for (size_t c = 0; c < k->components; c++)
            projected[c] += likeness * weights[c];
    }
}

/* ---- The chi-squared distribution ---- */

/* The regularized incomplete gamma function, by its power series. */
static double chi_squared_below(double x, size_t freedom)
{
    const double a = (double)freedom / 2, z = x / 2;
    double term = exp(a * log(z) - z) / tgamma(a + 1), sum = 0;
    for (int i = 1; sum + term > sum; i++) {
        sum += term;
        term *= z / (a + i);
    }
    return sum;
}

static double chi_squared_quantile(double share, size_t freedom)
{
    double low = 0, high = 4 * (double)freedom + 40;
    for (int halving = 0; halving < 60; halving++) {
        const double middle = (low + high) / 2;
        *(chi_squared_below(middle, freedom) < share ? &low : &high) = middle;
    }
    return high;
}

/* What the covariance of a Gaussian's innermost share of points falls short by (Croux and
 * Haesbroeck, 1999). */
static double shortfall(double share, size_t size)
{
    return share / chi_squared_below(chi_squared_quantile(share, size), size + 2);
}

/* ---- FastMCD (Rousseeuw and Van Driessen, 1999) ---- */

/* A start is cheap in few dimensions, and only there can the search hope to be exact. */
enum { FEWEST_STARTS = 30, STARTS_TIMES_SIZE = 600, MOST_STEPS = 30 };

static constexpr double INLIER_SHARE = 0.975;
static constexpr double RIDGE = 1e-10; /* keeps the covariance of repeated points invertible */

double gaussian_distance(const double *gaussian, size_t size, const double *x)
{
    double whitened[MOST_COMPONENTS], squares = 0;
    const double *row = gaussian + size;
    for (size_t i = 0; i < size; i++, row += size) {
        double explained = 0;
#pragma omp simd reduction(+ : explained) simdlen(8)
        for (size_t j = 0; j < i; j++)
            explained += row[j] * whitened[j];
        whitened[i] = (x[i] - gaussian[i] - explained) / row[i];
        squares += whitened[i] * whitened[i];
    }
    return squares;
}

typedef struct {
    double distance;
    const double *point;
} ranked_point;

typedef struct {
    size_t count, size;
    ranked_point *ranking; /* [count] */
    double *centred;       /* scratch, [count, size] */
    double *trial;         /* a Gaussian */
} mcd_search;

/* Fits the first `used` points of the ranking, with their covariance times `scale`. Returns the
 * logarithm of the factor's determinant; infinity if there is no factor. */
static double fit_leading(const mcd_search *s, size_t used, double scale, double *gaussian)
{
    const size_t size = s->size;
    double *mean = gaussian, *factor = gaussian + size;
    memset(gaussian, 0, gaussian_doubles(size) * sizeof *gaussian);
    for (size_t i = 0; i < used; i++)
        for (size_t j = 0; j < size; j++)
            mean[j] += s->ranking[i].point[j] / (double)used;
    for (size_t i = 0; i < used; i++)
        for (size_t j = 0; j < size; j++)
            s->centred[i * size + j] = s->ranking[i].point[j] - mean[j];
    for (size_t j = 0; j < size; j++)
        factor[j * size + j] = RIDGE;

    const int order = (int)size;
    int info;
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, order, (int)used, scale / (double)used,
                s->centred, order, 1, factor, order);
    dpotrf_("U", &order, factor, &order, &info, 1);
    double log_determinant = info == 0 ? 0 : INFINITY;
    for (size_t j = 0; info == 0 && j < size; j++)
        log_determinant += log(factor[j * size + j]);
    return log_determinant;
}

static int nearest_first(const void *left, const void *right)
{
    const ranked_point *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return (a->point > b->point) - (a->point < b->point);
}

/* By distance from the Gaussian or, without one, at random. */
static void rank(const mcd_search *s, const double *gaussian, rng *random)
{
    for (ranked_point *r = s->ranking; r < s->ranking + s->count; r++)
        r->distance =
            gaussian ? gaussian_distance(gaussian, s->size, r->point) : rng_uniform(random);
    qsort(s->ranking, s->count, sizeof *s->ranking, nearest_first);
}

/* Refitting to the nearest points never raises the determinant, so each start descends. */
static bool find_tightest(const mcd_search *s, size_t support, rng *random, double *tightest)
{
    double least = INFINITY;
    for (size_t start = 0; start < max_size(FEWEST_STARTS, STARTS_TIMES_SIZE / s->size); start++) {
        double latest = INFINITY;
        for (size_t step = 0; step < MOST_STEPS; step++) {
            rank(s, step > 0 ? s->trial : nullptr, random);
            const double reached = fit_leading(s, support, 1, s->trial);
            if (!(reached < latest - 1e-9))
                break;
            if ((latest = reached) < least) {
                least = reached;
                memcpy(tightest, s->trial, gaussian_doubles(s->size) * sizeof *tightest);
            }
        }
    }
    return least < INFINITY;
}

/* Fits anew to all the points that are no outliers of the tightest fit. */
static bool reweight(const mcd_search *s, size_t support, double *gaussian)
{
    const double limit = shortfall((double)support / (double)s->count, s->size) *
                         chi_squared_quantile(INLIER_SHARE, s->size);
    rank(s, gaussian, nullptr);
    size_t inliers = 1;
    while (inliers < s->count && s->ranking[inliers].distance < limit)
        inliers++;
    return fit_leading(s, inliers, shortfall(INLIER_SHARE, s->size), gaussian) < INFINITY;
}

bool gaussian_fit_robustly(const double *points, size_t count, size_t size, rng *random,
                           double *gaussian, error *err)
{
    arena memory = {};
    const mcd_search s = {count, size, arena_alloc(&memory, count, sizeof *s.ranking, err),
                          arena_alloc(&memory, count, size * sizeof(double), err),
                          arena_alloc(&memory, gaussian_doubles(size), sizeof(double), err)};
    bool ok = s.ranking && s.centred && s.trial;
    for (size_t i = 0; ok && i < count; i++)
        s.ranking[i].point = points + i * size;
    const size_t support = divide_up(count + size + 1, 2);
    const int threads = set_blas_threads(1);
    ok = ok && ((find_tightest(&s, support, random, gaussian) && reweight(&s, support, gaussian)) ||
                FAIL(err, ERROR_INPUT, "no Gaussian fits its features"));
    set_blas_threads(threads);
    arena_free(&memory);
    return ok;
}
