#include "io/safetensors.h"

#include <inttypes.h>

#include "io/json.h"

enum { PREFIX_BYTES = sizeof(uint64_t) };

bool is_safetensors(str file)
{
    return file.size > PREFIX_BYTES && file.data[PREFIX_BYTES] == '{';
}

static bool read_type(const json *name, stored_tensor *t, error *err)
{
    static const char *const names[DTYPE_OTHER] = {
        [DTYPE_F32] = "F32", [DTYPE_F16] = "F16", [DTYPE_BF16] = "BF16", [DTYPE_F64] = "F64"};
    if (!json_is(name, JSON_STRING))
        return FAIL(err, ERROR_FORMAT, "it has no dtype");
    t->type = 0;
    while (t->type < DTYPE_OTHER && !str_is(name->text, names[t->type]))
        t->type++;
    return true;
}

static bool read_shape(const json *shape, stored_tensor *t, error *err)
{
    if (!json_is(shape, JSON_ARRAY) || shape->count > STORED_MAX_RANK)
        return FAIL(err, ERROR_FORMAT, "its shape is not a list of at most %d sizes",
                    STORED_MAX_RANK);
    t->rank = shape->count;
    for (size_t axis = t->rank, stride = 1; axis-- > 0; stride *= t->shape[axis]) {
        const int64_t size = json_integer(json_at(shape, axis), -1);
        if (size < 0)
            return FAIL(err, ERROR_FORMAT, "its shape holds something that is not a size");
        t->shape[axis] = (size_t)size;
        t->strides[axis] = stride;
    }
    return stored_check_shape(t, err);
}

/* Sets t->data and gives the number of bytes that the tensor takes. */
static bool read_offsets(const json *offsets, str data, stored_tensor *t, size_t *bytes, error *err)
{
    const int64_t begin = json_integer(json_at(offsets, 0), -1);
    const int64_t end = json_integer(json_at(offsets, 1), -1);
    if (begin < 0 || end < begin)
        return FAIL(err, ERROR_FORMAT, "its data_offsets are not a start and an end");
    *bytes = (size_t)(end - begin);
    const size_t needed = stored_bytes(t);
    if (t->type == DTYPE_OTHER ? *bytes < needed : *bytes != needed)
        return FAIL(err, ERROR_FORMAT, "its data_offsets span %zu bytes, but its shape takes %zu",
                    *bytes, needed);
    if ((size_t)end > data.size)
        return FAIL(err, ERROR_FORMAT,
                    "it ends at byte %" PRId64 " of %zu bytes of data: the file is cut short", end,
                    data.size);
    t->data = data.data + begin;
    return true;
}

static int by_address(const void *a, const void *b)
{
    const char *x = ((const str *)a)->data, *y = ((const str *)b)->data;
    return (x > y) - (x < y);
}

/* The format demands that the tensors cover the data exactly, which exposes a damaged offset. */
static bool check_coverage(str *spans, size_t count, str data, error *err)
{
    qsort(spans, count, sizeof *spans, by_address);
    size_t covered = 0, i = 0;
    for (; i < count && spans[i].data == data.data + covered; i++)
        covered += spans[i].size;
    return (i == count && covered == data.size) ||
           FAIL(err, ERROR_FORMAT, "the tensors overlap or leave a gap at byte %zu of the data",
                covered);
}

static bool read_entries(const json *header, str data, arena *memory, stored_array *tensors,
                         error *err)
{
    str *spans = arena_alloc(memory, header->count, sizeof *spans, err);
    if (!spans)
        return false;
    size_t span_count = 0;
    JSON_EACH (entry, header) {
        if (str_is(entry->key, "__metadata__"))
            continue;
        stored_tensor t = {.name = entry->key.data};
        size_t bytes;
        if (!read_type(json_get(entry, "dtype"), &t, err) ||
            !read_shape(json_get(entry, "shape"), &t, err) ||
            !read_offsets(json_get(entry, "data_offsets"), data, &t, &bytes, err) ||
            !array_push(tensors, t, err))
            return FAIL_AT(err, "tensor %s", t.name);
        if (bytes > 0)
            spans[span_count++] = (str){t.data, bytes};
    }
    return check_coverage(spans, span_count, data, err);
}

bool safetensors_read(str file, arena *memory, stored_array *tensors, error *err)
{
    uint64_t header_size;
    memcpy(&header_size, file.data, PREFIX_BYTES);
    if (header_size > file.size - PREFIX_BYTES)
        return FAIL(err, ERROR_FORMAT, "a header of %" PRIu64 " bytes in a file of %zu",
                    header_size, file.size);
    const size_t data_start = PREFIX_BYTES + header_size;
    const json *header = json_parse(memory, str_slice(file, PREFIX_BYTES, data_start), err);
    if (!header)
        return FAIL_AT(err, "header");
    return read_entries(header, str_slice(file, data_start, file.size), memory, tensors, err);
}
