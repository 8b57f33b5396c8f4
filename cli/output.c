#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/destination.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"
#include "io/file.h"

/* A device, a pipe or a name like /dev/stdout is written as it is, and never replaced. */
static bool is_stream(const char *path)
{
    struct stat file, standard;
    return stat(path, &file) == 0 &&
           (!S_ISREG(file.st_mode) ||
            (fstat(STDOUT_FILENO, &standard) == 0 && is_same_file(&file, &standard)));
}

bool check_output(const options *o, error *err)
{
    const char *path = option_text(o, &flag_output);
    return !path || strcmp(path, "-") == 0 || is_stream(path) ||
           (check_apart(o, &flag_output, FLAGS(&flag_guard), err) &&
            check_destination(o, path, err));
}

bool partial_name(const options *o, buffer *name, error *err)
{
    return buffer_format(name, err, "%s.partial", option_text(o, &flag_output));
}

typedef struct {
    char path[PATH_MAX + 16], line[32];
} stamp_file;

static stamp_file stamp_file_of(const options *o, uint64_t stamp)
{
    stamp_file f;
    snprintf(f.path, sizeof f.path, "%s.partial.id", option_text(o, &flag_output));
    snprintf(f.line, sizeof f.line, "format 1 run %016" PRIx64 "\n", stamp);
    return f;
}

bool partial_has_stamp(const options *o, uint64_t stamp)
{
    if (stamp == 0 || !option_given(o, &flag_output))
        return false;
    const stamp_file f = stamp_file_of(o, stamp);
    str found = {};
    const bool same = file_map(f.path, &found, &(error){}) && str_is(found, f.line);
    file_unmap(&found);
    return same;
}

static bool write_stamp(output *out, error *err)
{
    const stamp_file f = stamp_file_of(out->options, out->stamp);
    out->stamp = 0;
    return file_write(f.path, str_of(f.line), err);
}

static void remove_stamp(const output *out)
{
    unlink(stamp_file_of(out->options, 0).path);
}

/* Until it is locked, another run may write the file, rename it or remove it. So it is judged only
 * then. An empty one is new, or is what a run leaves if it is killed before its first row. */
static bool claim_partial(output *out, const char *name, size_t kept, error *err)
{
    struct stat opened, named;
    out->fd = open(name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (out->fd < 0)
        return FAIL_ERRNO(err, name);
    const bool busy = flock(out->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fstat(out->fd, &opened) != 0)
        return FAIL_ERRNO(err, name);
    if (busy || stat(name, &named) != 0 || !is_same_file(&opened, &named))
        return FAIL(err, ERROR_IO, "%s: another run is writing it", name);
    if ((size_t)opened.st_size < kept)
        return FAIL(err, ERROR_IO, "%s: it changed while its rows were being read", name);
    return kept > 0 || (S_ISREG(opened.st_mode) && opened.st_size == 0) ||
           partial_has_stamp(out->options, out->stamp) ||
           check_replaceable(out->options, name, err);
}

static bool open_partial(output *out, size_t kept, error *err)
{
    buffer name = {};
    bool ok = check_output(out->options, err) && partial_name(out->options, &name, err) &&
              claim_partial(out, name.items, kept, err);
    if (ok && kept == 0)
        remove_stamp(out);
    if (ok && (ftruncate(out->fd, (off_t)kept) != 0 || lseek(out->fd, 0, SEEK_END) < 0))
        ok = FAIL_ERRNO(err, name.items);
    if (!ok) {
        array_free(&name);
        return false;
    }
    out->partial_path = name;
    partial_watch(name.items, out->fd, kept);
    return true;
}

bool output_open(output *out, const options *o, error *err)
{
    return output_resume(out, o, (output_extent){}, 0, err);
}

bool output_resume(output *out, const options *o, output_extent kept, uint64_t stamp, error *err)
{
    const char *path = option_text(o, &flag_output);
    *out = (output){.json = path || option_given(o, &flag_json),
                    .options = o,
                    .stamp = stamp,
                    .fd = -1,
                    .rows = kept.rows};
    if (!path || strcmp(path, "-") == 0) {
        out->fd = STDOUT_FILENO;
        out->page.colour = !out->json && wants_colour(STDOUT_FILENO);
        return true;
    }
    out->path = path;
    if (!is_stream(path))
        return open_partial(out, kept.bytes, err);
    out->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return out->fd >= 0 || FAIL_ERRNO(err, path);
}

page *row_begin(output *out)
{
    if (out->json)
        put_open(&out->page, nullptr, '{');
    return &out->page;
}

void row_end(output *out, const models *m)
{
    if (out->json && out->path && out->rows == 0)
        put_run(&out->page, out->options, m);
    if (out->json)
        put_close(&out->page, '}');
    put(&out->page, "\n");
    out->rows++;
}

bool output_flush(output *out, error *err)
{
    const size_t size = out->page.text.count;
    if (out->stamp && size > 0 && output_is_file(out) && !write_stamp(out, err))
        return false;
    if (!page_write(&out->page, out->fd, out->path ? out->path : "standard output", err))
        return false;
    if (out->partial_path.items)
        partial_advance(size);
    return true;
}

static bool rename_partial(const output *out, error *err)
{
    if (fsync(out->fd) != 0)
        return FAIL_ERRNO(err, out->path);
    return move_into_place(out->options, out->partial_path.items, out->path, err);
}

bool output_close(output *out, bool ok, error *err)
{
    ok = ok && output_flush(out, err);
    if (out->partial_path.items) {
        ok = ok && rename_partial(out, err);
        if (ok) {
            partial_forget();
            remove_stamp(out);
            note("wrote %zu row%s to %s", out->rows, plural(out->rows), out->path);
        } else {
            partial_abandon();
        }
    }
    if (out->path && out->fd >= 0)
        close(out->fd);
    array_free(&out->partial_path);
    page_free(&out->page);
    return ok;
}
