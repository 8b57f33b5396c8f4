/* The server's lanes, over a victim that stops at a gate, so that nothing here depends on time. */
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/numbers.h"
#include "cli/serve/lanes.h"
#include "io/json.h"
#include "tests/support/testing.h"

enum { DEPTH = 4, MOST_TEXTS = 300, PATIENCE_MILLISECONDS = 60000 };

/* A text is a word and a number. The number comes back as its first logit. */
typedef struct {
    order order;
    size_t first;
    buckler_text texts[MOST_TEXTS];
    arena memory;
} numbered_order;

static struct {
    service service;
    lanes *lanes;
    sem_t reached, opened;
    numbered_order orders[DEPTH + 3];
    size_t placed;
} rig;

static bool classify(void *, const buckler_text *texts, size_t count, float *logits)
{
    for (size_t i = 0; i < count; i++) {
        char start[32];
        snprintf(start, sizeof start, "%.*s", STR_ARGS(texts[i]));
        if (str_starts_with(str_of(start), "bad"))
            return false;
        if (str_starts_with(str_of(start), "gate")) {
            sem_post(&rig.reached);
            sem_wait(&rig.opened);
        }
        logits[2 * i] = strtof(strchr(start, ' '), nullptr);
        logits[2 * i + 1] = 0;
    }
    return true;
}

/* Each text is padded to `size` bytes. That at `odd` has the word, and the others "fine". */
static order *prepare(size_t count, int size, size_t odd, const char *word)
{
    numbered_order *n = &rig.orders[rig.placed];
    n->first = MOST_TEXTS * rig.placed++;
    for (size_t i = 0; i < count; i++) {
        const char *text = arena_format(&n->memory, &(error){}, "%-4s %-*zu",
                                        i == odd ? word : "fine", size - 5, n->first + i);
        assert_non_null(text);
        n->texts[i] = (buckler_text){text, (size_t)size};
    }
    n->order = (order){TASK_PREDICT, .texts = n->texts, .count = count, .owner = n};
    put_open(&n->order.results, nullptr, '[');
    return &n->order;
}

static order *place(size_t count, int size, size_t odd, const char *word)
{
    order *o = prepare(count, size, odd, word);
    assert_true(lanes_submit(rig.lanes, o));
    return o;
}

static order *place_fine(size_t count, int size)
{
    return place(count, size, 0, "fine");
}

/* Returns once the victim is stuck on it. */
static order *block(size_t count, int size)
{
    order *o = place(count, size, 0, "gate");
    sem_wait(&rig.reached);
    return o;
}

static void expect_ended(const order *o)
{
    struct pollfd bell = {lanes_bell(rig.lanes), .events = POLLIN};
    assert_int_equal(poll(&bell, 1, PATIENCE_MILLISECONDS), 1);
    assert_ptr_equal(lanes_collect(rig.lanes), o);
}

static void expect_answered(order *o)
{
    expect_ended(o);
    numbered_order *n = o->owner;
    put_close(&o->results, ']');
    const json *results = json_parse(&n->memory, buffer_str(&o->results.text), &(error){});
    assert_non_null(results);
    assert_int_equal(results->count, o->count);
    for (size_t i = 0; i < o->count; i++)
        assert_int_equal(json_integer(json_at(json_get(json_at(results, i), "logits"), 0), -1),
                         n->first + i);
}

static void release(order *blocked)
{
    sem_post(&rig.opened);
    expect_answered(blocked);
}

static void orders_that_wait_share_a_batch(void **)
{
    order *alone = block(1, 400), *first = place_fine(1, 10), *second = place_fine(1, 10);
    release(alone);
    expect_answered(first);
    expect_answered(second);
    const lane_figures figures = lanes_measure(rig.lanes, 0);
    assert_int_equal(figures.batches, 2);
    assert_int_equal(figures.texts, 3);
}

static void a_bad_text_fails_its_own_order_alone(void **)
{
    order *blocked = block(1, 400), *before = place_fine(3, 10), *bad = place(3, 10, 1, "bad"),
          *after = place_fine(3, 10);
    release(blocked);
    expect_answered(before);
    expect_ended(bad);
    assert_true(str_starts_with(str_of(bad->results.failure.message), "text 2: "));
    expect_answered(after);
}

static void short_orders_pass_a_long_text_and_a_large_order(void **)
{
    order *long_text = block(1, 5000);
    expect_answered(place_fine(200, 20));
    order *large = block(200, 20);
    expect_answered(place_fine(2, 20));
    lanes_abandon(rig.lanes, large);
    lanes_abandon(rig.lanes, long_text);
    assert_null(lanes_collect(rig.lanes)); /* the victim still reads their texts */
    sem_post(&rig.opened);
    sem_post(&rig.opened);
    for (size_t ended = 0; ended < 2;)
        ended += lanes_collect(rig.lanes) != nullptr;
    assert_in_range(large->answered, 0, large->count / 2);
}

static void a_smaller_order_overtakes_a_larger_in_its_lane(void **)
{
    order *larger = block(MOST_TEXTS, 100), *smaller = place_fine(40, 100);
    sem_post(&rig.opened);
    expect_answered(smaller);
    expect_answered(larger);
}

static void a_full_lane_refuses_until_an_order_is_abandoned(void **)
{
    order *blocked = block(1, 400), *waiting[DEPTH - 1];
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        waiting[i] = place_fine(1, 10);
    order *extra = prepare(1, 10, 0, "fine");
    assert_false(lanes_submit(rig.lanes, extra));
    expect_answered(place_fine(1, 5000));

    lanes_abandon(rig.lanes, waiting[1]);
    expect_ended(waiting[1]);
    assert_int_equal(waiting[1]->answered, 0);
    assert_true(lanes_submit(rig.lanes, extra));
    release(blocked);
    expect_answered(waiting[0]);
    expect_answered(waiting[2]);
    expect_answered(extra);
}

static int open_rig(void **)
{
    memset(&rig, 0, sizeof rig);
    const buckler_callback gated = {"gated", 2, .logits = classify};
    return sem_init(&rig.reached, 0, 0) || sem_init(&rig.opened, 0, 0) ||
           buckler_victim_wrap(&gated, &rig.service.models.victim, nullptr) ||
           !lanes_open(&rig.service, DEPTH, &rig.lanes, &(error){});
}

static int close_rig(void **)
{
    sem_post(&rig.opened); /* in case a test failed at the gate */
    sem_post(&rig.opened);
    lanes_close(rig.lanes);
    service_close(&rig.service);
    for (size_t i = 0; i < rig.placed; i++) {
        page_free(&rig.orders[i].order.results);
        arena_free(&rig.orders[i].memory);
    }
    return 0;
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(orders_that_wait_share_a_batch),
        RIGGED(a_bad_text_fails_its_own_order_alone),
        RIGGED(short_orders_pass_a_long_text_and_a_large_order),
        RIGGED(a_smaller_order_overtakes_a_larger_in_its_lane),
        RIGGED(a_full_lane_refuses_until_an_order_is_abandoned),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
