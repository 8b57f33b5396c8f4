#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "bench/ceiling.h"
#include "bench/race.h"
#include "bench/sections.h"

enum { ROUNDS = 7, TURNS = 20 * 1000 * 1000 };

/* Those of the CPU's best instruction set, whichever is being timed. */
static const ceiling *native_ceilings(void)
{
    static const struct {
        const char *prefix;
        const ceiling *ceilings;
    } tables[] = {
#if defined(__x86_64__)
        {"avx512", ceilings_avx512},
        {"avx2", ceilings_avx2},
#elif defined(__aarch64__)
        {"neon", ceilings_neon},
#endif
        {"", nullptr},
    };
    size_t i = 0;
    while (strncmp(kernels_at(0)->name, tables[i].prefix, strlen(tables[i].prefix)) != 0)
        i++;
    return tables[i].ceilings;
}

typedef struct {
    const ceiling *ceilings;
    int threads;
} spinners;

static bool spin(void *context, size_t contestant, double *gops, error *)
{
    const spinners *s = context;
    const ceiling *c = &s->ceilings[contestant];
    const double start = clock_seconds();
#pragma omp parallel num_threads(s->threads)
    c->spin(TURNS);
    *gops = 1e-9 * TURNS * (double)c->operations * s->threads / (clock_seconds() - start);
    return true;
}

bool measure_ceilings(int threads, ceiling_figures *out, error *err)
{
    *out = (ceiling_figures){.of = native_ceilings()};
    while (out->of && out->count < MAX_CEILINGS && out->of[out->count].name &&
           kernels_at(0)->gemm[out->of[out->count].precision])
        out->count++;
    if (out->count > 0 &&
        !race(spin, &(spinners){out->of, threads}, out->count, ROUNDS, out->figures, err))
        return false;
    for (size_t i = 0; i < out->count; i++) {
        double *highest = &out->highest[out->of[i].precision];
        *highest = fmax(*highest, out->figures[i].highest);
    }
    return true;
}

void report_ceilings(const ceiling_figures *found)
{
    if (found->count > 0)
        printf("\n## Ceilings\n\nArithmetic on registers alone, on all threads; %d rounds.\n\n"
               "| Instructions | Gop/s |\n| --- | --- |\n",
               ROUNDS);
    for (size_t i = 0; i < found->count; i++) {
        printf("| %s |", found->of[i].name);
        print_figure(found->figures[i], 0);
        printf("\n");
    }
}
