#include "io/text_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "io/file.h"

enum { PIECE_BYTES = 64 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static const char GZIP_MAGIC[] = "\x1F\x8B", UTF8_MARK[] = "\xEF\xBB\xBF";
static const char UTF16_LE_MARK[] = "\xFF\xFE", UTF16_BE_MARK[] = "\xFE\xFF";

bool text_stream_open(text_stream *s, const char *path, error *err)
{
    *s = (text_stream){path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO,
                       .is_standard_input = !path};
    if (s->fd < 0)
        return FAIL_ERRNO(err, path);
    return !path || !is_folder(path) || FAIL(err, ERROR_IO, "%s: a folder, expected a file", path);
}

void text_stream_close(text_stream *s)
{
    if (s->fd >= 0 && !s->is_standard_input)
        close(s->fd);
    if (s->packing == PACKING_GZIP)
        inflateEnd(&s->gzip);
    if (s->encoding >= ENCODING_UTF16)
        iconv_close(s->converter);
    array_free(&s->raw);
    array_free(&s->bytes);
}

static bool poll_input(const text_stream *s, int timeout)
{
    return poll(&(struct pollfd){s->fd, .events = POLLIN}, 1, timeout) > 0;
}

bool text_stream_ready(const text_stream *s)
{
    return s->gzip_has_more || s->file_ended || poll_input(s, 0);
}

/* One read, so a typed line is not held back. zlib's gzread would wait to fill its buffer. */
static bool read_raw(text_stream *s, error *err)
{
    if (!array_reserve(&s->raw, PIECE_BYTES, err))
        return false;
    ssize_t size;
    while ((size = read(s->fd, s->raw.items + s->raw.count, PIECE_BYTES)) < 0) {
        if (errno != EINTR && errno != EAGAIN)
            return FAIL_ERRNO(err, "reading failed");
        poll_input(s, -1);
    }
    s->raw.count += (size_t)size;
    s->file_ended = size == 0;
    return true;
}

/* Whether it takes more bytes to tell if they start with `signature`. */
static bool undecided(const text_stream *s, const buffer *bytes, const char *signature)
{
    return !s->file_ended && bytes->count < strlen(signature) &&
           str_equal(buffer_str(bytes), (str){signature, bytes->count});
}

static bool move_all(buffer *from, buffer *to, error *err)
{
    const bool ok = buffer_append(to, buffer_str(from), err);
    from->count = 0;
    return ok;
}

static bool gunzip(text_stream *s, error *err)
{
    if (s->file_ended)
        return !s->inside_gzip_member || FAIL(err, ERROR_FORMAT, "the gzip data is cut short");
    if (!array_reserve(&s->bytes, PIECE_BYTES, err))
        return false;
    z_stream *z = &s->gzip;
    z->next_in = (Bytef *)s->raw.items;
    z->avail_in = (uInt)s->raw.count;
    z->next_out = (Bytef *)s->bytes.items + s->bytes.count;
    z->avail_out = PIECE_BYTES;
    const int status = inflate(z, Z_NO_FLUSH);
    buffer_drop_front(&s->raw, s->raw.count - z->avail_in);
    s->bytes.count += PIECE_BYTES - z->avail_out;

    s->inside_gzip_member = status != Z_STREAM_END;
    s->gzip_has_more = s->raw.count > 0 || (s->inside_gzip_member && z->avail_out == 0);
    if (status == Z_STREAM_END)
        inflateReset(z);
    else if (status == Z_MEM_ERROR)
        return FAIL_MEMORY(err);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        return FAIL(err, ERROR_FORMAT, "the gzip data is damaged (%s)", z->msg);
    return true;
}

static bool unpack(text_stream *s, error *err)
{
    if (s->packing == PACKING_UNKNOWN) {
        if (undecided(s, &s->raw, GZIP_MAGIC))
            return true;
        const bool gzipped = str_starts_with(buffer_str(&s->raw), GZIP_MAGIC);
        if (gzipped && inflateInit2(&s->gzip, GZIP_WINDOW_BITS) != Z_OK)
            return FAIL_MEMORY(err);
        s->packing = gzipped ? PACKING_GZIP : PACKING_NONE;
    }
    return s->packing == PACKING_GZIP ? gunzip(s, err) : move_all(&s->raw, &s->bytes, err);
}

static bool convert(text_stream *s, buffer *text, error *err)
{
    size_t left = s->bytes.count, room = 4 * left;
    if (!array_reserve(text, room, err))
        return false;
    char *in = s->bytes.items, *out = text->items + text->count;
    const bool invalid = left > 0 && iconv(s->converter, &in, &left, &out, &room) == (size_t)-1 &&
                         (errno == EILSEQ || s->file_ended);
    text->count = (size_t)(out - text->items);
    buffer_drop_front(&s->bytes, s->bytes.count - left);
    return !invalid || FAIL(err, ERROR_INPUT, "the %.40s text is damaged or cut short",
                            s->encoding == ENCODING_UTF16 ? "UTF-16" : s->declared);
}

static bool choose_encoding(text_stream *s, error *err)
{
    const str start = buffer_str(&s->bytes);
    const bool marked = str_starts_with(start, UTF8_MARK);
    const bool wide =
        str_starts_with(start, UTF16_LE_MARK) || str_starts_with(start, UTF16_BE_MARK);
    const char *name = wide ? "UTF-16" : marked ? nullptr : s->declared;
    if (name && (intptr_t)(s->converter = iconv_open("UTF-8", name)) == -1)
        return errno == EINVAL ? FAIL(err, ERROR_USAGE,
                                      "there is no encoding %.40s: `iconv -l` lists them", name)
                               : FAIL_ERRNO(err, name);
    if (marked)
        buffer_drop_front(&s->bytes, strlen(UTF8_MARK));
    s->encoding = wide ? ENCODING_UTF16 : name ? ENCODING_DECLARED : ENCODING_UTF8;
    return true;
}

static bool decode(text_stream *s, buffer *text, error *err)
{
    if (s->encoding == ENCODING_UNKNOWN) {
        if (undecided(s, &s->bytes, UTF8_MARK) || undecided(s, &s->bytes, UTF16_LE_MARK) ||
            undecided(s, &s->bytes, UTF16_BE_MARK))
            return true;
        if (!choose_encoding(s, err))
            return false;
    }
    return s->encoding == ENCODING_UTF8 ? move_all(&s->bytes, text, err) : convert(s, text, err);
}

bool text_stream_read(text_stream *s, buffer *text, error *err)
{
    if (!(s->gzip_has_more || read_raw(s, err)) || !unpack(s, err) || !decode(s, text, err))
        return false;
    s->ended = s->file_ended;
    return true;
}
