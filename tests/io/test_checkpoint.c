/* Checkpoints as folders, on safetensors files that are written here byte by byte. */
#include "io/checkpoint.h"

#include <omp.h>

#include "base/numbers.h"
#include "tests/support/testing.h"
#include "tests/support/weights.h"

#define ENTRY(name, type, shape, begin, end)                                                      \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":[" #begin "," #end \
    "]}"

static const float SIX[] = {1, 2, 3, 4, 5, 6};
static const str SIX_BYTES = {(const char *)SIX, sizeof SIX};

static void write_safetensors(const char *name, const char *header, str data)
{
    buffer file = safetensors_bytes(header, data);
    scratch_file(name, buffer_str(&file));
    array_free(&file);
}

static bool open_written(const char *header, str data, checkpoint **c, error *err)
{
    write_safetensors("one/model.safetensors", header, data);
    return checkpoint_open(scratch_path("one"), c, err);
}

static void a_header_that_lies_is_refused_by_file_and_tensor(void **)
{
    static const char *const cases[][2] = {
        {"{" ENTRY("w", "F32", "[2,3]", 0, 4096) "}", "tensor w: its data_offsets span 4096 bytes"},
        {"{" ENTRY("w", "F32", "[4,3]", 0, 48) "}", "tensor w: it ends at byte 48 of 24"},
        {"{" ENTRY("w", "F32", "[4294967296,4294967296]", 0, 0) "}",
         "tensor w: its shape has more"},
        {"{" ENTRY("w", "F32", "[-2,-3]", 0, 24) "}", "tensor w: its shape holds"},
        {"{" ENTRY("w", "F32", "[1,1,1,1,1,1,1,1,6]", 0, 24) "}", "tensor w: its shape is not"},
        {"{" ENTRY("w", "F32", "[6]", 24, 0) "}", "tensor w: its data_offsets are not"},
        {"{\"w\":[]}", "tensor w: it has no dtype"},
        {"{" ENTRY("w", "F32", "[3]", 0, 12) "," ENTRY("w", "F32", "[3]", 12, 24) "}",
         "tensor w: it is stored twice"},
        {"{" ENTRY("v", "F32", "[3]", 0, 12) "," ENTRY("w", "F32", "[3]", 8, 20) "}",
         "the tensors overlap"},
        {"{\"w\":", "header: the JSON ends too early"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        checkpoint *c;
        assert_fails(open_written(cases[i][0], SIX_BYTES, &c, &err), ERROR_FORMAT, cases[i][1]);
        assert_contains(err.message, "one/model.safetensors: ");
        assert_null(c);
    }
}

static void what_stands_in_for_weights_is_named(void **)
{
    static const char *const cases[][2] = {
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"},
        {"\n<!DOCTYPE html><title>Sign in</title>", "an HTML page"},
        {"Entry not found", "neither safetensors nor"},
        {"", "the file is empty"},
    };
    error err;
    checkpoint *c;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_file("other/pytorch_model.bin", str_of(cases[i][0]));
        assert_fails(checkpoint_open(scratch_path("other"), &c, &err), ERROR_FORMAT, cases[i][1]);
    }
    assert_fails(checkpoint_open(scratch_path("."), &c, &err), ERROR_IO, "no weights");
}

static void shards_are_found_through_their_index_and_only_beside_it(void **)
{
    error err;
    checkpoint *c;
    const char *index = "shards/model.safetensors.index.json", *folder = scratch_path("shards");
    scratch_file(index, str_of("{\"weight_map\": {\"v\": \"1.st\", \"w\": \"2.st\"}}"));
    write_safetensors("shards/1.st", "{" ENTRY("v", "F32", "[6]", 0, 24) "}", SIX_BYTES);
    assert_fails(checkpoint_open(folder, &c, &err), ERROR_IO, "shards/2.st: No such file");

    write_safetensors("shards/2.st", "{" ENTRY("w", "I64", "[3]", 0, 24) "}", SIX_BYTES);
    assert_ok(checkpoint_open(folder, &c, &err));
    assert_string_equal(checkpoint_path(c), scratch_path(index));
    assert_string_equal(checkpoint_find(c, "v")->path, scratch_path("shards/1.st"));
    assert_int_equal(checkpoint_find(c, "w")->type, DTYPE_OTHER);
    assert_null(checkpoint_find(c, "x"));
    checkpoint_close(c);

    scratch_file(index, str_of("{\"weight_map\": {\"v\": \"../shards/1.st\"}}"));
    assert_fails(checkpoint_open(folder, &c, &err), ERROR_FORMAT, "not a plain file name");
}

