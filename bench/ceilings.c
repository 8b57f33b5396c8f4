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

bool report_ceilings(const settings *s, double highest[PRECISION_COUNT], error *err)
{
    spinners all = {native_ceilings(), s->threads};
    if (!all.ceilings)
        return true;
    size_t count = 0;
    while (count < MAX_CEILINGS && all.ceilings[count].name &&
           kernels_at(0)->gemm[all.ceilings[count].precision])
        count++;
    figure figures[MAX_CEILINGS];
    if (!race(spin, &all, count, ROUNDS, figures, err))
        return false;

    printf("\n## Ceilings\n\nArithmetic on registers alone, on all threads; %d rounds.\n\n"
           "| Instructions | Gop/s |\n| --- | --- |\n",
           ROUNDS);
    for (size_t i = 0; i < count; i++) {
        const ceiling *c = &all.ceilings[i];
        highest[c->precision] = fmax(highest[c->precision], figures[i].highest);
        printf("| %s |", c->name);
        print_figure(figures[i], 0);
        printf("\n");
    }
    return true;
}
