#include "base/numbers.h"
#include "detect/words.h"
#include "tests/support/testing.h"

/* `expected` has each word in brackets, with a bar after the whitespace character before it. */
static void assert_words(const char *text, const char *expected)
{
    error err;
    buffer found = {};
    const str all = str_of(text);
    for (word w = {}; next_word(all, &w);)
        assert_ok(buffer_format(&found, &err, "[%.*s|%.*s]",
                                STR_ARGS(str_slice(all, w.space, w.start)),
                                STR_ARGS(str_slice(all, w.start, w.end))));
    assert_str_is(buffer_str(&found), expected);
    array_free(&found);
}

static void punctuation_stays_with_its_word(void **)
{
    assert_words("a fine, dull film", "[|a][ |fine,][ |dull][ |film]");
    assert_words("?!", "[|?!]");
    assert_words("isn't 'his'<br />", "[|isn't][ |'his'<br][ |/>]");
}

static void only_the_last_whitespace_character_goes_with_a_word(void **)
{
    assert_words(" \ta \r\nb  ", "[\t|a][\n|b]");
    assert_words("é \u3000😀\u00a0", "[|é][\u3000|😀]");
    assert_words("", "");
    assert_words(" \n\u2003", "");
}

static void words_end_where_the_papers_code_ends_them(void **)
{
    assert_words("a\x1cg\x1fh\xc2\x85i\u2028j", "[|a][\x1c|g][\x1f|h][\xc2\x85|i][\u2028|j]");
    assert_words("a\u200bb\ufeffc\x1b", "[|a\u200bb\ufeffc\x1b]");
}

static void continuations_and_special_tokens_delete_the_word(void **)
{
    static const struct {
        const char *token, *fill;
    } cases[] = {
        {"[UNK]", " "},
        {"[CLS]", " "},
        {"[SEP]", " "},
        {"[PAD]", " "},
        {"[MASK]", " "},
        {"##ing", " "},
        {"a[b]c", " "},
        {"[[x]", " "},
        {"cold", "cold"},
        {"a b", "ab"},
        {"#", "#"},
        {"a##b", "a##b"},
        {"</s>", "</s>"},
        {"[", "["},
        {"[]", "[]"},
        {"[a", "[a"},
        {"[@]", "[@]"},
        {"[é]", "[é]"},
        {"[unused0]", "[unused0]"},
    };
    error err;
    buffer text = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ok(buffer_format(&text, &err, "%s\n", cases[i].token));
    scratch_file("model/vocab.txt", buffer_str(&text));
    tokenizer *t;
    assert_ok(tokenizer_open(scratch_path("model"), &t, &err));

    const str earlier = str_of("## [x] ");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text.count = 0;
        assert_ok(buffer_append(&text, earlier, &err) && append_fill(t, (int32_t)i, &text, &err));
        assert_true(str_starts_with(buffer_str(&text), earlier.data));
        assert_string_equal(text.items + earlier.size, cases[i].fill);
    }
    array_free(&text);
    tokenizer_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(punctuation_stays_with_its_word),
        cmocka_unit_test(only_the_last_whitespace_character_goes_with_a_word),
        cmocka_unit_test(words_end_where_the_papers_code_ends_them),
        cmocka_unit_test(continuations_and_special_tokens_delete_the_word),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