static uint64_t hash_of(const char *header, str data)
{
    error err;
    checkpoint *c;
    uint64_t hash;
    assert_ok(open_written(header, data, &c, &err) && checkpoint_hash(c, 2, &hash, &err));
    checkpoint_close(c);
    return hash;
}

static void the_hash_follows_values_and_places_but_not_storage(void **)
{
    const char *two = "{" ENTRY("a", "F32", "[3]", 0, 12) "," ENTRY("b", "F32", "[3]", 12, 24) "}";
    const uint64_t hash = hash_of(two, SIX_BYTES);
    const double wide[] = {4, 5, 6, 1, 2, 3};
    assert_int_equal(
        hash, hash_of("{" ENTRY("b", "F64", "[3]", 0, 24) "," ENTRY("a", "F64", "[3]", 24, 48) "}",
                      (str){(const char *)wide, sizeof wide}));

    const float exchanged[] = {4, 5, 6, 1, 2, 3}, tied[] = {1, 2, 3, 1, 2, 3};
    assert_int_not_equal(hash, hash_of(two, (str){(const char *)exchanged, sizeof exchanged}));
    assert_int_equal(hash_of(two, (str){(const char *)tied, sizeof tied}),
                     hash_of("{" ENTRY("b", "F32", "[3]", 0, 12) "}", str_slice(SIX_BYTES, 0, 12)));
    assert_int_not_equal(hash_of("{" ENTRY("a", "F32", "[2,3]", 0, 24) "}", SIX_BYTES),
                         hash_of("{" ENTRY("a", "F32", "[3,2]", 0, 24) "}", SIX_BYTES));
}

static void the_hash_of_a_large_tensor_sees_each_piece_on_any_number_of_threads(void **)
{
    const char *header = "{" ENTRY("w", "BF16", "[2500,1000]", 0, 5000000) "}";
    static char data[5000000];
    const str bytes = {data, sizeof data};
    omp_set_num_threads(1);
    uint64_t hash = hash_of(header, bytes);
    omp_set_num_threads(3);
    assert_int_equal(hash, hash_of(header, bytes));
    for (size_t at = 0; at < sizeof data; at += sizeof data / 2 - 1) {
        data[at] = 1;
        const uint64_t changed = hash_of(header, bytes);
        assert_int_not_equal(hash, changed);
        hash = changed;
    }
}

static void released_rows_can_still_be_read(void **)
{
    error err;
    checkpoint *c;
    assert_ok(open_written("{" ENTRY("w", "F32", "[2,3]", 0, 24) "}", SIX_BYTES, &c, &err));
    const stored_tensor *t = checkpoint_find(c, "w");
    stored_release(t, 0, 2);
    float room[3];
    assert_memory_equal(stored_rows(t, 1, 1, room), SIX + 3, sizeof room);
    checkpoint_close(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_that_lies_is_refused_by_file_and_tensor),
        cmocka_unit_test(what_stands_in_for_weights_is_named),
        cmocka_unit_test(shards_are_found_through_their_index_and_only_beside_it),
        cmocka_unit_test(the_hash_follows_values_and_places_but_not_storage),
        cmocka_unit_test(the_hash_of_a_large_tensor_sees_each_piece_on_any_number_of_threads),
        cmocka_unit_test(released_rows_can_still_be_read),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
