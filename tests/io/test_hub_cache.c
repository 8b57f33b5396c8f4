#include "io/hub_cache.h"

#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/hub_settings.h"
#include "tests/support/testing.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define SNAPSHOT "snapshots/" COMMIT "/"

static int use_scratch_cache(void **)
{
    scratch_file("runs/first/config.json", str_of("{}"));
    return setenv("HF_HUB_CACHE", scratch_path("hub"), 1) || chdir(scratch_path("."));
}

static void put(const char *repo, const char *file, const char *text)
{
    char name[256];
    snprintf(name, sizeof name, "hub/models--%s/%s", repo, file);
    scratch_file(name, str_of(text));
}

static bool is_at(const char *name, bool with_weights, const char *ending, error *err)
{
    buffer folder = {};
    const bool found = hub_locate(name, with_weights, &folder, err);
    assert_true(!found || str_ends_with(buffer_str(&folder), ending));
    array_free(&folder);
    return found;
}

static void a_snapshot_counts_only_once_it_is_whole(void **)
{
    static const char *const steps[][3] = {
        {"not in Hugging Face's cache", "refs/main", "../.."},
        {"not in Hugging Face's cache", "refs/main", COMMIT},
        {"lacks config.json", SNAPSHOT "config.json", "{}"},
        {"lacks the tokenizer", SNAPSHOT "vocab.json", "{}"},
        {"lacks merges.txt", SNAPSHOT "merges.txt", ""},
        {"lacks tokenizer_config.json", ".no_exist/" COMMIT "/tokenizer_config.json", ""},
        {"lacks the weights", SNAPSHOT "pytorch_model.bin.index.json",
         "{\"weight_map\": {\"v\": \"1.bin\", \"w\": \"2.bin\"}}"},
        {"lacks 1.bin", SNAPSHOT "1.bin", ""},
        {"lacks 2.bin", SNAPSHOT "2.bin", ""},
    };
    error err;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_int_equal(is_at("owner/model", false, COMMIT, &err), i >= 6);
        assert_fails(is_at("owner/model", true, COMMIT, &err), ERROR_NOT_CACHED, steps[i][0]);
        put("owner--model", steps[i][1], steps[i][2]);
    }
    assert_ok(is_at("owner/model", true, "models--owner--model/snapshots/" COMMIT, &err));
}

static void put_tokenizer(const char *repo)
{
    put(repo, "refs/main", COMMIT);
    put(repo, SNAPSHOT "config.json", "{}");
    put(repo, SNAPSHOT "tokenizer.json", "{}");
    put(repo, SNAPSHOT "tokenizer_config.json", "{}");
}

static void old_and_full_names_find_each_other(void **)
{
    error err;
    put_tokenizer("roberta-base");
    put_tokenizer("google-bert--bert-base-cased");
    assert_ok(is_at("FacebookAI/roberta-base", false, "--roberta-base/snapshots/" COMMIT, &err));
    assert_ok(is_at("bert-base-cased", false, "--bert-base-cased/snapshots/" COMMIT, &err));
    assert_fails(is_at("stranger/roberta-base", false, "", &err), ERROR_NOT_CACHED, "not in");
}

static void a_mistyped_path_is_no_hub_name(void **)
{
    static const char *const paths[] = {
        "runs/frist", "./frist", "/frist", "frist", "a/b/c", "a/b/", "../b", "a/b c", "a/b--c", "",
    };
    error err;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_fails(is_at(paths[i], true, "", &err), ERROR_IO, "no such folder");
    assert_fails(is_at("runs/first/config.json", true, "", &err), ERROR_IO, "a file, where");
    assert_ok(is_at("runs/first", true, "runs/first", &err));
}

static void each_variable_overrides_the_last(void **)
{
    static const char *const steps[][3] = {
        {"HOME", "/home/me", "/home/me/.cache/huggingface/hub"},
        {"XDG_CACHE_HOME", "/xdg", "/xdg/huggingface/hub"},
        {"HF_HOME", "~/hf", "/home/me/hf/hub"},
        {"HUGGINGFACE_HUB_CACHE", "$HOME/a${XDG_CACHE_HOME}b", "/home/me/a/xdgb"},
        {"HF_HUB_CACHE", "/$BUCKLER_UNSET/${HOME/~$", "/$BUCKLER_UNSET/${HOME/~$"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        unsetenv(steps[i][0]);
    arena memory = {};
    error err;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        setenv(steps[i][0], steps[i][1], 1);
        assert_string_equal(hub_cache_root(&memory, &err), steps[i][2]);
    }
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_counts_only_once_it_is_whole),
        cmocka_unit_test(old_and_full_names_find_each_other),
        cmocka_unit_test(a_mistyped_path_is_no_hub_name),
        cmocka_unit_test(each_variable_overrides_the_last),
    };
    return cmocka_run_group_tests(tests, use_scratch_cache, nullptr);
}
