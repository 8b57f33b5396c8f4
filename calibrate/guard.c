#include "calibrate/guard.h"

#include <math.h>
#include <resolv.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/json.h"
#include "io/json_write.h"

static const char FORMAT_KEY[] = "buckler_guard";

typedef enum {
    FIELD_STRING,
    FIELD_PRECISION,
    FIELD_SIDE,
    FIELD_COUNT,
    FIELD_RATE,
    FIELD_BYTES,
} field_kind;

static const char *const expectations[] = {
    [FIELD_STRING] = "a short string",        [FIELD_PRECISION] = "\"fp32\", \"bf16\" or \"int8\"",
    [FIELD_COUNT] = "a whole number",         [FIELD_RATE] = "a number from 0 to 1",
    [FIELD_SIDE] = "\"first\" or \"second\"", [FIELD_BYTES] = "base64",
};

typedef struct {
    const char *key;
    field_kind kind;
    bool optional; /* it is left out when it is empty or zero */
    size_t offset, size;
} guard_field;

#define MEMBER(name) \
    .offset = offsetof(guard_file, name), .size = sizeof(((guard_file *)nullptr)->name)

static const guard_field fields[] = {
    {"buckler_version", FIELD_STRING, MEMBER(buckler_version)},
    {"detector", FIELD_STRING, MEMBER(detector)},
    {"mask_rate", FIELD_RATE, MEMBER(mask_rate)},
    {"seed", FIELD_COUNT, MEMBER(seed), .optional = true},
    {"precision", FIELD_PRECISION, MEMBER(precision)},
    {"victim", FIELD_STRING, MEMBER(victim.name)},
    {"victim_fingerprint", FIELD_STRING, MEMBER(victim.fingerprint)},
    {"fills", FIELD_COUNT, MEMBER(fills), .optional = true},
    {"mlm_precision", FIELD_PRECISION, MEMBER(mlm_precision), .optional = true},
    {"mlm", FIELD_STRING, MEMBER(mlm.name), .optional = true},
    {"mlm_fingerprint", FIELD_STRING, MEMBER(mlm.fingerprint), .optional = true},
    {"fixed", FIELD_SIDE, MEMBER(fixed), .optional = true},
    {"threshold", FIELD_RATE, MEMBER(threshold)},
    {"asked_fpr", FIELD_RATE, MEMBER(asked_fpr)},
    {"measured_fpr", FIELD_RATE, MEMBER(measured_fpr)},
    {"texts", FIELD_COUNT, MEMBER(texts)},
    {"notes", FIELD_BYTES, MEMBER(notes), .optional = true},
    {"learned", FIELD_BYTES, MEMBER(learned), .optional = true},
};

static bool read_base64(const char *digits, buffer *out)
{
    const int size = b64_pton(digits, (unsigned char *)out->items, out->capacity);
    out->count = size < 0 ? 0 : (size_t)size;
    return size >= 0;
}

static bool write_base64(const buffer *bytes, buffer *out, error *err)
{
    const size_t size = 4 * divide_up(bytes->count, 3);
    if (!buffer_append(out, str_of("\""), err) || !array_reserve(out, size + 1, err))
        return false;
    b64_ntop((const unsigned char *)bytes->items, bytes->count, out->items + out->count, size + 1);
    out->count += size;
    return buffer_append(out, str_of("\""), err);
}

static bool make_room(const guard_field *field, const json *value, guard_file *guard, error *err)
{
    if (field->kind != FIELD_BYTES || !json_is(value, JSON_STRING))
        return true;
    buffer *bytes = (buffer *)((char *)guard + field->offset);
    return array_reserve(bytes, value->text.size + 1, err);
}

