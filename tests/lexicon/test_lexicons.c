#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "lexicon/stop_words.h"
#include "lexicon/synonyms.h"
#include "lexicon/tagger.h"
#include "tests/support/testing.h"

static error err;

/* `expected` has a space after each word. */
static void assert_synonyms(const thesaurus *t, const char *word, size_t most, const char *expected)
{
    synonym_array found = {};
    buffer joined = {};
    assert_ok(thesaurus_find(t, str_of(word), most, &found, &err));
    for (size_t i = 0; i < found.count; i++)
        assert_ok(buffer_format(&joined, &err, "%.*s ", STR_ARGS(found.items[i].word)));
    assert_str_is(buffer_str(&joined), expected);
    array_free(&joined);
    array_free(&found);
}

static thesaurus *open_text(const char *text)
{
    return thesaurus_open_file(scratch_file("synonyms.tsv", str_of(text)), &err);
}

static void a_synonym_file_may_be_untidy(void **)
{
    thesaurus *t = open_text("\xEF\xBB\xBF"
                             "U\u0308bel\tschlecht\t\t mies \tschlecht\r\n\r\n"
                             "allein\r\n"
                             "\"übel\"\t\"Arg\"\tübel");
    assert_ok(t);
    assert_int_equal(thesaurus_kind_of(t), THESAURUS_FILE);
    assert_synonyms(t, "übel", SIZE_MAX, "schlecht mies Arg ");
    assert_synonyms(t, "ÜBEL", 2, "schlecht mies ");
    assert_synonyms(t, "allein", 9, "");
    assert_synonyms(t, "", 9, "");
    thesaurus_close(t);
}

static void a_bad_synonym_file_is_refused(void **)
{
    assert_fails(open_text("good,fine\nbad,poor\n"), ERROR_FORMAT, "between tabs");
    assert_fails(open_text(""), ERROR_FORMAT, "no synonyms");
    assert_fails(open_text("a\tb\n\ncaf\xE9\tbar\n"), ERROR_INPUT, "row 3: the text is not UTF-8");
    buffer text = {};
    assert_ok(buffer_format(&text, &err, "a\t%0256d", 0));
    assert_fails(open_text(text.items), ERROR_FORMAT, "row 1: a word is longer");
    text.count = 0;
    for (int i = 0; i < 1001; i++)
        assert_ok(buffer_format(&text, &err, "a\t%d\n", i));
    assert_fails(open_text(text.items), ERROR_FORMAT, "row 1001: \"a\" has more than");
    array_free(&text);
}

static void a_stop_word_file_has_one_word_a_line(void **)
{
    stop_words s = {};
    assert_ok(
        stop_words_load(&s, scratch_file("stop.txt", str_of("der\r\n\n fu\u0308r \r\n,")), &err));
    assert_true(is_stop_word(&s, str_of("der")) && is_stop_word(&s, str_of(",")));
    assert_true(is_stop_word(&s, str_of("für")));
    assert_false(is_stop_word(&s, str_of("Der")));
    stop_words_free(&s);
    assert_fails(stop_words_load(&s, scratch_file("stop.txt", str_of("der\ndie, das")), &err),
                 ERROR_FORMAT, "stop.txt: row 2: found a space");
    stop_words_free(&s);
}

static void a_missing_lexicon_says_how_to_get_it(void **)
{
    setenv("BUCKLER_DATA", scratch_path("nothing"), 1);
    setenv("WNSEARCHDIR", scratch_path("nothing"), 1);
    assert_fails(thesaurus_open_wordnet(nullptr, &err), ERROR_IO, "apt-get install wordnet-base");
    assert_fails(thesaurus_open_counterfitted(kernels_at(0), &err), ERROR_IO,
                 "buckler download counterfitted");
    assert_fails(tagger_open(&err), ERROR_IO, "buckler download pos-perceptron");
}

/* Every category gets the same files. */
static thesaurus *open_wordnet_of(const char *index, const char *data)
{
    const char *names[] = {"noun", "verb", "adj", "adv"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char name[32];
        snprintf(name, sizeof name, "dict/index.%s", names[i]);
        scratch_file(name, str_of(index));
        snprintf(name, sizeof name, "dict/data.%s", names[i]);
        scratch_file(name, str_of(data));
        snprintf(name, sizeof name, "dict/%s.exc", names[i]);
        scratch_file(name, str_of(""));
    }
    return thesaurus_open_wordnet(scratch_path("dict"), &err);
}

