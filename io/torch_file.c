#include "io/torch_file.h"

#include <stdckdint.h>

#include "base/map.h"
#include "base/numbers.h"
#include "io/binary.h"
#include "io/pickle.h"
#include "io/zip_index.h"

/* These bound the work on values that a pickle refers to many times. */
enum { MAX_NAME_BYTES = 1024, MAX_TENSORS = 1 << 16 };

static const char REBUILD_TENSOR[] = "torch._utils._rebuild_tensor_v2";
static const char REBUILD_PARAMETER[] = "torch._utils._rebuild_parameter";

typedef struct {
    const char *global;
    dtype type;
    size_t element_size;
} storage_kind;

static const storage_kind STORAGE_KINDS[] = {
    {"torch.FloatStorage", DTYPE_F32, 4},     {"torch.HalfStorage", DTYPE_F16, 2},
    {"torch.BFloat16Storage", DTYPE_BF16, 2}, {"torch.DoubleStorage", DTYPE_F64, 8},
    {"torch.LongStorage", DTYPE_OTHER, 8},    {"torch.IntStorage", DTYPE_OTHER, 4},
    {"torch.ShortStorage", DTYPE_OTHER, 2},   {"torch.CharStorage", DTYPE_OTHER, 1},
    {"torch.ByteStorage", DTYPE_OTHER, 1},    {"torch.BoolStorage", DTYPE_OTHER, 1},
};

/* A run of elements that tensors are views of. The pickle names it; the file holds it elsewhere. */
typedef struct {
    str key;
    const storage_kind *kind;
    size_t count;
    const char *data; /* nullptr until it is found */
} storage;

/* A tensor that waits for its storage's data. */
typedef struct {
    stored_tensor tensor;
    size_t storage, offset; /* an index of `storages`, and elements */
} view;

typedef struct {
    arena pickles, *names;
    ARRAY(storage) storages;
    string_map storage_by_key;
    ARRAY(view) views;
    error *err;
} reader;

static const storage_kind *storage_kind_of(str global)
{
    for (size_t i = 0; i < COUNT_OF(STORAGE_KINDS); i++)
        if (str_is(global, STORAGE_KINDS[i].global))
            return &STORAGE_KINDS[i];
    return nullptr;
}

static bool is_allowed(str global)
{
    return str_is(global, REBUILD_TENSOR) || str_is(global, REBUILD_PARAMETER) ||
           storage_kind_of(global);
}

static const pickle *take_pickle(reader *r, str *rest)
{
    return pickle_read(rest, is_allowed, &r->pickles, r->err);
}

static storage *find_storage(const reader *r, str key)
{
    const int32_t index = map_get(&r->storage_by_key, key);
    return index == MAP_ABSENT ? nullptr : &r->storages.items[index];
}

/* ---- The state dictionary ---- */

static bool is_call(const pickle *value, const char *global)
{
    return pickle_is(value, PICKLE_CALL) && str_is(value->text, global);
}

static bool is_name(const pickle *value)
{
    return pickle_is(value, PICKLE_STRING) && value->text.size <= MAX_NAME_BYTES;
}

static bool get_size(const pickle *value, size_t *size)
{
    if (!pickle_is(value, PICKLE_INTEGER) || value->integer < 0)
        return false;
    *size = (size_t)value->integer;
    return true;
}

static bool get_sizes(const pickle *tuple, size_t count, size_t *sizes)
{
    bool ok = pickle_is(tuple, PICKLE_SEQUENCE) && tuple->count == count;
    for (size_t i = 0; ok && i < count; i++)
        ok = get_size(pickle_at(tuple, i), &sizes[i]);
    return ok;
}