/* After make_room. False if the value is not what the field takes. */
static bool read_field(const guard_field *field, const json *value, guard_file *guard)
{
    void *member = (char *)guard + field->offset;
    if (field->optional && !value)
        return true;
    if (field->kind == FIELD_COUNT) {
        const int64_t count = json_integer(value, -1);
        *(size_t *)member = (size_t)count;
        return count >= 0;
    }
    if (field->kind == FIELD_RATE) {
        const double number = *(double *)member = json_number(value, NAN);
        return number >= 0 && number <= 1;
    }
    if (!json_is(value, JSON_STRING) || strlen(value->text.data) < value->text.size)
        return false;
    if (field->kind == FIELD_BYTES)
        return read_base64(value->text.data, member);
    if (value->text.size >= field->size)
        return false;
    memcpy(member, value->text.data, value->text.size + 1);
    if (field->kind == FIELD_SIDE)
        return str_is(value->text, "first") || str_is(value->text, "second");
    return field->kind == FIELD_STRING || str_is(value->text, "fp32") ||
           str_is(value->text, "bf16") || str_is(value->text, "int8");
}

static bool read_fields(const json *root, guard_file *guard, error *err)
{
    const int64_t format = json_integer(json_get(root, FORMAT_KEY), 0);
    if (format < 1)
        return FAIL(err, ERROR_FORMAT, "not a guard file: it has no \"%s\" number", FORMAT_KEY);
    if (format > GUARD_FORMAT)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the guard has format %lld, and this version reads up to %d: update Buckler, "
                    "or calibrate again",
                    (long long)format, GUARD_FORMAT);
    for (const guard_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const json *value = json_get(root, field->key);
        if (!make_room(field, value, guard, err))
            return false;
        if (!read_field(field, value, guard))
            return FAIL(err, ERROR_FORMAT, "the guard's \"%s\" is %s, expected %s", field->key,
                        value ? "invalid" : "missing", expectations[field->kind]);
    }
    return true;
}

bool guard_parse(str text, const char *path, guard_file *guard, error *err)
{
    arena memory = {};
    const json *root = json_parse(&memory, text, err);
    const bool ok = root && read_fields(root, guard, err);
    arena_free(&memory);
    return ok || FAIL_AT(err, "%s", path);
}

bool guard_load(const char *path, guard_file *guard, error *err)
{
    *guard = (guard_file){};
    str text;
    const bool ok = file_map(path, &text, err) && guard_parse(text, path, guard, err);
    file_unmap(&text);
    return ok;
}

void guard_free(guard_file *guard)
{
    array_free(&guard->notes);
    array_free(&guard->learned);
}

static bool is_left_out(const guard_field *field, const guard_file *guard)
{
    const void *member = (const char *)guard + field->offset;
    return field->optional && (field->kind == FIELD_BYTES   ? ((const buffer *)member)->count == 0
                               : field->kind == FIELD_COUNT ? *(const size_t *)member == 0
                                                            : !*(const char *)member);
}

static bool write_field(const guard_field *field, const guard_file *guard, buffer *out, error *err)
{
    const void *member = (const char *)guard + field->offset;
    if (field->kind == FIELD_BYTES)
        return write_base64(member, out, err);
    if (field->kind == FIELD_COUNT)
        return buffer_format(out, err, "%zu", *(const size_t *)member);
    if (field->kind == FIELD_RATE)
        return json_write_double(out, *(const double *)member, err);
    return json_write_string(out, (str){member, strnlen(member, field->size)}, err);
}

bool guard_save(const guard_file *guard, const char *path, error *err)
{
    buffer out = {};
    bool ok = buffer_format(&out, err, "{\n  \"%s\": %d", FORMAT_KEY, GUARD_FORMAT);
    for (const guard_field *field = fields; ok && field < fields + COUNT_OF(fields); field++)
        if (!is_left_out(field, guard))
            ok = buffer_format(&out, err, ",\n  \"%s\": ", field->key) &&
                 write_field(field, guard, &out, err);

    /* What would not load must not replace a good file. */
    guard_file read_back = {};
    ok = ok && buffer_append(&out, str_of("\n}\n"), err) &&
         guard_parse(buffer_str(&out), path, &read_back, err) &&
         file_write(path, buffer_str(&out), err);
    guard_free(&read_back);
    array_free(&out);
    return ok;
}
