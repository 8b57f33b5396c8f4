#include "base/numbers.h"
#include "base/random.h"
#include "tests/text/small_tokenizers.h"

static tokenizer_info info_of(folder f)
{
    tokenizer *t = open_folder(f);
    const tokenizer_info info = *tokenizer_describe(t);
    tokenizer_close(t);
    return info;
}

static void the_length_comes_from_the_settings(void **)
{
    assert_int_equal(info_of(bert).max_tokens, 512);
    assert_int_equal(info_of(with_settings(bert, "{\"model_max_length\":77}")).max_tokens, 77);
    assert_int_equal(info_of(with_settings(bert, "{\"max_len\":78}")).max_tokens, 78);
    assert_int_equal(info_of(with_settings(bert, "{\"model_max_length\":1e30}")).max_tokens, 512);
}

static void the_hash_follows_the_rules_and_not_the_files(void **)
{
    const folder bert_in_one_file = {{
        {"tokenizer.json",
         BYTES("{\"model\":{\"type\":\"WordPiece\",\"vocab\":{\"[UNK]\":0,\"a\":1}}}")},
        {"config.json", BYTES("{\"model_type\":\"distilbert\"}")},
    }};
    const folder older_bert = {{{"vocab.txt", BYTES("[UNK]\r\na\r\n")}}};
    assert_int_equal(info_of(bert_in_one_file).hash, info_of(older_bert).hash);
    assert_int_equal(info_of(roberta_in_one_file).hash, info_of(roberta).hash);

    const folder different[] = {
        bert,
        older_bert,
        with_settings(bert, "{\"do_lower_case\":false}"),
        with_settings(bert, "{\"additional_special_tokens\":[\"to\"]}"),
        roberta,
        with_settings(roberta, "{\"add_prefix_space\":true}"),
        with_file(roberta, "merges.txt", str_of("a b\nb o\nab o\nĠ a\no o\n")),
    };
    for (size_t i = 0; i < COUNT_OF(different); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(info_of(different[i]).hash, info_of(different[j]).hash);
}

#define WORDPIECE(settings) "\"model\":{\"type\":\"WordPiece\",\"vocab\":{\"[UNK]\":0}" settings "}"
#define BPE(settings) "\"model\":{\"vocab\":{\"a\":0},\"merges\":[]" settings "}"
#define UNIGRAM "\"model\":{\"vocab\":[[\"a\",0]],\"unk_id\":0}"
#define PRECOMPILED(base64) \
    ",\"normalizer\":{\"type\":\"Precompiled\",\"precompiled_charsmap\":\"" base64 "\"}"
#define A_21 "YWFhYWFhYWFhYWFhYWFhYWFhYWFh" /* in base64 */

typedef struct {
    const folder *base;
    file file;
    const char *words;
} bad_case;

static const folder nothing;

static void assert_all_fail(const bad_case *cases, size_t count, error_kind kind)
{
    for (const bad_case *c = cases; c < cases + count; c++) {
        error err;
        tokenizer *t;
        assert_fails(tokenizer_open(write_folder(with_file(*c->base, c->file.name, c->file.bytes)),
                                    &t, &err),
                     kind, c->words);
        assert_contains(err.message, c->file.name);
        assert_null(t);
    }
}

#define WHOLE(members) {"tokenizer.json", BYTES("{" members "}")}
#define SETTINGS(members) {"tokenizer_config.json", BYTES("{" members "}")}

static void what_is_unsupported_is_refused_by_name(void **)
{
    const folder typed = with_settings(nothing, "{\"tokenizer_class\":\"BertTokenizerFast\"}");
    const bad_case cases[] = {
        {&bert, SETTINGS("\"tokenizer_class\":\"BertJapaneseTokenizer\""), "BertJapaneseTokenizer"},
        {&bert, SETTINGS("\"truncation_side\":\"left\""), "truncation_side"},
        {&bert, SETTINGS("\"split_special_tokens\":true"), "split_special_tokens"},
        {&bert, SETTINGS("\"auto_map\":{\"AutoTokenizer\":[]}"), "auto_map"},
        {&bert, {"config.json", BYTES("{\"model_type\":\"gpt2\"}")}, "gpt2"},
        {&nothing, WHOLE("\"model\":{\"type\":\"WordLevel\"}"), "WordLevel"},
        {&typed, WHOLE(BPE("")), "BertTokenizer expects WordPiece"},
        {&typed, WHOLE(WORDPIECE(",\"continuing_subword_prefix\":\"@@\"")), "@@"},
        {&typed, WHOLE(WORDPIECE("") ",\"normalizer\":{\"type\":\"NFKC\"}"), "NFKC"},
        {&typed, WHOLE(WORDPIECE("") ",\"pre_tokenizer\":{\"type\":\"Digits\"}"), "Digits"},
        {&nothing, WHOLE(BPE(",\"dropout\":0.1")), "dropout"},
        {&nothing, WHOLE(BPE(",\"byte_fallback\":true")), "byte_fallback"},
        {&nothing, WHOLE(BPE("")), "ByteLevel"},
        {&nothing, WHOLE(BPE("") ",\"pre_tokenizer\":{\"type\":\"ByteLevel\"}"), "post_processor"},
        {&nothing, WHOLE(UNIGRAM ",\"normalizer\":{\"type\":\"NFKD\"}"), "NFKD"},
        {&nothing, WHOLE(UNIGRAM ",\"pre_tokenizer\":{\"type\":\"Metaspace\"}"), "WhitespaceSplit"},
        {&nothing, {"spiece.model", BYTES("\x12\x02\x18\x02")}, "model_type is 2"},
        {&nothing, {"spiece.model", BYTES("\x12\x03\x98\x02\x01")}, "byte_fallback"},
    };
    assert_all_fail(cases, COUNT_OF(cases), ERROR_UNSUPPORTED);
}

static void damage_is_named(void **)
{
    const bad_case cases[] = {
        {&bert, {"vocab.txt", BYTES("")}, "lacks the unknown token"},
        {&bert, {"vocab.txt", BYTES("[UNK]\n\xFF\n")}, "line 2: a token is not UTF-8"},
        {&bert, {"tokenizer_config.json", BYTES("[]")}, "expected a JSON object"},
        {&bert, {"added_tokens.json", BYTES("{\"x\":-1}")}, "valid id"},
        {&bert, {"added_tokens.json", BYTES("{\"x\":30}")}, "has the id 30, expected 18"},
        {&roberta, {"vocab.json", BYTES("{\"a\":0,\"b\":0}")}, "both have the id 0"},
        {&roberta, {"vocab.json", BYTES("{\"a\":4000000000}")}, "the id of \"a\""},
        {&roberta, {"merges.txt", BYTES("a b\nab")}, "line 2"},
        {&roberta, {"merges.txt", BYTES("b a")}, "the vocabulary lacks"},
        {&nothing, {"tokenizer.json", BYTES("{\"model\":{")}, "ends too early"},
        {&nothing, WHOLE(""), "the model is missing"},
        {&nothing, WHOLE("\"model\":{\"vocab\":[[\"a\",NaN]]}"), "finite"},
        {&nothing, WHOLE("\"model\":{\"vocab\":[[\"a\",0]],\"unk_id\":1}"), "unk_id"},
        {&nothing, WHOLE(UNIGRAM PRECOMPILED("*")), "base64"},
        {&nothing, WHOLE(UNIGRAM PRECOMPILED("/////w==")), "the precompiled map"},
        {&nothing, WHOLE(UNIGRAM PRECOMPILED("AAAAAGFh" A_21 A_21 A_21)), "limit of 64 bytes"},
        {&nothing, {"spiece.model", BYTES(ALBERT_PIECES)}, "cut short"},
        {&nothing, {"spiece.model", BYTES("\x0A\x7F")}, "cut short"},
    };
    assert_all_fail(cases, COUNT_OF(cases), ERROR_FORMAT);
}

/* Whatever opens has to give ids within its vocabulary, even for bytes that are not UTF-8. */
static bool opens_and_works(folder f, rng *r)
{
    error err;
    tokenizer *t;
    if (!tokenizer_open(write_folder(f), &t, &err))
        return false;
    static const char alphabet[] = "abo <s>'\x01\xF0\x9F\xE2\x96\x81\xCC";
    char text[40];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = alphabet[rng_below(r, sizeof alphabet)];
    id_array ids = encode(t, (str){text, sizeof text}, SIZE_MAX, false);
    for (size_t i = 0; i < ids.count; i++)
        assert_in_range(ids.items[i], 0, tokenizer_describe(t)->vocabulary_size - 1);
    array_free(&ids);
    tokenizer_close(t);
    return true;
}

static void random_damage_never_crashes(void **)
{
    enum { TRIALS = 300 };
    const folder *const folders[] = {&bert, &roberta, &roberta_in_one_file, &albert};
    rng r = {1};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t opened = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            error err;
            folder f = *folders[i];
            buffer bytes = {};
            assert_ok(buffer_append(&bytes, f.files[0].bytes, &err));
            bytes.items[rng_below(&r, bytes.count)] ^= (char)(1 << rng_below(&r, 8));
            f.files[0].bytes =
                (str){bytes.items, trial % 8 ? bytes.count : rng_below(&r, bytes.count)};
            opened += opens_and_works(f, &r);
            array_free(&bytes);
        }
        assert_in_range(opened, 1, TRIALS - 1);
    }
}

static void a_role_of_the_models_own_counts_unless_it_is_overridden(void **)
{
    const folder own = with_settings(bert, "{\"image_token\":\"<image>\"}");
    const folder overridden =
        with_file(own, "special_tokens_map.json", str_of("{\"image_token\":null}"));
    assert_int_equal(info_of(own).vocabulary_size, 19);
    assert_int_equal(info_of(overridden).vocabulary_size, 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_length_comes_from_the_settings),
        cmocka_unit_test(the_hash_follows_the_rules_and_not_the_files),
        cmocka_unit_test(what_is_unsupported_is_refused_by_name),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(random_damage_never_crashes),
        cmocka_unit_test(a_role_of_the_models_own_counts_unless_it_is_overridden),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
