#include "base/random.h"

#include <math.h>

uint64_t rng_next(rng *r)
{
    uint64_t z = r->state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

rng rng_stream(uint64_t seed, uint64_t index)
{
    return (rng){rng_next(&(rng){rng_next(&(rng){seed}) + index})};
}

size_t rng_below(rng *r, size_t bound)
{
    return (size_t)(((unsigned __int128)rng_next(r) * bound) >> 64);
}

void rng_permutation(rng *r, size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t j = rng_below(r, i + 1);
        if (j < i)
            order[i] = order[j];
        order[j] = i;
    }
}

double rng_uniform(rng *r)
{
    return (double)(rng_next(r) >> 11) * 0x1p-53;
}

double rng_normal(rng *r)
{
    const double radius = sqrt(-2 * log(1 - rng_uniform(r)));
    return radius * cos(2 * M_PI * rng_uniform(r));
}
