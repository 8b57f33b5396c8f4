#include "io/stored_tensor.h"

#include <stdckdint.h>

#include "base/numbers.h"
#include "io/file.h"

size_t dtype_size(dtype type)
{
    static const size_t sizes[] = {
        [DTYPE_F32] = 4, [DTYPE_F16] = 2, [DTYPE_BF16] = 2, [DTYPE_F64] = 8, [DTYPE_OTHER] = 1,
    };
    return sizes[type];
}

size_t stored_width(const stored_tensor *t)
{
    return t->rank > 0 ? t->shape[t->rank - 1] : 1;
}

size_t stored_height(const stored_tensor *t)
{
    size_t height = 1;
    for (size_t axis = 0; axis + 1 < t->rank; axis++)
        height *= t->shape[axis];
    return height;
}

size_t stored_bytes(const stored_tensor *t)
{
    return stored_height(t) * stored_width(t) * dtype_size(t->type);
}

bool stored_check_shape(const stored_tensor *t, error *err)
{
    size_t bytes = sizeof(double);
    for (size_t axis = 0; axis < t->rank; axis++)
        if (ckd_mul(&bytes, bytes, max_size(t->shape[axis], 1)))
            return FAIL(err, ERROR_FORMAT, "its shape has more elements than a file can hold");
    return true;
}

bool stored_is_contiguous(const stored_tensor *t)
{
    size_t expected = 1;
    for (size_t axis = t->rank; axis-- > 0; expected *= t->shape[axis])
        if (t->shape[axis] > 1 && t->strides[axis] != expected)
            return false;
    return true;
}

/* ---- Converting to fp32 ---- */

typedef uint16_t loose_u16 __attribute__((aligned(1), may_alias));
typedef double loose_double __attribute__((aligned(1), may_alias));

typedef union {
    uint32_t bits;
    float value;
} float_bits;

/* Masks in place of branches, so that the loop around it is vectorised on any CPU. */
static inline float float_of_f16(uint16_t half)
{
    const uint32_t rebias = (127 - 15) << 23;
    const int32_t magnitude = half & 0x7FFF;
    const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x0400);
    const uint32_t is_infinite_or_nan = -(uint32_t)(magnitude >= 0x7C00);
    const uint32_t normal = ((uint32_t)magnitude << 13) + rebias + (is_infinite_or_nan & rebias);
    const uint32_t subnormal = (float_bits){.value = (float)magnitude * 0x1p-24f}.bits;
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    return (float_bits){sign | (is_subnormal & subnormal) | (~is_subnormal & normal)}.value;
}

static void widen_f16(const char *from, size_t count, float *to)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = float_of_f16(((const loose_u16 *)from)[i]);
}

static void widen_bf16(const char *from, size_t count, float *to)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = (float_bits){(uint32_t)((const loose_u16 *)from)[i] << 16}.value;
}

static void narrow_f64(const char *from, size_t count, float *to)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = (float)((const loose_double *)from)[i];
}

/* `count` consecutive elements. */
static void convert(dtype type, const char *from, size_t count, float *to)
{
    if (type == DTYPE_F16)
        widen_f16(from, count, to);
    else if (type == DTYPE_BF16)
        widen_bf16(from, count, to);
    else if (type == DTYPE_F64)
        narrow_f64(from, count, to);
    else
        memcpy(to, from, count * sizeof *to);
}

/* ---- Rows ---- */

static const char *element_at(const stored_tensor *t, size_t row, size_t column)
{
    size_t offset = t->rank > 0 ? column * t->strides[t->rank - 1] : 0;
    for (size_t axis = t->rank; axis-- > 1;) {
        offset += row % t->shape[axis - 1] * t->strides[axis - 1];
        row /= t->shape[axis - 1];
    }
    return t->data + offset * dtype_size(t->type);
}

/* A matrix whose columns are contiguous, turned over in tiles that stay in the first cache. */
static void convert_transposed(const stored_tensor *t, size_t first, size_t count, float *to)
{
    enum { TILE_ROWS = 128, TILE_COLUMNS = 16 };
    const size_t width = stored_width(t);
    float tile[TILE_COLUMNS][TILE_ROWS];
    for (size_t top = 0; top < count; top += TILE_ROWS) {
        const size_t rows = min_size(TILE_ROWS, count - top);
        for (size_t left = 0; left < width; left += TILE_COLUMNS) {
            const size_t columns = min_size(TILE_COLUMNS, width - left);
            for (size_t c = 0; c < columns; c++)
                convert(t->type, element_at(t, first + top, left + c), rows, tile[c]);
            for (size_t r = 0; r < rows; r++)
                for (size_t c = 0; c < columns; c++)
                    to[(top + r) * width + left + c] = tile[c][r];
        }
    }
}

static void convert_strided(const stored_tensor *t, size_t first, size_t count, float *to)
{
    const size_t width = stored_width(t), run = t->strides[t->rank - 1] == 1 ? width : 1;
    for (size_t r = 0; r < count; r++)
        for (size_t c = 0; c < width; c += run)
            convert(t->type, element_at(t, first + r, c), run, to + r * width + c);
}

const float *stored_rows(const stored_tensor *t, size_t first, size_t count, float *room)
{
    const size_t elements = count * stored_width(t);
    if (elements == 0)
        return room;
    if (stored_is_contiguous(t)) {
        const char *start = element_at(t, first, 0);
        if (t->type == DTYPE_F32 && (uintptr_t)start % alignof(float) == 0)
            return (const float *)start;
        convert(t->type, start, elements, room);
    } else if (t->rank == 2 && t->strides[0] == 1) {
        convert_transposed(t, first, count, room);
    } else {
        convert_strided(t, first, count, room);
    }
    return room;
}

stored_tensor stored_part(const stored_tensor *t, size_t first, size_t count)
{
    stored_tensor part = *t;
    part.data = element_at(t, first, 0);
    part.shape[0] = count;
    return part;
}

stored_tensor stored_transposed(stored_tensor t)
{
    return (stored_tensor){
        t.name, t.path, t.type, 2, {t.shape[1], t.shape[0]}, {t.strides[1], t.strides[0]}, t.data};
}

void stored_release(const stored_tensor *t, size_t first, size_t count)
{
    const size_t width = stored_width(t), end = first + count;
    const bool contiguous = stored_is_contiguous(t);
    if (count == 0 || width == 0 || (!contiguous && end < stored_height(t)))
        return;
    const char *start = element_at(t, contiguous ? first : 0, 0);
    const char *stop = element_at(t, end - 1, width - 1) + dtype_size(t->type);
    file_release((str){start, (size_t)(stop - start)});
}
