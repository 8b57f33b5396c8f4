#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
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

static bool stat_folder_of(const char *path, struct stat *about)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return stat(folder, about) == 0;
}

bool is_same_place(const char *a, const char *b)
{
    struct stat first, second;
    return strcmp(basename(a), basename(b)) == 0 && stat_folder_of(a, &first) &&
           stat_folder_of(b, &second) && first.st_dev == second.st_dev &&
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
    const char *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return FAIL_ERRNO(err, path);
    *bytes = (str){data, size};
    return true;
}

bool file_map(const char *path, str *bytes, error *err)
{
    *bytes = (str){0};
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
    *bytes = (str){0};
}

void file_release(str part)
{
    const size_t lead = (uintptr_t)part.data % (size_t)getpagesize();
    if (part.size > 0)
        madvise((void *)(part.data - lead), lead + part.size, MADV_DONTNEED);
}

bool draft_open(draft_file *draft, const char *path, error *err)
{
    *draft = (draft_file){0};
    uint32_t nonce;
    if (getrandom(&nonce, sizeof nonce, 0) < 0)
        return FAIL_ERRNO(err, path);

    buffer name = {0}, temporary = {0};
    bool ok = buffer_append(&name, str_of(path), err) &&
              buffer_format(&temporary, err, "%s.%08x.incomplete", path, nonce);
    if (ok && !(draft->stream = fopen(temporary.items, "wxe")))
        ok = FAIL_ERRNO(err, path);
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
    *draft = (draft_file){0};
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
    buffer path = {0};
    const bool ok =
        buffer_format(&path, err, "%s/%s", folder, name) && file_write(path.items, bytes, err);
    array_free(&path);
    return ok;
}
