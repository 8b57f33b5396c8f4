#include <math.h>

#include "base/numbers.h"
#include "kernels/sets.h"
#include "tests/kernels/check.h"

static const size_t sizes[] = {1, 2, 3, 7, 8, 15, 16, 17, 36, 64, 65, 768};

void activations_match_the_scalar_twin(trial *t)
{
    enum { COUNT = 4001 };
    float *x = random_floats(t, COUNT, 0), *y = random_floats(t, COUNT, 0),
          *twin = random_floats(t, COUNT, 0);
    for (size_t i = 0; i < COUNT; i++)
        x[i] = (float)i / 200 - 10;
    memcpy(x, (float[]){NAN, -1e30f, 1e30f, -500, 500, 1e-30f}, 6 * sizeof *x);

    for (activation act = ACTIVATION_NONE; act <= ACTIVATION_GELU_TANH; act++) {
        t->kernels->finish(x, COUNT, 1, COUNT, &(epilogue){.act = act, .y = y});
        kernels_scalar.finish(x, COUNT, 1, COUNT, &(epilogue){.act = act, .y = twin});
        CHECK(t, isnan(y[0]), "activation %d turns NaN into %g", act, y[0]);
        /* The two GELUs differ by a thousand times this. */
        for (size_t i = 1; i < COUNT; i++)
            check_close(t, "y", &y[i], &twin[i], 1, 3e-7 * fmaxf(1, fabsf(twin[i])));

        const float *dy = random_floats(t, COUNT, 0.3f);
        t->kernels->activation_backward(act, x, dy, COUNT, y);
        kernels_scalar.activation_backward(act, x, dy, COUNT, twin);
        check_close(t, "dx", y + 1, twin + 1, COUNT - 1, 2e-6);
    }
}

void layer_norm_matches_the_scalar_twin(trial *t)
{
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const size_t size = sizes[s];
        float *x = random_floats(t, size, 0.01f), *twin = random_floats(t, size, 0);
        const float *gain = random_floats(t, size, 1), *bias = random_floats(t, size, 1);
        const float *dy = random_floats(t, size, 0.01f);
        float *d = random_floats(t, 2 * size, 0), *twin_d = random_floats(t, 2 * size, 0);
        t->kernels->layer_norm_backward(x, dy, size, gain, 1e-5f, d, d + size);
        kernels_scalar.layer_norm_backward(x, dy, size, gain, 1e-5f, twin_d, twin_d + size);
        check_close(t, "dx and d_gain", d, twin_d, 2 * size, 3e-6);

        kernels_scalar.layer_norm(x, size, gain, bias, 1e-5f, twin);
        t->kernels->layer_norm(x, size, gain, bias, 1e-5f, x);
        check_close(t, "y", x, twin, size, 2e-6);
    }
}

void mix_matches_the_scalar_twin(trial *t)
{
    for (size_t s = 0; s < COUNT_OF(sizes) * 4; s++) {
        const size_t size = sizes[s / 4], count = s % 4;
        float *y = random_floats(t, size, 1), *twin = random_floats(t, size, 1);
        const float *rows[] = {random_floats(t, size, 1), y, random_floats(t, size, 1)};
        const float *factors = random_floats(t, count, 1);
        kernels_scalar.mix(rows, factors, count, size, twin);
        t->kernels->mix(rows, factors, count, size, y);
        check_close(t, "y", y, twin, size, 2e-6);
    }
}

void terms_match_the_scalar_twin(trial *t)
{
    enum { MOST = 768 };
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const size_t size = sizes[s];
        float *pattern = random_floats(t, size, 1);
        for (size_t i = 0; i < size; i++)
            pattern[i] = (const float[]){0, -0.0f, pattern[i], NAN}[rng_below(&t->random, 4)];
        const float *values = random_floats(t, size, 0.05f);
        term terms[MOST], twin_terms[MOST];
        const uint32_t count = kernels_scalar.list_terms(pattern, values, size, twin_terms);
        CHECK(t,
              t->kernels->list_terms(pattern, nullptr, size, nullptr) == count &&
                  t->kernels->list_terms(pattern, values, size, terms) == count &&
                  memcmp(terms, twin_terms, count * sizeof *terms) == 0,
              "the terms of %zu columns differ", size);

        const size_t stride = size + 3;
        const term_table table = {random_floats(t, (size + 1) * stride + size, 1), stride};
        const term_run runs[] = {
            {twin_terms, count, 2}, {twin_terms, 0, 1}, {twin_terms, count / 2, 0}};
        float *y = random_floats(t, size, 1), *twin = copy_floats(t, y, size);
        kernels_scalar.add_terms(runs, COUNT_OF(runs), table, size, twin);
        t->kernels->add_terms(runs, COUNT_OF(runs), table, size, y);
        check_close(t, "y", y, twin, size, 1e-5);
    }
}

void softmax_matches_the_scalar_twin(trial *t)
{
    for (size_t s = 0; s < 2 * COUNT_OF(sizes); s++) {
        const size_t size = sizes[s / 2];
        float *x = random_floats(t, size, s % 2 ? 1000 : 2), *twin = copy_floats(t, x, size);
        kernels_scalar.softmax(twin, size);
        t->kernels->softmax(x, size);
        check_close(t, "p", x, twin, size, 3e-7);

        x[size / 2] = NAN;
        t->kernels->softmax(x, size);
        CHECK(t, isnan(x[0]), "a NaN among %zu gave %g", size, x[0]);
    }
}

void attention_matches_the_scalar_twin(trial *t)
{
    static const size_t shapes[][3] = {{1, 1, 1},    {1, 70, 64},  {2, 3, 12},   {9, 16, 26},
                                       {10, 17, 32}, {11, 64, 65}, {25, 25, 64}, {6, 130, 8}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const size_t queries = shapes[s][0], keys = shapes[s][1], size = shapes[s][2],
                     stride = size + 5;
        const size_t query_floats = queries * stride - 5, key_floats = keys * stride - 5;
        attention_head head = {
            .q = random_floats(t, query_floats, 2),
            .k = random_floats(t, key_floats, 1),
            .v = random_floats(t, key_floats, 1),
            .y = random_floats(t, query_floats, 1),
            .queries = queries,
            .keys = keys,
            .size = size,
            .stride = stride,
            .keep = s % 2 ? random_floats(t, queries * keys, 1) : nullptr,
        };
        attention_head twin = head;
        twin.y = copy_floats(t, head.y, query_floats);
        float *scratch = random_floats(t, attention_scratch_floats(keys, size, false), NAN);
        t->kernels->attention(&head, scratch);
        kernels_scalar.attention(&twin, scratch);
        check_close(t, "y", head.y, twin.y, query_floats, 5e-6);

        const attention_gradients d = {random_floats(t, query_floats, 1),
                                       random_floats(t, key_floats, 1),
                                       random_floats(t, key_floats, 1)};
        const attention_gradients twin_d = {copy_floats(t, d.q, query_floats),
                                            copy_floats(t, d.k, key_floats),
                                            copy_floats(t, d.v, key_floats)};
        scratch = random_floats(t, attention_scratch_floats(keys, size, true), NAN);
        t->kernels->attention_backward(&head, &d, scratch);
        kernels_scalar.attention_backward(&head, &twin_d, scratch);
        check_close(t, "dq", d.q, twin_d.q, query_floats, 3e-5);
        check_close(t, "dk", d.k, twin_d.k, key_floats, 3e-5);
        check_close(t, "dv", d.v, twin_d.v, key_floats, 3e-5);
    }
}
