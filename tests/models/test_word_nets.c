/* The word-CNN's and the LSTM's gradients, and their cache of projections. */
#include "tests/support/testing.h"

#include "base/numbers.h"
#include "models/kinds.h"
#include "models/words/projection_cache.h"
#include "models/words/source.h"
#include "tests/support/gradient_check.h"

static const char *const class_names[] = {"a", "b", "c", "d"};
static const int labels[] = {2, 0, 1, 3, 0};

static training_start start_from(const str *texts, size_t count)
{
    return (training_start){class_names, COUNT_OF(class_names), .threads = 1,
                            .training = {texts, labels, count}};
}

/* Vectors set the width. Texts share starts and ends, and one is empty. */
static void check_kind(const char *name, double deviation)
{
    const str texts[] = {str_of("a good film , not a bad film"), str_of("film"), str_of(""),
                         str_of("a good plot , a bad film"), str_of("not bad , not good , a film")};
    training_start start = start_from(texts, COUNT_OF(texts));
    start.vectors = scratch_file("vectors.txt", str_of("good 1 2 3 4 5 6 7 8 9\n"));
    for (loss_kind kind = 0; kind < LOSS_COUNT; kind++) {
        error err;
        trainable model;
        assert_ok(open_trainable(name, &start, &model, &err));
        check_gradients(&model, start.training, kind, deviation);
        model.close(model.model);
    }
}

static void the_word_cnns_gradients(void **)
{
    check_kind("wordcnn", 0.2);
}

static void the_lstms_gradients(void **)
{
    check_kind("lstm", 0.3);
}

enum { QUERIES = 60, QUERY_WORDS = 6, ROOM_WORDS = 8 };

static bool ask(const word_model *m, projection_cache *cache, size_t query, float *logits)
{
    rng random = {query};
    int32_t ids[QUERY_WORDS];
    for (size_t i = 0; i < QUERY_WORDS; i++)
        ids[i] = (int32_t)rng_below(&random, cache->words);
    error err;
    pass p = pass_begin(&m->folder.runtime, PRECISION_FP32, 1);
    const word_batch batch =
        word_batch_of(&p, &m->net, &(example){ids, 1 + query % QUERY_WORDS, 0}, 1, false);
    const tensor y = projection_cache_classify(&p, cache, &batch);
    if (!p.failed)
        memcpy(logits, y.data, y.columns * sizeof *logits);
    return pass_end(&p, &err);
}

static void a_small_shared_cache_changes_no_bit(void **)
{
    error err;
    const str texts[] = {str_of("a b c d e f g h i j k l"), str_of("l k j i h g f e d c b a")};
    const training_start start = start_from(texts, COUNT_OF(texts));
    word_model m = {};
    projection_cache none, small;
    assert_ok(word_model_start(&m, "wordcnn", &start, &err));
    const size_t room = ROOM_WORDS * m.net.projection.rows * sizeof(float);
    assert_ok(projection_cache_init(&none, &m.net, 0, &m.folder.memory, &err));
    assert_ok(projection_cache_init(&small, &m.net, room, &m.folder.memory, &err));

    float expected[QUERIES][COUNT_OF(class_names)], actual[QUERIES][COUNT_OF(class_names)];
    size_t restarts = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        const size_t before = small.taken;
        assert_true(ask(&m, &none, i, expected[i]) && ask(&m, &small, i, actual[i]));
        restarts += small.taken < before;
    }
    assert_true(restarts > 0);
    assert_memory_equal(actual, expected, sizeof expected);

    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads(3) reduction(&& : ok)
    for (size_t i = 0; i < QUERIES; i++)
        ok = ok && ask(&m, &small, i, actual[i]);
    assert_true(ok);
    assert_memory_equal(actual, expected, sizeof expected);
    projection_cache_free(&none);
    projection_cache_free(&small);
    word_model_close(&m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_word_cnns_gradients),
        cmocka_unit_test(the_lstms_gradients),
        cmocka_unit_test(a_small_shared_cache_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
