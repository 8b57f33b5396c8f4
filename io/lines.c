#include "io/lines.h"

#include "base/numbers.h"

enum { SIGNATURE_BYTES = 8, CR_WINDOW_BYTES = 256 };

bool lines_open(line_reader *r, const char *path, error *err)
{
    *r = (line_reader){};
    if (path && strcmp(path, "-") == 0)
        path = nullptr;
    return text_stream_open(&r->stream, path, err) &&
           buffer_append(&r->name, str_of(path ? path : "standard input"), err);
}

void lines_close(line_reader *r)
{
    text_stream_close(&r->stream);
    array_free(&r->text);
    array_free(&r->name);
}

str lines_unread(const line_reader *r)
{
    return str_slice(buffer_str(&r->text), r->at.offset, r->text.count);
}

static bool has_byte(str text, char byte)
{
    return memchr(text.data, byte, text.size) != nullptr;
}

static bool read_more(line_reader *r, error *err)
{
    if (r->stream_failure.kind != ERROR_NONE) {
        *err = r->stream_failure;
        return false;
    }
    if (r->never_wait && !text_stream_ready(&r->stream))
        return FAIL(err, ERROR_CANCELLED, "the next row has not arrived");
    text_stream_read(&r->stream, &r->text, &r->stream_failure);
    return true;
}

bool lines_inspect(line_reader *r, error *err)
{
    while (!r->stream.ended && r->text.count < LOOKAHEAD_BYTES && !has_byte(lines_unread(r), '\n'))
        if (!read_more(r, err))
            return FAIL_AT_ROW(err, r, (size_t)1);
    const str start = lines_unread(r);
    if (has_byte(str_slice(start, 0, min_size(start.size, SIGNATURE_BYTES)), '\0'))
        return FAIL(err, ERROR_FORMAT, "%s: not a text file; save it as CSV in UTF-8",
                    r->name.items);
    r->cr_ends_lines = !has_byte(start, '\n');
    return true;
}

/* The offset of the first line end from `at` on, or text.size. */
static size_t find_line_end(const line_reader *r, str text, size_t at)
{
    /* In windows, or a file with one kind of end would be searched far for the other, each line. */
    const size_t window = r->cr_ends_lines ? CR_WINDOW_BYTES : text.size;
    for (; at < text.size; at += window) {
        const char *start = text.data + at;
        const size_t size = min_size(window, text.size - at);
        const char *lf = memchr(start, '\n', size);
        const char *cr =
            r->cr_ends_lines ? memchr(start, '\r', lf ? (size_t)(lf - start) : size) : nullptr;
        if (cr || lf)
            return (size_t)((cr ? cr : lf) - text.data);
    }
    return text.size;
}

bool lines_next(line_reader *r, text_line *line, error *err)
{
    str text = lines_unread(r);
    size_t end = 0;
    for (;; text = lines_unread(r)) {
        if ((end = find_line_end(r, text, end)) > ROW_MAX_BYTES)
            return FAIL_LONG_ROW(err, "");
        /* An LF may yet follow a CR that is the last byte. */
        if (r->stream.ended || end + 1 < text.size || (end < text.size && text.data[end] == '\n'))
            break;
        if (!read_more(r, err))
            return false;
    }
    const bool crlf = str_starts_with(str_slice(text, end, text.size), "\r\n");
    line->whole = str_slice(text, 0, min_size(text.size, end + 1 + crlf));
    line->text =
        str_slice(text, 0, str_ends_with(line->whole, "\r\n") ? line->whole.size - 2 : end);
    r->at.offset += line->whole.size;
    return true;
}

void lines_forget(line_reader *r)
{
    /* Only when it frees more than it moves, which keeps the total linear. */
    if (r->at.offset >= r->text.count - r->at.offset) {
        buffer_drop_front(&r->text, r->at.offset);
        r->at.offset = 0;
    }
}
