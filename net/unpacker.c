#include "net/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { HEADER_BYTES = 512 }; /* what a member costs even if it is empty */

static bool damaged(const unpacker *u, error *err)
{
    const char *reason = archive_error_string(u->archive);
    return FAIL(err, ERROR_FORMAT, "it cannot be unpacked: %s", reason ? reason : "it is damaged");
}

/* zlib verifies a gzip stream's checksum, which libarchive's own filter does not. */
static la_ssize_t gunzip(struct archive *archive, void *context, const void **bytes)
{
    unpacker *u = context;
    *bytes = u->packed;
    const int size = gzread(u->file, u->packed, sizeof u->packed);
    int code;
    gzerror(u->file, &code);
    if (code == Z_OK)
        return size;
    archive_set_error(archive, code, "its gzip stream is damaged or cut short");
    return ARCHIVE_FATAL;
}

bool unpacker_open(unpacker *u, const char *path, const char *own_name, uint64_t limit, watcher w,
                   error *err)
{
    *u = (unpacker){.own_name = own_name, .limit = limit, .watcher = w};
    struct stat info;
    if (stat(path, &info) != 0 || !(u->file = gzopen(path, "rbe")))
        return FAIL_ERRNO(err, path);
    u->watcher.total = (uint64_t)info.st_size;
    if (!(u->archive = archive_read_new()))
        return FAIL_MEMORY(err);
    const bool failed =
        archive_read_support_format_zip_seekable(u->archive) ||
        archive_read_support_format_tar(u->archive) ||
        archive_read_support_format_raw(u->archive) ||
        (gzdirect(u->file) ? archive_read_open_filename(u->archive, path, sizeof u->packed)
                           : archive_read_open(u->archive, u, nullptr, gunzip, nullptr));
    return !failed || damaged(u, err);
}

void unpacker_close(unpacker *u)
{
    archive_read_free(u->archive);
    gzclose(u->file);
}

static bool has_room(const unpacker *u, uint64_t bytes, error *err)
{
    return bytes <= u->limit - u->unpacked ||
           FAIL(err, ERROR_FORMAT, "it unpacks to more than the limit of %" PRIu64 " MB",
                u->limit / 1000000);
}

static bool advance(unpacker *u, uint64_t bytes, error *err)
{
    if (!has_room(u, bytes, err))
        return false;
    u->unpacked += bytes;
    u->watcher.done =
        (uint64_t)(gzdirect(u->file) ? archive_filter_bytes(u->archive, -1) : gzoffset(u->file));
    return watcher_report(&u->watcher, err);
}

bool unpacker_read(unpacker *u, str *piece, error *err)
{
    const la_ssize_t size = archive_read_data(u->archive, u->piece, sizeof u->piece);
    *piece = (str){u->piece, size > 0 ? (size_t)size : 0};
    return size >= 0 ? advance(u, piece->size, err) : damaged(u, err);
}

bool unpacker_read_all(unpacker *u, buffer *whole, error *err)
{
    whole->count = 0;
    for (str piece; unpacker_read(u, &piece, err) && buffer_append(whole, piece, err);)
        if (piece.size == 0)
            return true;
    return false;
}

/* libarchive would skip it too, but past the limit and the caller's chance to cancel. */
static bool pass_over_member(unpacker *u, error *err)
{
    for (str piece; unpacker_read(u, &piece, err);)
        if (piece.size == 0)
            return true;
    return false;
}

/* A tar ends before the gzip stream around it does. */
static bool reach_checksum(unpacker *u, error *err)
{
    const void *ignored;
    for (la_ssize_t size; !gzdirect(u->file) && (size = gunzip(u->archive, u, &ignored)) != 0;)
        if (size < 0 ? !damaged(u, err) : !advance(u, (uint64_t)size, err))
            return false;
    return true;
}

bool unpacker_next(unpacker *u, const char **name, error *err)
{
    for (*name = nullptr; !*name;) {
        if (archive_file_count(u->archive) > 0 && !pass_over_member(u, err))
            return false;
        struct archive_entry *entry;
        const int status = archive_read_next_header(u->archive, &entry);
        if (status == ARCHIVE_EOF)
            return reach_checksum(u, err);
        if (status < ARCHIVE_WARN)
            return damaged(u, err);
        if (!advance(u, HEADER_BYTES, err) ||
            !has_room(u, (uint64_t)archive_entry_size(entry), err))
            return false;
        if (archive_format(u->archive) == ARCHIVE_FORMAT_RAW)
            *name = u->own_name;
        else if (archive_entry_filetype(entry) == AE_IFREG)
            *name = archive_entry_pathname(entry);
    }
    *name += str_starts_with(str_of(*name), "./") ? 2 : 0;
    return true;
}