static void a_damaged_wordnet_is_reported(void **)
{
    const char *index = "cat n 1 0 1 0 00000000\n", *data = "00000000 05 n 02 cat 0 puss 0 000\n";
    thesaurus *t = open_wordnet_of(index, data);
    assert_ok(t);
    assert_synonyms(t, "cats", 9, "cat puss ");
    thesaurus_close(t);

    const char *damaged[][2] = {
        {"cat n 1 0 1 0 99999999\n", data},   {"cat n 1 0 1 0 00000003\n", data},
        {"cat n 2 0 2 0 00000000\n", data},   {"cat n x\n", data},
        {index, "00000000 05 n ff cat 0 pu"}, {index, ""},
    };
    synonym_array found = {};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        t = open_wordnet_of(damaged[i][0], damaged[i][1]);
        assert_ok(t);
        assert_fails(thesaurus_find(t, str_of("cat"), 9, &found, &err), ERROR_FORMAT, "damaged");
        thesaurus_close(t);
    }
    array_free(&found);
    assert_fails(open_wordnet_of("cat n 1", data), ERROR_FORMAT, "index.noun: damaged");
}

static void a_damaged_tagger_is_reported(void **)
{
    const char *cases[][4] = {
        {"[]", "", "", "classes.json.gz: not a part"},
        {"[\"NN\", 1]", "", "", "short tags"},
        {"[\"NN\"]", "{\"a\": \"DT\"}", "", "tagdict.json.gz: \"a\" has no tag"},
        {"[\"NN\"]", "{\"a\": \"NN\"}", "{\"bias\": {\"DT\": 1}}", "\"bias\" should give"},
        {"[\"NN\"]", "{\"a\": \"NN\"}", "{\"bias\": {", "weights.json.gz: the JSON ends"},
    };
    setenv("BUCKLER_DATA", scratch_path("tagger"), 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_file("tagger/lexicon/pos-perceptron-classes.json.gz", str_of(cases[i][0]));
        scratch_file("tagger/lexicon/pos-perceptron-tagdict.json.gz", str_of(cases[i][1]));
        scratch_file("tagger/lexicon/pos-perceptron-weights.json.gz", str_of(cases[i][2]));
        assert_fails(tagger_open(&err), ERROR_FORMAT, cases[i][3]);
    }
}

static thesaurus *open_with(const char *name, const char *text)
{
    setenv("BUCKLER_DATA", scratch_path("data"), 1);
    scratch_file(name, str_of(text));
    return thesaurus_open_counterfitted(kernels_at(0), &err);
}

static void the_vectors_are_preferred_and_shared_by_threads(void **)
{
    thesaurus *t = open_with("data/lexicon/counterfitted-neighbours-top8.tsv.gz", "east\tup\n");
    assert_ok(t);
    assert_int_equal(thesaurus_kind_of(t), THESAURUS_TOP8);
    thesaurus_close(t);

    const char *vectors = "data/lexicon/counterfitted-vectors.txt.gz";
    assert_fails(open_with(vectors, "east 2 0\nwest 1 x\n"), ERROR_FORMAT, "row 2");
    t = open_with(vectors, "east 2 0\nwest -1 0\nnowhere 0 0\nnorth 0 1\nnortheast 3 4\n");
    assert_ok(t);
    assert_int_equal(thesaurus_kind_of(t), THESAURUS_VECTORS);
    int right = 0;
#pragma omp parallel for num_threads(4) reduction(+ : right)
    for (int i = 0; i < 4; i++) {
        synonym_array found = {};
        error own;
        right += thesaurus_find(t, str_of("east"), 1, &found, &own) && found.count == 1 &&
                 fabsf(found.items[0].cosine - 0.6F) < 1e-6F;
        array_free(&found);
    }
    assert_int_equal(right, 4);
    assert_synonyms(t, "East", 9, "northeast nowhere north west ");
    assert_synonyms(t, "south", 9, "");
    thesaurus_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_synonym_file_may_be_untidy),
        cmocka_unit_test(a_bad_synonym_file_is_refused),
        cmocka_unit_test(a_stop_word_file_has_one_word_a_line),
        cmocka_unit_test(a_missing_lexicon_says_how_to_get_it),
        cmocka_unit_test(a_damaged_wordnet_is_reported),
        cmocka_unit_test(a_damaged_tagger_is_reported),
        cmocka_unit_test(the_vectors_are_preferred_and_shared_by_threads),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
