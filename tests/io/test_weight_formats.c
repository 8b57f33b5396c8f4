/* The readers of the three formats on damaged and hostile files. They are given exact copies on the
 * heap, where AddressSanitizer sees any byte too many; in a mapped file it would not. */
#include "base/numbers.h"
#include "base/random.h"
#include "io/checkpoint.h"
#include "io/pickle.h"
#include "io/safetensors.h"
#include "io/torch_file.h"
#include "tests/support/testing.h"
#include "tests/support/weights.h"

#define BYTES(literal) ((str){literal, sizeof(literal) - 1})

static const float SIX[] = {1, 2, 3, 4, 5, 6}, TRANSPOSED[] = {1, 3, 5, 2, 4, 6};
static const str SIX_BYTES = {(const char *)SIX, sizeof SIX};

/* The pickle of OrderedDict(w=...), a view of six floats, given its offset, shape and strides. */
#define STATE_DICT(view)                                                                 \
    BYTES("\x80\2ccollections\nOrderedDict\nq\0)Rq\1(U\1w"                               \
          "ctorch._utils\n_rebuild_tensor_v2\n("                                         \
          "(U\7storagectorch\nFloatStorage\nX\1\0\0\0kU\6cuda:0K\6tQ" view "\x89h\0)RtR" \
          "u}U\x09_metadataNsb.")
#define GOOD_STATE_DICT     \
    STATE_DICT("K\0"        \
               "K\2K\3\x86" \
               "K\1K\2\x86")

static buffer legacy_file(str state_dict)
{
    buffer file = {};
    put_bytes(&file, BYTES("\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."
                           "\x80\2M\xe9\3.\x80\2}U\x0dlittle_endian\x88s."));
    put_bytes(&file, state_dict);
    put_bytes(&file, BYTES("\x80\2]U\1ka."));
    put_number(&file, COUNT_OF(SIX), 8);
    put_bytes(&file, SIX_BYTES);
    return file;
}

static void put_zeros(buffer *out, size_t count)
{
    while (count-- > 0)
        put_number(out, 0, 1);
}

/* With its sizes and offset in a ZIP64 block, as in a file past 4 GiB. */
static void put_zip_entry(buffer *file, buffer *directory, const char *name, str data)
{
    put_bytes(directory, BYTES("PK\1\2"));
    put_zeros(directory, 16);
    put_number(directory, UINT64_MAX, 8);
    put_number(directory, strlen(name), 2);
    put_number(directory, 28, 2);
    put_zeros(directory, 10);
    put_number(directory, UINT32_MAX, 4);
    put_bytes(directory, str_of(name));
    put_bytes(directory, BYTES("\1\0\x18\0"));
    put_number(directory, data.size, 8);
    put_number(directory, data.size, 8);
    put_number(directory, file->count, 8);

    put_bytes(file, BYTES("PK\3\4"));
    put_zeros(file, 22);
    put_number(file, strlen(name), 4);
    put_bytes(file, str_of(name));
    put_bytes(file, data);
}

static buffer zip_file(str state_dict)
{
    buffer file = {}, directory = {};
    put_zip_entry(&file, &directory, "any/data.pkl", state_dict);
    put_zip_entry(&file, &directory, "any/data/k", SIX_BYTES);
    const size_t directory_start = file.count, directory_end = file.count + directory.count;
    put_bytes(&file, buffer_str(&directory));
    put_bytes(&file, BYTES("PK\6\6"));
    put_zeros(&file, 28);
    put_number(&file, 2, 8);
    put_number(&file, directory.count, 8);
    put_number(&file, directory_start, 8);
    put_bytes(&file, BYTES("PK\6\7\0\0\0\0"));
    put_number(&file, directory_end, 8);
    put_bytes(&file, BYTES("\1\0\0\0PK\5\6"));
    put_zeros(&file, 18);
    array_free(&directory);
    return file;
}

enum { FORMATS = 3 };

static buffer good_file(size_t format)
{
    if (format > 0)
        return format == 1 ? legacy_file(GOOD_STATE_DICT) : zip_file(GOOD_STATE_DICT);
    return safetensors_bytes("{\"__metadata__\":{\"format\":\"pt\"},"
                             "\"w\":{\"dtype\":\"F32\",\"shape\":[2,3],\"data_offsets\":[0,24]}}",
                             (str){(const char *)TRANSPOSED, sizeof TRANSPOSED});
}

/* Reads a file and each of its small tensors. `values` is left with the last of these. */
static bool read_copy(str file, float values[static 256], error *err)
{
    char *bytes = malloc(max_size(file.size, 1));
    if (!bytes)
        fail_test("out of memory");
    const str copy = {memcpy(bytes, file.data, file.size), file.size};
    arena memory = {};
    stored_array tensors = {};
    bool ok = FAIL(err, ERROR_FORMAT, "no known format");
    if (is_safetensors(copy))
        ok = safetensors_read(copy, &memory, &tensors, err);
    else if (is_torch_file(copy))
        ok = torch_file_read(copy, &memory, &tensors, err);
    for (size_t i = 0; ok && i < tensors.count; i++) {
        const stored_tensor *t = &tensors.items[i];
        const size_t elements = stored_height(t) * stored_width(t);
        if (t->type != DTYPE_OTHER && elements <= 256)
            memmove(values, stored_rows(t, 0, stored_height(t), values), elements * sizeof(float));
    }
    array_free(&tensors);
    arena_free(&memory);
    free(bytes);
    return ok;
}

