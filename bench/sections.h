/* The parts of the report. Each prints its Markdown. */
#pragma once

#include "kernels/kernels.h"

typedef struct {
    const kernel_set *kernels;
    int threads;
    const char *victim, *mlm; /* folders of random models */
} settings;

/* Also raises highest[p] to the best Gop/s of each precision, if the CPU has code for it here. */
bool report_ceilings(const settings *s, double highest[PRECISION_COUNT], error *err);
bool report_gemm(const settings *s, const double ceilings[PRECISION_COUNT], error *err);

bool report_encoder(const settings *s, error *err);
bool report_mlmd(const settings *s, error *err);
