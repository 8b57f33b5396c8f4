/* OpenBLAS has LAPACK, but no header for it. Fortran takes each string's length at the end, and
 * sees our matrices transposed. */
#pragma once

#include <cblas.h>
#include <omp.h>
#include <stddef.h>

void dpotrf_(const char *triangle, const int *size, double *a, const int *stride, int *info,
             size_t);
void dposv_(const char *triangle, const int *size, const int *sides, double *a, const int *stride,
            double *b, const int *b_stride, int *info, size_t);
void dsyevr_(const char *job, const char *range, const char *triangle, const int *size, double *a,
             const int *stride, const double *lowest, const double *highest, const int *first,
             const int *last, const double *tolerance, int *found, double *values, double *vectors,
             const int *vector_stride, int *support, double *work, const int *work_size,
             int *integer_work, const int *integer_work_size, int *info, size_t, size_t, size_t);

/* OpenBLAS takes OpenMP's count, and rounds differently with each. Returns the former one. */
static inline int set_blas_threads(int threads)
{
    const int former = omp_get_max_threads();
    omp_set_num_threads(threads);
    return former;
}
