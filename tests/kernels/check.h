/* The kernels' tests. They are cross-compiled too, so they do without any library. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/random.h"
#include "kernels/kernels.h"

typedef struct {
    const kernel_set *kernels;
    rng random;
    arena memory; /* reset after each test */
    size_t failures;
} trial;

#define CHECK(t, condition, ...)                   \
    do {                                           \
        if (!(condition) && (t)->failures++ < 5) { \
            printf("%s:%d: ", __FILE__, __LINE__); \
            printf(__VA_ARGS__);                   \
            putchar('\n');                         \
        }                                          \
    } while (0)

/* Normal values, off any vector alignment, and ending where AddressSanitizer's poison starts. */
float *random_floats(trial *t, size_t count, float spread);
float *copy_floats(trial *t, const float *values, size_t count);

/* A NaN on either side fails. */
void check_close(trial *t, const char *what, const float *actual, const float *expected,
                 size_t count, double tolerance);

void gemm_matches_the_definition(trial *t);
void gemm_is_accurate_with_outliers_and_at_any_scale(trial *t);
void gemm_rows_ignore_neighbours_and_threads(trial *t);
void gemm_packs_a_transpose_alike(trial *t);
void gemm_passes_nan_on(trial *t);
void bf16_is_fp32_of_the_rounded_values(trial *t);
void int8_matches_the_scalar_twin_exactly(trial *t);
void int8_is_exact_at_the_extremes(trial *t);
void activations_match_the_scalar_twin(trial *t);
void layer_norm_matches_the_scalar_twin(trial *t);
void mix_matches_the_scalar_twin(trial *t);
void terms_match_the_scalar_twin(trial *t);
void softmax_matches_the_scalar_twin(trial *t);
void attention_matches_the_scalar_twin(trial *t);
void window_peaks_match_the_scalar_twin(trial *t);
void lstm_matches_the_scalar_twin_whatever_the_neighbours(trial *t);
