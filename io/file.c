#include "io/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

bool is_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static const char *folder_of(const char *path, char room[static PATH_MAX])
{
    snprintf(room, PATH_MAX, "%.*s.", (int)(basename(path) - path), path);
    return room;
}

bool is_same_place(const char *a, const char *b)
{
    char room[PATH_MAX];
    struct stat first, second;
    return strcmp(basename(a), basename(b)) == 0 && stat(folder_of(a, room), &first) == 0 &&
           stat(folder_of(b, room), &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool make_folders(const char *path, error *err)
{
    char *part = strdup(path);
    bool ok = part || FAIL_MEMORY(err);
    for (char *end = part; ok && *end;) {
        end = strchrnul(end + 1, '/');
        const char separator = *end;
        *end = '\0';
        ok = mkdir(part, 0777) == 0 || errno == EEXIST || FAIL_ERRNO(err, part);
        *end = separator;
    }
    free(part);
    return ok;
}

static bool map_descriptor(int fd, const char *path, str *bytes, error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return FAIL_ERRNO(err, path);
    if (!S_ISREG(info.st_mode))
        return FAIL(err, ERROR_IO, "%s: not a regular file", path);
    const size_t size = (size_t)info.st_size;
    const char *data = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return FAIL_ERRNO(err, path);
    *bytes = (str){data, size};
    return true;
}

bool file_map(const char *path, str *bytes, error *err)
{
    *bytes = (str){};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    const bool ok = map_descriptor(fd, path, bytes, err);
    close(fd);
    return ok;
}

void file_unmap(str *bytes)
{
    if (bytes->size > 0)
        munmap((void *)bytes->data, bytes->size);
    *bytes = (str){};
}

void file_release(str part)
{
    const size_t lead = (uintptr_t)part.data % (size_t)getpagesize();
    if (part.size > 0)
        madvise((void *)(part.data - lead), lead + part.size, MADV_DONTNEED);
}

/* ---- Drafts ---- */

static bool is_draft_of(const char *name, const char *entry)
{
    enum { DIGITS = 8 };
    if (!str_starts_with(str_of(entry), name))
        return false;
    const char *rest = entry + strlen(name);
    return rest[0] == '.' && strspn(rest + 1, "0123456789abcdef") == DIGITS &&
           strcmp(rest + 1 + DIGITS, ".incomplete") == 0;
}

/* A draft that can be locked has lost its writer. This only tidies, so it never fails. */
static void remove_abandoned_drafts(const char *path)
{
    char room[PATH_MAX];
    DIR *folder = opendir(folder_of(path, room));
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_draft_of(basename(path), entry->d_name))
            continue;
        const int fd =
            openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0)
            continue;
        if (flock(fd, LOCK_SH | LOCK_NB) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
        close(fd);
    }
    closedir(folder);
}

/* False if another writer took the new file for abandoned before it could be locked. Where the file
 * system has no locks, nobody does that. */
static bool claim(FILE *stream, const char *path)
{
    return flock(fileno(stream), LOCK_EX | LOCK_NB) == 0 ? is_file(path) : errno != EWOULDBLOCK;
}

static bool create_draft(const char *path, buffer *temporary, FILE **stream, error *err)
{
    enum { MOST_TRIES = 100 };
    for (int i = 0; i < MOST_TRIES; i++) {
        uint32_t nonce;
        if (getrandom(&nonce, sizeof nonce, 0) < 0)
            return FAIL_ERRNO(err, path);
        temporary->count = 0;
        if (!buffer_format(temporary, err, "%s.%08x.incomplete", path, nonce))
            return false;
        FILE *created = fopen(temporary->items, "wxe");
        if (!created)
            return FAIL_ERRNO(err, path);
        if (claim(created, temporary->items)) {
            *stream = created;
            return true;
        }
        fclose(created);
        unlink(temporary->items);
    }
    return FAIL(err, ERROR_IO, "%s: another process keeps removing its draft", path);
}

bool draft_open(draft_file *draft, const char *path, error *err)
{
    *draft = (draft_file){};
    remove_abandoned_drafts(path);
    buffer name = {}, temporary = {};
    const bool ok = buffer_append(&name, str_of(path), err) &&
                    create_draft(path, &temporary, &draft->stream, err);
    if (!ok) {
        array_free(&name);
        array_free(&temporary);
    }
    draft->path = name.items;
    draft->temporary_path = temporary.items;
    return ok;
}

bool draft_commit(draft_file *draft, error *err)
{
    bool ok = true;
    if (fflush(draft->stream) != 0 || ferror(draft->stream) || fsync(fileno(draft->stream)) != 0 ||
        rename(draft->temporary_path, draft->path) != 0)
        ok = FAIL_ERRNO(err, draft->path);
    draft_discard(draft);
    return ok;
}

void draft_discard(draft_file *draft)
{
    if (!draft->stream)
        return;
    fclose(draft->stream);
    unlink(draft->temporary_path);
    free(draft->path);
    free(draft->temporary_path);
    *draft = (draft_file){};
}

bool file_write(const char *path, str bytes, error *err)
{
    draft_file draft;
    if (!draft_open(&draft, path, err))
        return false;
    fwrite(bytes.data, 1, bytes.size, draft.stream);
    return draft_commit(&draft, err);
}

bool file_write_in(const char *folder, const char *name, str bytes, error *err)
{
    buffer path = {};
    const bool ok =
        buffer_format(&path, err, "%s/%s", folder, name) && file_write(path.items, bytes, err);
    array_free(&path);
    return ok;
}
