#include "net/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "io/hub_settings.h"

/* ---- Verifying ---- */

static bool digest_file(EVP_MD_CTX *digest, int fd)
{
    char chunk[1 << 16];
    ssize_t size;
    for (off_t at = 0; (size = pread(fd, chunk, sizeof chunk, at)) > 0; at += size)
        if (!EVP_DigestUpdate(digest, chunk, (size_t)size))
            return false;
    return size == 0;
}

static bool check_content(const remote_file *file, int fd, bool *intact, error *err)
{
    *intact = true;
    if (!file->hash)
        return true;
    const size_t digits = strlen(file->hash);
    const bool from_git = digits == 40;
    const EVP_MD *kind = digits == 32 ? EVP_md5() : from_git ? EVP_sha1() : EVP_sha256();

    char git_header[32];
    const int length = snprintf(git_header, sizeof git_header, "blob %" PRIu64, file->size);
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    const bool ok = digest && EVP_DigestInit_ex(digest, kind, nullptr) &&
                    EVP_DigestUpdate(digest, git_header, from_git ? (size_t)length + 1 : 0) &&
                    digest_file(digest, fd) && EVP_DigestFinal_ex(digest, sum, &size);
    EVP_MD_CTX_free(digest);
    if (!ok)
        return FAIL(err, ERROR_IO, "its hash cannot be computed");
    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", sum[i]);
    *intact = strcmp(file->hash, hex) == 0;
    return true;
}

/* ---- Downloading ---- */

static uint64_t size_of(int fd)
{
    const off_t end = lseek(fd, 0, SEEK_END);
    return end > 0 ? (uint64_t)end : 0;
}

static bool make_empty(const char *path, int fd, error *err)
{
    return ftruncate(fd, 0) == 0 || FAIL_ERRNO(err, path);
}

static bool fill(client *c, const remote_file *file, const char *path, int fd, error *err)
{
    if (size_of(fd) > file->size && !make_empty(path, fd, err))
        return false;
    /* What an earlier run left may be the damaged part, so that earns a second try. */
    for (int tries = size_of(fd) > 0 ? 2 : 1; tries > 0; tries--) {
        bool intact;
        if (!client_fetch(c, file, fd, err) || !check_content(file, fd, &intact, err))
            return false;
        if (intact)
            return true;
        if (!make_empty(path, fd, err))
            return false;
    }
    return FAIL(err, ERROR_IO, "what arrived does not have the hash %s", file->hash);
}

bool blob_complete(client *c, const remote_file *file, const char *path, error *err)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    const bool ok = fill(c, file, path, fd, err) && (fsync(fd) == 0 || FAIL_ERRNO(err, path));
    if (!ok && size_of(fd) == 0)
        unlink(path);
    close(fd);
    return ok;
}

/* ---- Locking ---- */

int lock_take(const char *path, const watcher *w, error *err)
{
    do {
        const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0664);
        const bool locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
        const bool broken = !locked && errno != EWOULDBLOCK;
        if (broken)
            error_from_errno(err, path);
        struct stat info; /* some holders delete the file as they leave */
        if (locked && fstat(fd, &info) == 0 && info.st_nlink > 0)
            return fd;
        if (fd >= 0)
            close(fd);
        if (broken)
            break;
    } while (watcher_wait(w, 1, err));
    return -1;
}

/* ---- The hub's cache ---- */

typedef struct {
    client *client;
    const remote_file *file;
    const char *lock_path, *blob_path, *partial_path, *snapshot_path;
    const char *link_target; /* the blob, seen from the snapshot */
} job;

static bool download_to(const job *j, const char *path, error *err)
{
    return blob_complete(j->client, j->file, j->partial_path, err) &&
           (rename(j->partial_path, path) == 0 || FAIL_ERRNO(err, path));
}

static bool place(const job *j, error *err)
{
    if (is_file(j->snapshot_path)) /* the work of whoever held the lock */
        return true;
    if (hub_switch("HF_HUB_DISABLE_SYMLINKS"))
        return download_to(j, j->snapshot_path, err);
    struct stat blob;
    const bool held = stat(j->blob_path, &blob) == 0 && (uint64_t)blob.st_size == j->file->size;
    if (!held && !download_to(j, j->blob_path, err))
        return false;
    unlink(j->snapshot_path); /* a link whose blob was deleted */
    if (symlink(j->link_target, j->snapshot_path) == 0)
        return true;
    const bool no_links_here = errno == EPERM || errno == EOPNOTSUPP;
    return (no_links_here && !held && rename(j->blob_path, j->snapshot_path) == 0) ||
           FAIL_ERRNO(err, j->snapshot_path);
}

bool blob_store(hub *h, const hub_file *file, const cache_folders *cache, error *err)
{
    arena *memory = h->client.memory;
    const job j = {
        .client = &h->client,
        .file = &file->remote,
        .lock_path = arena_format(memory, err, "%s/%s.lock", cache->locks, file->etag),
        .blob_path = arena_format(memory, err, "%s/%s", cache->blobs, file->etag),
        .partial_path = arena_format(memory, err, "%s/%s.incomplete", cache->blobs, file->etag),
        .snapshot_path = arena_format(memory, err, "%s/%s", cache->snapshot, file->name),
        .link_target = arena_format(memory, err, "../../blobs/%s", file->etag),
    };
    if (!j.lock_path || !j.blob_path || !j.partial_path || !j.snapshot_path || !j.link_target)
        return false;
    const int lock = lock_take(j.lock_path, &h->client.watcher, err);
    if (lock < 0)
        return false;
    const bool ok = place(&j, err);
    close(lock);
    return ok;
}
