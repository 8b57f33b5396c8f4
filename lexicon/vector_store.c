#include "lexicon/vector_store.h"

#include <math.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/word_vectors.h"
#include "lexicon/reading.h"

/* An image is this, the blocks, and a line for each word. */
typedef struct {
    struct origin {
        char layout[24];
        int64_t bytes, seconds, nanoseconds; /* the text file's size and time of change */
    } origin;
    uint64_t count, width;
} image_header;

static_assert(sizeof(image_header) == CACHE_LINE, "blocks start on a cache line");

static size_t blocks_end(size_t count, size_t width)
{
    return sizeof(image_header) + round_up(count, BLOCK_WORDS) * width * sizeof(float);
}

static bool append_zeros(buffer *image, size_t end, error *err)
{
    if (!array_reserve(image, end - image->count, err))
        return false;
    memset(image->items + image->count, 0, end - image->count);
    image->count = end;
    return true;
}

/* Appends the reader's current vector, as that of word `id`. */
static bool append_vector(buffer *image, size_t id, const vector_reader *r, error *err)
{
    float vector[VECTOR_MAX_WIDTH];
    if (!text_check(r->word, err))
        return FAIL_AT_ROW(err, &r->lines, r->lines.at.rows);
    if (!vectors_parse(r, vector, err) || !append_zeros(image, blocks_end(id + 1, r->width), err))
        return false;
    double squares = 0;
    for (size_t d = 0; d < r->width; d++)
        squares += (double)vector[d] * vector[d];
    const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    float *blocks = (float *)(image->items + sizeof(image_header));
    for (size_t d = 0; d < r->width; d++)
        blocks[block_offset(r->width, id, d)] = (float)(vector[d] * scale);
    return true;
}

static bool parse(const char *path, struct origin origin, buffer *image, error *err)
{
    vector_reader r;
    buffer words = {};
    bool ok = vectors_open(&r, path, err) && append_zeros(image, sizeof(image_header), err);
    image_header header = {origin, 0, r.width};
    for (; ok && r.word.size > 0; header.count++)
        ok = append_vector(image, header.count, &r, err) && buffer_append(&words, r.word, err) &&
             buffer_append(&words, str_of("\n"), err) && vectors_next(&r, err);
    ok = ok && buffer_append(image, buffer_str(&words), err);
    if (ok)
        memcpy(image->items, &header, sizeof header);
    array_free(&words);
    vectors_close(&r);
    return ok;
}

/* Whether a saved image is whole, and was made from the text file as it is now. */
static bool is_current(str image, const struct origin *origin)
{
    const image_header *h = (const image_header *)image.data;
    if (image.size < sizeof *h || memcmp(&h->origin, origin, sizeof *origin) != 0 ||
        h->count == 0 || h->count > INT32_MAX || h->width > VECTOR_MAX_WIDTH)
        return false;
    size_t lines = 0;
    for (size_t at = blocks_end(h->count, h->width); at < image.size; at++)
        lines += image.data[at] == '\n';
    return lines == h->count;
}

static bool adopt(vector_store *s, str image, error *err)
{
    const image_header *h = (const image_header *)image.data;
    s->width = h->width;
    s->blocks = (const float *)(h + 1);
    str lines = str_slice(image, blocks_end(h->count, h->width), image.size);
    bool ok = map_reserve(&s->ids, h->count, err);
    for (size_t id = 0; ok && id < h->count; id++) {
        const str word = str_take_until(&lines, '\n');
        ok = array_push(&s->words, word, err) && map_put(&s->ids, word, (int32_t)id, err);
    }
    return ok;
}

/* The cache only saves time, so failing to read or to write it is no error. */
static bool open_through(vector_store *s, const char *path, const char *cache, error *err)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return FAIL_ERRNO(err, path);
    const struct origin origin = {"buckler vectors 1", about.st_size, about.st_mtim.tv_sec,
                                  about.st_mtim.tv_nsec};
    error ignored;
    if (file_map(cache, &s->mapped, &ignored) && is_current(s->mapped, &origin))
        return adopt(s, s->mapped, err);
    if (!parse(path, origin, &s->parsed, err))
        return false;
    file_write(cache, buffer_str(&s->parsed), &ignored);
    return adopt(s, buffer_str(&s->parsed), err);
}

bool vector_store_open(vector_store *s, const char *path, error *err)
{
    buffer cache = {};
    const bool ok =
        buffer_format(&cache, err, "%s.cache", path) && open_through(s, path, cache.items, err);
    array_free(&cache);
    return ok;
}

uint64_t vector_store_fingerprint(const vector_store *s)
{
    const str image = s->parsed.count > 0 ? buffer_str(&s->parsed) : s->mapped;
    return hash_onto(0, str_slice(image, sizeof(struct origin), image.size));
}

void vector_store_free(vector_store *s)
{
    map_free(&s->ids);
    array_free(&s->words);
    array_free(&s->parsed);
    file_unmap(&s->mapped);
}
