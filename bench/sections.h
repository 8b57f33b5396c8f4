/* The parts of the report. Each prints its Markdown. */
#pragma once

#include "bench/ceiling.h"
#include "bench/race.h"

typedef struct {
    const kernel_set *kernels;
    int threads;
    const char *victim, *mlm; /* folders of random models */
} settings;

/* In Gop/s. There are none if the CPU has no code for them here. */
typedef struct {
    const ceiling *of;
    size_t count;
    figure figures[MAX_CEILINGS];
    double highest[PRECISION_COUNT];
} ceiling_figures;

bool measure_ceilings(int threads, ceiling_figures *out, error *err);
void report_ceilings(const ceiling_figures *found);
bool report_gemm(const settings *s, const double ceilings[PRECISION_COUNT], error *err);

bool report_encoder(const settings *s, error *err);
bool report_mlmd(const settings *s, error *err);