/* ("storage", kind, key, device, count), and in the older format a sixth field that is None. */
static bool read_storage_id(reader *r, const pickle *id, size_t *index)
{
    const pickle *kind = pickle_at(id, 1), *key = pickle_at(id, 2), *part = pickle_at(id, 5);
    storage named = {.kind =
                         pickle_is(kind, PICKLE_GLOBAL) ? storage_kind_of(kind->text) : nullptr};
    if (!pickle_is(id, PICKLE_PERSISTENT) || !named.kind || !is_name(key) ||
        !get_size(pickle_at(id, 4), &named.count) || (part && part->kind != PICKLE_NONE))
        return FAIL(r->err, ERROR_FORMAT, "it does not name a storage");
    named.key = key->text;

    const int32_t known = map_get(&r->storage_by_key, named.key);
    *index = known == MAP_ABSENT ? r->storages.count : (size_t)known;
    if (*index == r->storages.count)
        return array_push(&r->storages, named, r->err) &&
               map_put(&r->storage_by_key, named.key, (int32_t)*index, r->err);
    const storage *s = &r->storages.items[*index];
    return (s->kind == named.kind && s->count == named.count) ||
           FAIL(r->err, ERROR_FORMAT, "another tensor gives its storage another type or size");
}

static bool lies_within(const view *v, size_t storage_count)
{
    const stored_tensor *t = &v->tensor;
    if (stored_height(t) * stored_width(t) == 0)
        return true;
    size_t last = v->offset;
    for (size_t axis = 0, reach; axis < t->rank; axis++)
        if (ckd_mul(&reach, t->shape[axis] - 1, t->strides[axis]) || ckd_add(&last, last, reach))
            return false;
    return last < storage_count;
}

/* The arguments are the storage, the offset, the shape and the strides, then some for training. */
static bool read_view(reader *r, const pickle *call, view *v)
{
    stored_tensor *t = &v->tensor;
    const pickle *shape = pickle_at(call, 2);
    t->rank = shape ? shape->count : 0;
    if (t->rank > STORED_MAX_RANK || !get_size(pickle_at(call, 1), &v->offset) ||
        !get_sizes(shape, t->rank, t->shape) || !get_sizes(pickle_at(call, 3), t->rank, t->strides))
        return FAIL(r->err, ERROR_FORMAT,
                    "it lacks an offset, or a shape and strides of at most %d sizes",
                    STORED_MAX_RANK);
    if (!stored_check_shape(t, r->err) || !read_storage_id(r, pickle_at(call, 0), &v->storage))
        return false;
    const storage *s = &r->storages.items[v->storage];
    t->type = s->kind->type;
    return lies_within(v, s->count) ||
           FAIL(r->err, ERROR_FORMAT, "it reaches past the %zu elements of its storage", s->count);
}

static bool read_entry(reader *r, const pickle *name, const pickle *value)
{
    if (!is_name(name))
        return FAIL(r->err, ERROR_FORMAT, "a key of the state_dict is not a name");
    if (is_call(value, REBUILD_PARAMETER))
        value = pickle_at(value, 0);
    if (!is_call(value, REBUILD_TENSOR))
        return FAIL(r->err, ERROR_UNSUPPORTED,
                    "the entry %.*s is not a tensor: expected a model's state_dict alone",
                    STR_ARGS(name->text));
    view v = {.tensor.name = arena_copy(r->names, name->text, r->err)};
    if (!v.tensor.name)
        return false;
    return (read_view(r, value, &v) && array_push(&r->views, v, r->err)) ||
           FAIL_AT(r->err, "tensor %s", v.tensor.name);
}

static bool take_state_dict(reader *r, str *rest)
{
    const pickle *dict = take_pickle(r, rest);
    if (!dict)
        return false;
    if (dict->kind != PICKLE_DICT)
        return FAIL(r->err, ERROR_UNSUPPORTED, "the pickle is not a state_dict");
    if (dict->count / 2 > MAX_TENSORS)
        return FAIL(r->err, ERROR_UNSUPPORTED, "more than %d tensors", MAX_TENSORS);
    for (size_t i = 0; i < dict->count; i += 2)
        if (!read_entry(r, dict->items[i], dict->items[i + 1]))
            return false;
    return true;
}

/* ---- The two layouts ---- */

static bool refuse_big_endian(const reader *r)
{
    return FAIL(r->err, ERROR_UNSUPPORTED, "the weights are not little-endian");
}

/* A storage that is cut short is left without data, so that the error can name a tensor. */
static bool take_storage(str *rest, storage *s)
{
    if (s->count > rest->size / s->kind->element_size)
        return false;
    s->data = rest->data;
    *rest = str_slice(*rest, s->count * s->kind->element_size, rest->size);
    return true;
}

