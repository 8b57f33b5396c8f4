#include "nn/dropout.h"

#include "base/numbers.h"

enum { STRETCH = 4096 }; /* each has its own random stream, so threads do not matter */

const float *dropout_draw(pass *p, float rate, size_t omitted, size_t count)
{
    const size_t unused = omitted % STRETCH;
    count += unused;
    float *keep = p->random && rate > 0 ? pass_alloc(p, round_up(count, 4), sizeof *keep) : nullptr;
    if (!keep)
        return nullptr;
    const uint64_t seed = rng_next(p->random);
    const uint16_t threshold = (uint16_t)(rate * 0x10000);
    const float factors[] = {0, 1 / (1 - rate)};

#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t start = 0; start < count; start += STRETCH) {
        rng r = rng_stream(seed, omitted - unused + start);
        for (size_t i = start; i < min_size(start + STRETCH, count); i += 4) {
            const uint64_t bits = rng_next(&r);
            for (size_t j = 0; j < 4; j++)
                keep[i + j] = factors[(uint16_t)(bits >> 16 * j) >= threshold];
        }
    }
    return keep + unused;
}

tensor dropout_apply(pass *p, tensor x, const float *keep, const float *residual)
{
    if (!keep && !residual)
        return x;
    const tensor y = tensor_new(p, x.rows, x.columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t row = 0; row < x.rows; row++) {
        float *out = memcpy(tensor_row(y, row), tensor_row(x, row), x.columns * sizeof *out);
#pragma omp simd
        for (size_t j = 0; j < (keep ? x.columns : 0); j++)
            out[j] *= keep[row * x.columns + j];
        if (residual)
            add_scaled(out, 1, residual + row * x.columns, x.columns);
    }
    return y;
}
