/* A file's text as UTF-8, piece by piece: gunzipped, and without its byte-order mark. */
#pragma once

#include <iconv.h>
#include <zlib.h>

#include "base/array.h"

typedef struct {
    int fd;
    bool is_standard_input;
    bool file_ended, ended;
    buffer raw; /* read, not yet gunzipped */
    enum { PACKING_UNKNOWN, PACKING_NONE, PACKING_GZIP } packing;
    z_stream gzip;
    bool inside_gzip_member, gzip_has_more;
    buffer bytes;         /* gunzipped, not yet decoded */
    const char *declared; /* iconv's name, for a file without a mark; set it before reading */
    enum { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_UTF16, ENCODING_DECLARED } encoding;
    iconv_t converter; /* for the last two */
} text_stream;

/* nullptr is standard input. Reads nothing yet. Close the stream even if this fails. */
bool text_stream_open(text_stream *s, const char *path, error *err);
void text_stream_close(text_stream *s);

/* Appends what one read yields, which may be nothing, and sets s->ended after the last piece.
 * UTF-8 passes unchecked. */
bool text_stream_read(text_stream *s, buffer *text, error *err);

/* Whether text_stream_read would return without waiting. */
bool text_stream_ready(const text_stream *s);