/* The name of an entry within the archive's one top folder. */
static str inner_name(const zip_entry *entry)
{
    const char *slash = memchr(entry->name.data, '/', entry->name.size);
    const size_t start = slash ? (size_t)(slash + 1 - entry->name.data) : 0;
    return str_slice(entry->name, start, entry->name.size);
}

static const str *find_entry(const zip_index *entries, const char *name)
{
    for (size_t i = 0; i < entries->count; i++)
        if (str_is(inner_name(&entries->items[i]), name))
            return &entries->items[i].data;
    return nullptr;
}

static bool read_zip_entries(reader *r, const zip_index *entries)
{
    const str *state = find_entry(entries, "data.pkl"), *order = find_entry(entries, "byteorder");
    if (!state)
        return FAIL(r->err, ERROR_FORMAT, "a zip archive without data.pkl, so not torch.save's");
    if (order && !str_is(*order, "little"))
        return refuse_big_endian(r);
    str rest = *state;
    if (!take_state_dict(r, &rest))
        return false;
    for (size_t i = 0; i < entries->count; i++) {
        const str name = inner_name(&entries->items[i]);
        if (!str_starts_with(name, "data/"))
            continue;
        storage *s = find_storage(r, str_slice(name, strlen("data/"), name.size));
        rest = entries->items[i].data;
        if (s)
            take_storage(&rest, s);
    }
    return true;
}

static bool read_zip(reader *r, str file)
{
    zip_index entries = {};
    const bool ok = zip_index_read(file, &entries, r->err) && read_zip_entries(r, &entries);
    array_free(&entries);
    return ok;
}

/* Three pickles: a magic number, a version, and a description of the system that wrote them. */
static bool take_legacy_preamble(reader *r, str *rest)
{
    const pickle *magic = take_pickle(r, rest);
    if (magic && !str_is(magic->text, "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"))
        return FAIL(r->err, ERROR_FORMAT, "a pickle, but not one that torch.save wrote");
    const pickle *system = magic && take_pickle(r, rest) ? take_pickle(r, rest) : nullptr;
    for (size_t i = 0; system && i + 1 < system->count; i += 2)
        if (str_is(system->items[i]->text, "little_endian") && !system->items[i + 1]->integer)
            return refuse_big_endian(r);
    return system != nullptr;
}

/* After the state_dict comes a list of keys, then those storages, each after its own count. */
static bool read_legacy(reader *r, str rest)
{
    const pickle *keys = take_legacy_preamble(r, &rest) && take_state_dict(r, &rest)
                             ? take_pickle(r, &rest)
                             : nullptr;
    for (size_t i = 0; keys && i < keys->count; i++) {
        storage *s = is_name(keys->items[i]) ? find_storage(r, keys->items[i]->text) : nullptr;
        uint64_t count;
        if (!take_number(&rest, sizeof count, &count, r->err))
            return false;
        if (!s || count != s->count)
            return FAIL(r->err, ERROR_FORMAT, "storage %zu does not match the state_dict", i);
        if (!take_storage(&rest, s))
            break;
    }
    return keys != nullptr;
}

static bool resolve_views(const reader *r, stored_array *tensors)
{
    for (size_t i = 0; i < r->views.count; i++) {
        const view *v = &r->views.items[i];
        const storage *s = &r->storages.items[v->storage];
        stored_tensor t = v->tensor;
        if (!s->data)
            return FAIL(r->err, ERROR_FORMAT, "tensor %s: its data is missing or cut short",
                        t.name);
        /* Only an empty view can start past the end. */
        t.data = s->data + min_size(v->offset, s->count) * s->kind->element_size;
        if (!array_push(tensors, t, r->err))
            return false;
    }
    return true;
}

bool is_torch_file(str file)
{
    return is_zip(file) || str_starts_with(file, "\x80"); /* a pickle starts with its protocol */
}

bool torch_file_read(str file, arena *memory, stored_array *tensors, error *err)
{
    reader r = {.names = memory, .err = err};
    const bool ok =
        (is_zip(file) ? read_zip(&r, file) : read_legacy(&r, file)) && resolve_views(&r, tensors);
    array_free(&r.views);
    array_free(&r.storages);
    map_free(&r.storage_by_key);
    arena_free(&r.pickles);
    return ok;
}
