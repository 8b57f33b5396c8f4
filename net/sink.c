#include "net/sink.h"

#include <fcntl.h>
#include <unistd.h>

bool sink_open(sink *s, const char *folder, const char *name, error *err)
{
    *s = (sink){};
    if (!buffer_format(&s->path, err, "%s/%s", folder, name))
        return false;
    s->fd = open(s->path.items, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (s->fd < 0)
        return FAIL_ERRNO(err, s->path.items);
    /* The fastest level, since some files run to gigabytes. */
    s->stream = gzdopen(s->fd, str_ends_with(str_of(name), ".gz") ? "w1" : "wT");
    if (!s->stream)
        close(s->fd);
    return s->stream || FAIL_MEMORY(err);
}

bool sink_write(sink *s, str bytes, error *err)
{
    for (const char *at = bytes.data, *end = at + bytes.size; at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        s->lines += !s->inside_line;
        s->inside_line = !line_end;
        at = line_end ? line_end + 1 : end;
    }
    return gzfwrite(bytes.data, 1, bytes.size, s->stream) == bytes.size ||
           FAIL_ERRNO(err, s->path.items);
}

bool sink_finish(sink *s, error *err)
{
    /* Closing writes the end of the stream, so a second descriptor does the syncing. */
    const int fd = fcntl(s->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return FAIL_ERRNO(err, s->path.items);
    const bool ok =
        (gzclose(s->stream) == Z_OK && fsync(fd) == 0) || FAIL_ERRNO(err, s->path.items);
    s->stream = nullptr;
    close(fd);
    return ok;
}

void sink_close(sink *s)
{
    gzclose(s->stream);
    array_free(&s->path);
    *s = (sink){};
}
