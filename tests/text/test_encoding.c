#include <sys/mman.h>

#include "base/numbers.h"
#include "base/utf8.h"
#include "buckler.h"
#include "tests/text/small_tokenizers.h"

static const folder *const one_of_each[] = {&bert, &roberta, &albert};

/* Frees the ids. */
static void assert_ids_are(id_array *ids, const char *expected)
{
    error err;
    buffer text = {};
    for (size_t i = 0; i < ids->count; i++)
        assert_ok(buffer_format(&text, &err, i > 0 ? " %d" : "%d", ids->items[i]));
    assert_str_is(buffer_str(&text), expected);
    array_free(&text);
    array_free(ids);
}

static void assert_encodes(folder f, const char *text, const char *expected)
{
    tokenizer *t = open_folder(f);
    for (int round = 0; round < 2; round++) { /* BPE remembers words */
        id_array ids = encode(t, str_of(text), SIZE_MAX, false);
        assert_ids_are(&ids, expected);
    }
    tokenizer_close(t);
}

static buffer repeated(const char *part, size_t times)
{
    error err;
    buffer text = {};
    while (times-- > 0)
        assert_ok(buffer_append(&text, str_of(part), &err));
    return text;
}

static void wordpiece_takes_the_longest_match(void **)
{
    assert_encodes(bert, "tops", "2 7 9 3");
    assert_encodes(bert, "topsy tops", "2 1 7 9 3");
}

static void wordpiece_obeys_case_and_accent_settings(void **)
{
    assert_encodes(bert, "Crème", "2 13 3");
    assert_encodes(with_settings(bert, "{\"do_lower_case\":false}"), "Crème crème", "2 14 1 3");
    assert_encodes(with_settings(bert, "{\"do_lower_case\":false,\"strip_accents\":true}"),
                   "Crème crème", "2 1 13 3");
}

static void bpe_follows_ranks_and_not_the_vocabulary(void **)
{
    assert_encodes(roberta, "abo", "0 5 8 2");
    assert_encodes(roberta, "ooo a", "0 12 7 11 2");
}

static void unigram_keeps_the_first_of_equal_paths_and_fuses_unknowns(void **)
{
    assert_encodes(albert, "o\x01o", "2 5 6 7 3");
    assert_encodes(albert, "Ä axyz", "2 8 8 1 3");
    assert_encodes(albert, " ", "2 3");
}

static void assert_masks(folder f, const char *before, const char *after, size_t max_tokens,
                         const char *expected, size_t expected_at)
{
    error err;
    tokenizer *t = open_folder(f);
    id_array ids = {};
    size_t mask_at;
    assert_ok(array_push(&ids, -1, &err));
    assert_ok(tokenizer_encode_masked(t, str_of(before), str_of(after), max_tokens, &ids, &mask_at,
                                      &err));
    assert_ids_are(&ids, expected);
    assert_int_equal(mask_at, expected_at);
    tokenizer_close(t);
}

static void the_mask_takes_the_space_before_it(void **)
{
    assert_encodes(roberta, "a <mask> a", "0 5 17 11 2");
    assert_encodes(roberta_in_one_file, "a <mask> a", "0 5 17 11 2");
    assert_masks(roberta, "a \xC2\xA0", " a", 512, "-1 0 5 17 11 2", 2);
}

static void special_tokens_around_a_mask_are_plain_text(void **)
{
    assert_masks(bert, "[MASK] ", "s", 512, "-1 2 15 17 16 4 1 3", 4);
    assert_masks(roberta, "", "<s>", 512, "-1 0 17 14 15 16 2", 1);
    assert_masks(with_settings(albert, "{\"do_lower_case\":false}"), "[MASK]", "", 512,
                 "-1 2 5 1 4 3", 3);
}

static void a_mask_past_the_cut_is_reported(void **)
{
    assert_masks(bert, "to to ", " to", 5, "-1 2 6 6 4 3", 3);
    assert_masks(bert, "to to ", " to", 4, "-1 2 6 6 3", SIZE_MAX);
}

static void a_tokenizer_may_lack_a_mask(void **)
{
    error err;
    tokenizer *t = open_folder(with_settings(bert, "{\"mask_token\":null}"));
    id_array ids = {};
    size_t mask_at;
    assert_int_equal(tokenizer_describe(t)->mask_id, -1);
    assert_fails(tokenizer_encode_masked(t, str_of(""), str_of(""), 9, &ids, &mask_at, &err),
                 ERROR_UNSUPPORTED, "no mask token");
    tokenizer_close(t);
}

static void only_a_text_that_loses_a_token_is_truncated(void **)
{
    tokenizer *t = open_folder(bert);
    id_array ids = encode(t, str_of("tops  "), 4, false);
    assert_ids_are(&ids, "2 7 9 3");
    ids = encode(t, str_of("tops"), 3, true);
    assert_ids_are(&ids, "2 7 3");
    ids = encode(t, str_of("tops"), 2, true);
    assert_ids_are(&ids, "2 3");
    tokenizer_close(t);
}

