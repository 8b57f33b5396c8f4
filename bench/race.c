#include "bench/race.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static figure summarize(double *results, size_t count)
{
    qsort(results, count, sizeof *results, ascending);
    return (figure){(results[(count - 1) / 2] + results[count / 2]) / 2, results[0],
                    results[count - 1]};
}

bool race(lap *run, void *context, size_t contestants, size_t rounds, figure *figures, error *err)
{
    assert(contestants <= MAX_CONTESTANTS && rounds >= 1 && rounds <= MAX_ROUNDS);
    double results[MAX_CONTESTANTS][1 + MAX_ROUNDS];
    for (size_t round = 0; round <= rounds; round++)
        for (size_t i = 0; i < contestants; i++)
            if (!run(context, i, &results[i][round], err))
                return false;
    for (size_t i = 0; i < contestants; i++)
        figures[i] = summarize(results[i] + 1, rounds);
    return true;
}

void print_figure(figure f, int decimals)
{
    if (f.highest == 0)
        printf(" - |");
    else
        printf(" %.*f (%.*f-%.*f) |", decimals, f.median, decimals, f.lowest, decimals, f.highest);
}
