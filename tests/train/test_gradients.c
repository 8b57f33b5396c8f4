/* Whole models' gradients against finite differences. */
#include "tests/support/testing.h"

#include <math.h>

#include "base/numbers.h"
#include "models/charcnn/model.h"
#include "models/roberta/fine_tune.h"
#include "tests/support/fixed_models.h"
#include "tests/support/gradient_check.h"

static const char *const class_names[] = {"a", "b", "c"};
static const int labels[] = {2, 0, 1};

static void check_encoder(bool masked_lm, loss_kind kind)
{
    const str texts[] = {str_of("good film bad film awful"), str_of("film"),
                         str_of("bad bad good")};
    error err;
    trainable model;
    const training_start how = {masked_lm ? nullptr : class_names, COUNT_OF(class_names),
                                .threads = 1};
    assert_ok(fine_tune_open(fixed_mlm_folder(), &how, &model, &err));
    check_gradients(&model, (labelled_texts){texts, labels, COUNT_OF(texts)}, kind, 0.6);
    model.close(model.model);
}

static void an_encoder_under_each_loss(void **)
{
    for (loss_kind kind = 0; kind < LOSS_COUNT; kind++)
        check_encoder(false, kind);
}

static void a_masked_lm_with_its_tied_decoder(void **)
{
    check_encoder(true, LOSS_CE);
}

static void check_charcnn(labelled_texts texts, column_names columns)
{
    const charcnn_shape small = {160, 19, 17, .dropout = 0.25f};
    const training_start how = {class_names, COUNT_OF(class_names), .threads = 1, .training = texts,
                                .columns = columns};
    for (loss_kind kind = 0; kind < LOSS_COUNT; kind++) {
        error err;
        trainable model;
        assert_ok(charcnn_open_fresh(small, &how, &model, &err));
        check_gradients(&model, texts, kind, columns.count > 0 ? 0.27 : 0.2);
        model.close(model.model);
    }
}

static void a_charcnn_on_text(void **)
{
    const str texts[] = {
        str_of("A warm and clever film, with a cast (of 12) that is never dull; it "
               "runs long, though, and the second hour asks for more patience "
               "than the first has earned. Still: go!"),
        str_of(""), str_of("never dull, never dull, never dull, né")};
    check_charcnn((labelled_texts){texts, labels, COUNT_OF(texts)}, (column_names){});
}

static void a_charcnn_on_a_table(void **)
{
    const char *const names[] = {"a", "kind", "b", "c", "d"};
    const str rows[] = {str_of("1\tx\t0.5\t7\t0"), str_of("3\ty\t0.1\t2\t4"),
                        str_of("2\tx\t0.9\t4\t1")};
    check_charcnn((labelled_texts){rows, labels, COUNT_OF(rows)},
                  (column_names){names, COUNT_OF(names)});
}

/* x = (0, 0) is 5 from its own centre and 1 from the other, so the term is 5 / (1 + 1). */
static void the_contrastive_term_worked_by_hand(void **)
{
    error err;
    runtime r;
    assert_ok(runtime_init(&r, nullptr, 1, &err));
    pass p = pass_begin(&r, PRECISION_FP32, 1);
    parameter centres = {.values = (float[]){3, 4, 0, 1}};
    const loss l = {LOSS_MARGINAL_CONTRASTIVE, 1, 0, &centres};
    const outcome o = {{(float[]){1, 0}, 1, 2}, {(float[]){0, 0}, 1, 2}, (const int[]){0}, nullptr};
    loss_tally tally = {};
    const loss_gradients d = loss_apply(&p, &l, &o, &tally);
    assert_float_equal(tally.loss, M_LN2 + 2.5, 1e-6);
    assert_float_equal(d.logits.data[0], -0.5, 1e-6);
    assert_float_equal(d.features[0], -0.3, 1e-6);
    assert_float_equal(d.features[1], 0.85, 1e-6);
    assert_ok(pass_end(&p, &err));
    runtime_free(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_encoder_under_each_loss),
        cmocka_unit_test(a_masked_lm_with_its_tied_decoder),
        cmocka_unit_test(a_charcnn_on_text),
        cmocka_unit_test(a_charcnn_on_a_table),
        cmocka_unit_test(the_contrastive_term_worked_by_hand),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