/* Reading past the first 512 KiB of these texts would crash. */
static void text_past_the_cut_is_not_read(void **)
{
    enum { READABLE = 512 << 10 };
    char *text = mmap(nullptr, TEXT_MAX_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(text, READABLE, PROT_READ | PROT_WRITE), 0);
    for (size_t i = 0; i < 2 * COUNT_OF(one_of_each); i++) {
        for (size_t at = 0; at < READABLE; at++)
            text[at] = (i % 2 ? "o " : "o<")[at % 2];
        tokenizer *t = open_folder(*one_of_each[i / 2]);
        id_array ids = encode(t, (str){text, TEXT_MAX_BYTES}, 512, true);
        assert_int_equal(ids.count, 512);
        array_free(&ids);
        tokenizer_close(t);
    }
    munmap(text, TEXT_MAX_BYTES);
}

static void long_runs_give_the_ids_they_should(void **)
{
    const struct {
        const folder *folder;
        const char *part;
        size_t times, ids;
    } runs[] = {
        {&bert, "o", 100, 100},           {&bert, "o", 101, 1},
        {&bert, "o", 200000, 1},          {&bert, "o", (257 << 10) * 3 + 5, 1},
        {&bert, "[", 600000, 600000},     {&bert, "\xCC\x81", 400000, 0},
        {&bert, " ", 600000, 0},          {&roberta, "o", 200000, 100000},
        {&roberta, "o", 600000, 300000},  {&roberta, " ", 600000, 600000},
        {&albert, "o", 200000, 100001},   {&albert, "o", 600000, 300001},
        {&albert, "\xCC\x81", 400000, 0},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        tokenizer *t = open_folder(*runs[i].folder);
        buffer text = repeated(runs[i].part, runs[i].times);
        id_array ids = encode(t, buffer_str(&text), SIZE_MAX, false);
        assert_int_equal(ids.count, runs[i].ids + 2);
        array_free(&ids);
        array_free(&text);
        tokenizer_close(t);
    }
}

static void assert_decodes(folder f, int32_t id, const char *expected)
{
    error err;
    buffer text = {};
    tokenizer *t = open_folder(f);
    assert_ok(tokenizer_decode(t, id, &text, &err));
    assert_str_is(buffer_str(&text), expected);
    array_free(&text);
    tokenizer_close(t);
}

static void tokens_decode_with_their_spaces(void **)
{
    assert_decodes(bert, 8, "##ps");
    assert_decodes(bert, 18, "");
    assert_decodes(bert, -1, "");
    assert_decodes(with_file(bert, "added_tokens.json", str_of("{\"y\":19,\"x\":18}")), 18, "x");
    assert_decodes(roberta, 11, " a");
    assert_decodes(roberta, 13, "\xEF\xBF\xBD");
    assert_decodes(albert, 8, "a");
}

static void a_batch_keeps_its_order_and_names_its_first_bad_text(void **)
{
    enum { COUNT = 100 };
    buckler_error err;
    buckler_tokenizer *t;
    assert_ok(buckler_tokenizer_open(write_folder(bert), &t, &err) == BUCKLER_OK);
    buffer words = repeated("to ", COUNT);
    buckler_text texts[COUNT];
    buckler_tokens tokens[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        texts[i] = (buckler_text){words.items, 3 * i};

    const buckler_options options = {.threads = 2};
    assert_ok(buckler_tokenize(t, texts, COUNT, &options, tokens, &err) == BUCKLER_OK);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(tokens[i].count, i + 2);
    buckler_tokens_release(tokens, COUNT);

    texts[40] = texts[90] = (buckler_text){"fine\xF0\x9F", 6};
    assert_int_equal(buckler_tokenize(t, texts, COUNT, &options, tokens, &err),
                     BUCKLER_ERROR_INPUT);
    assert_contains(err.message, "text 41: the text is not UTF-8");
    array_free(&words);
    buckler_tokenizer_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wordpiece_takes_the_longest_match),
        cmocka_unit_test(wordpiece_obeys_case_and_accent_settings),
        cmocka_unit_test(bpe_follows_ranks_and_not_the_vocabulary),
        cmocka_unit_test(unigram_keeps_the_first_of_equal_paths_and_fuses_unknowns),
        cmocka_unit_test(the_mask_takes_the_space_before_it),
        cmocka_unit_test(special_tokens_around_a_mask_are_plain_text),
        cmocka_unit_test(a_mask_past_the_cut_is_reported),
        cmocka_unit_test(a_tokenizer_may_lack_a_mask),
        cmocka_unit_test(only_a_text_that_loses_a_token_is_truncated),
        cmocka_unit_test(text_past_the_cut_is_not_read),
        cmocka_unit_test(long_runs_give_the_ids_they_should),
        cmocka_unit_test(tokens_decode_with_their_spaces),
        cmocka_unit_test(a_batch_keeps_its_order_and_names_its_first_bad_text),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