static void a_whole_file_is_read_and_every_shorter_one_is_refused(void **)
{
    for (size_t format = 0; format < FORMATS; format++) {
        error err;
        float values[256];
        buffer file = good_file(format);
        assert_ok(read_copy(buffer_str(&file), values, &err));
        assert_memory_equal(values, TRANSPOSED, sizeof TRANSPOSED);
        for (size_t size = 0; size < file.count; size++) {
            assert_false(read_copy((str){file.items, size}, values, &err));
            assert_int_equal(err.kind, ERROR_FORMAT);
        }
        array_free(&file);
    }
}

static void damage_gives_tensors_or_an_error(void **)
{
    rng r = {7};
    for (size_t format = 0; format < FORMATS; format++) {
        size_t refused = 0;
        for (int round = 0; round < 20000; round++) {
            buffer file = good_file(format);
            for (size_t left = 1 + rng_below(&r, 3); left > 0; left--) {
                const char choices[] = {(char)rng_next(&r), (char)rng_below(&r, 8), (char)0xFF,
                                        file.items[rng_below(&r, file.count)]};
                file.items[rng_below(&r, file.count)] = choices[rng_below(&r, COUNT_OF(choices))];
            }
            error err = {};
            float values[256];
            const bool ok = read_copy(buffer_str(&file), values, &err);
            assert_true(ok || err.kind == ERROR_FORMAT || err.kind == ERROR_UNSUPPORTED);
            refused += !ok;
            array_free(&file);
        }
        assert_in_range(refused, 10000, 19999);
    }
}

static void assert_refused(str state_dict, error_kind kind, const char *words)
{
    buffer files[] = {legacy_file(state_dict), zip_file(state_dict)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        error err;
        checkpoint *c;
        scratch_file("model/pytorch_model.bin", buffer_str(&files[i]));
        assert_fails(checkpoint_open(scratch_path("model"), &c, &err), kind, words);
        assert_contains(err.message, "model/pytorch_model.bin: ");
        array_free(&files[i]);
    }
}

#define TWO_TO_THE_62 "\x8a\x08\0\0\0\0\0\0\0\x40"

static void a_view_stays_within_its_storage(void **)
{
    const char *past = "tensor w: it reaches past the 6 elements";
    assert_refused(STATE_DICT("K\1"
                              "K\6\x85"
                              "K\1\x85"),
                   ERROR_FORMAT, past);
    assert_refused(STATE_DICT("K\0"
                              "K\5\x85" TWO_TO_THE_62 "\x85"),
                   ERROR_FORMAT, past);
    assert_refused(STATE_DICT("K\5"
                              "K\2\x85"
                              "J\xff\xff\xff\xff\x85"),
                   ERROR_FORMAT, "it lacks");
    assert_refused(STATE_DICT("K\0" TWO_TO_THE_62 "K\4\x86"
                              "K\0K\0\x86"),
                   ERROR_FORMAT, "tensor w: its shape has more elements");
    assert_refused(STATE_DICT("K\0"
                              "J\0\0\0\x40\x85"
                              "K\0\x85"),
                   ERROR_UNSUPPORTED, "more than 64 times the file");
}

static void a_pickle_may_not_name_code(void **)
{
    assert_refused(BYTES("\x80\2cposix\nsystem\nU\4true\x85R."), ERROR_UNSUPPORTED,
                   "refers to posix.system");
    assert_refused(BYTES("\x80\4\x8c\x08"
                         "builtins\x8c\4eval\x93."),
                   ERROR_UNSUPPORTED, "refers to builtins.eval");
    assert_refused(BYTES("\x80\2(U\4trueiposix\nsystem\n."), ERROR_UNSUPPORTED, "opcode 0x69");
}

static void assert_run_refused(const char *opcodes, size_t repeats, const char *words)
{
    buffer run = {};
    put_bytes(&run, BYTES("\x80\2N"));
    while (repeats-- > 0)
        put_bytes(&run, str_of(opcodes));
    put_bytes(&run, BYTES("."));
    assert_refused(buffer_str(&run), ERROR_UNSUPPORTED, words);
    array_free(&run);
}

static void a_pickle_is_bounded_and_never_walked(void **)
{
    assert_run_refused("N", PICKLE_MAX_STACK, "stacks more than");
    assert_run_refused("(", PICKLE_MAX_OPCODES, "opcodes");
    assert_run_refused("\x85", 200000, "not a state_dict"); /* tuples within tuples */
    assert_refused(BYTES("\x80\2Nr\xff\xff\xff\xff."), ERROR_FORMAT, "memo index");
    assert_refused(BYTES("\x80\2}q\0U\4selfh\0s."), ERROR_UNSUPPORTED, "self is not a tensor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_file_is_read_and_every_shorter_one_is_refused),
        cmocka_unit_test(damage_gives_tensors_or_an_error),
        cmocka_unit_test(a_view_stays_within_its_storage),
        cmocka_unit_test(a_pickle_may_not_name_code),
        cmocka_unit_test(a_pickle_is_bounded_and_never_walked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
