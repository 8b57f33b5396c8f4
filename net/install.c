/* All work happens in .downloads/NAME, under a lock. Files move to their place only when every one
 * of them is whole and checked. */
#include "net/install.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <unistd.h>

#include "api/status.h"
#include "base/environment.h"
#include "io/checkpoint.h"
#include "io/data_folder.h"
#include "io/file.h"
#include "io/model_files.h"
#include "net/blob.h"
#include "net/convert.h"

enum { PATIENCE_SECONDS = 30 };

typedef struct {
    const resource *resource;
    arena memory;
    client client;
    const char *origin; /* what comes before a source's address */
    const char *folder, *lock, *work, *staged;
    error *err;
} installation;

static const char *path_in(installation *in, const char *folder, const char *name)
{
    return folder && name ? arena_format(&in->memory, in->err, "%s/%s", folder, name) : nullptr;
}

static bool is_whole(const resource *r, const char *folder)
{
    for (const product *p = r->products; p->file; p++)
        if (!p->optional && !folder_holds(folder, p->file))
            return false;
    return true;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_folder(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* ---- Fetching ---- */

static void explain_refusal(const client *, const http_response *response, error *err)
{
    error_set(err, ERROR_IO, "the server answers HTTP %ld", response->status);
}

static bool choose_origin(installation *in)
{
    const char *mirror = env_value("BUCKLER_MIRROR");
    if (mirror && strcmp(mirror, "none") == 0)
        return FAIL(in->err, ERROR_IO, "it is not in %s, and BUCKLER_MIRROR forbids downloading",
                    in->folder);
    in->origin = mirror ? base_address(&in->memory, "BUCKLER_MIRROR", mirror, in->err) : "https://";
    return in->origin != nullptr;
}

static bool take_source(installation *in, const source *from, conversion *c)
{
    error *err = in->err;
    const char *name = source_name(from), *path = path_in(in, in->work, name);
    const remote_file file = {
        .url = arena_format(&in->memory, err, "%s%s", in->origin, from->address),
        .title = name,
        .hash = from->hash,
        .size = source_limit(in->resource),
        .size_is_limit = true,
    };
    const watcher unpacking = {in->client.watcher.progress,
                               .what = arena_format(&in->memory, err, "unpacking %s", name)};
    if (!path || !file.url || !unpacking.what)
        return false;
    if (!from->hash) /* nothing would show that an earlier run's part is of another version */
        unlink(path);
    return (blob_complete(&in->client, &file, path, err) &&
            conversion_add(c, from, path, unpacking, err)) ||
           FAIL_AT(err, "%s", from->address);
}

/* ---- Word models ---- */

static bool check_weights(installation *in)
{
    static const char *const embeddings = "emb_layer.embedding.weight";
    checkpoint *weights = nullptr;
    const bool ok = checkpoint_open(in->staged, &weights, in->err) &&
                    (checkpoint_find(weights, embeddings) ||
                     FAIL(in->err, ERROR_FORMAT, "what arrived has no tensor %s", embeddings));
    checkpoint_close(weights);
    return ok;
}

/* A hard link where that is possible, and so the folder can be moved either way. */
static bool add_word_list(installation *in)
{
    const char *lexicon = catalogue_find(WORD_LIST_RESOURCE)->folder;
    const char *from = path_in(in, data_path(&in->memory, lexicon, in->err), WORD_LIST_FILE);
    const char *to = path_in(in, in->staged, WORD_LIST_FILE);
    str words = {};
    const bool ok = from && to &&
                    (linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0 ||
                     (file_map(from, &words, in->err) && file_write(to, words, in->err)));
    file_unmap(&words);
    return ok;
}

/* ---- Installing ---- */

static bool stage(installation *in)
{
    const resource *r = in->resource;
    remove_folder(in->staged); /* a killed run's */
    conversion c = conversion_start(r, in->staged);
    bool ok = make_folders(in->staged, in->err);
    for (const source *from = r->sources; ok && from->address; from++)
        ok = take_source(in, from, &c);
    ok = ok && conversion_finish(&c, in->err);
    conversion_free(&c);
    return ok && (r->kind != WORD_MODEL || (check_weights(in) && add_word_list(in)));
}

/* A new folder appears at once. One that is there gains the files that it lacks, last to first, so
 * that it is whole only when it also has the optional ones. */
static bool publish(installation *in)
{
    char *parent = arena_copy(&in->memory, str_of(in->folder), in->err);
    if (!parent || !make_folders(dirname(parent), in->err))
        return false;
    if (!is_folder(in->folder) && rename(in->staged, in->folder) == 0)
        return true;
    for (size_t i = MAX_PRODUCTS; i-- > 0;) {
        const char *file = in->resource->products[i].file;
        if (!file || !folder_holds(in->staged, file))
            continue;
        const char *from = path_in(in, in->staged, file), *to = path_in(in, in->folder, file);
        if (!from || !to)
            return false;
        /* Neither call replaces a file. NFS lacks the first, and FAT the second. */
        if (!is_file(to) && renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) != 0 &&
            link(from, to) != 0)
            return FAIL_ERRNO(in->err, to);
    }
    return true;
}

static bool install_under_lock(installation *in)
{
    const bool ok = is_whole(in->resource, in->folder) || (stage(in) && publish(in));
    /* After a failure that may pass, the next run goes on from what was fetched. */
    remove_folder(ok || in->err->kind == ERROR_FORMAT ? in->work : in->staged);
    rmdir(in->work);
    unlink(in->lock);
    return ok;
}

static bool install(installation *in)
{
    const resource *r = in->resource;
    error *err = in->err;
    if (!(in->folder = data_path(&in->memory, r->folder, err)))
        return false;
    if (is_whole(r, in->folder))
        return true;
    if (r->by_hand)
        return FAIL(err, ERROR_IO,
                    "it has no direct address: get its training and testing sets from %s, and gzip "
                    "them to %s and %s in %s",
                    r->by_hand, r->products[0].file, r->products[1].file, in->folder);

    const char *downloads = data_path(&in->memory, ".downloads", err);
    in->work = path_in(in, downloads, r->about.name);
    in->staged = path_in(in, in->work, "staged");
    in->lock = in->staged ? arena_format(&in->memory, err, "%s.lock", in->work) : nullptr;
    if (!in->lock || !choose_origin(in) || !make_folders(downloads, err))
        return false;
    const int lock = lock_take(in->lock, &in->client.watcher, err);
    if (lock < 0)
        return false;
    const bool ok = install_under_lock(in);
    close(lock);
    return ok;
}

bool resource_install(const resource *r, const buckler_progress *progress, error *err)
{
    installation in = {.resource = r, .err = err};
    in.client = (client){
        .memory = &in.memory,
        .patience = PATIENCE_SECONDS,
        .explain_refusal = explain_refusal,
        .watcher = {progress, .what = "waiting for another download"},
    };
    const bool ok = install(&in) || FAIL_AT(err, "%s", r->about.name);
    http_close(&in.client.session);
    arena_free(&in.memory);
    return ok;
}

/* ---- The public calls ---- */

static bool look_up(const char *name, const resource **r, error *err)
{
    *r = catalogue_find(name);
    return *r ||
           FAIL(err, ERROR_USAGE, "%s: no data set, lexicon or word model has this name", name);
}

static bool write_path(char *path, size_t room, const char *folder, const char *file, error *err)
{
    const int size = snprintf(path, room, "%s%s%s", folder, *file ? "/" : "", file);
    return (size_t)size < room || FAIL(err, ERROR_IO, "the data folder's path is too long");
}

static bool locate(const resource *r, buckler_resource_paths *paths, error *err)
{
    arena memory = {};
    const char *folder = data_path(&memory, r->folder, err);
    bool ok = folder && write_path(paths->folder, sizeof paths->folder, folder, "", err);
    if (ok && r->kind == DATA_SET)
        ok = write_path(paths->train, sizeof paths->train, folder, r->products[0].file, err) &&
             write_path(paths->test, sizeof paths->test, folder, r->products[1].file, err);
    arena_free(&memory);
    return ok && (is_whole(r, paths->folder) ||
                  FAIL(err, ERROR_NOT_CACHED, "%s is not in %s", r->about.name, paths->folder));
}

buckler_status buckler_resource_find(const char *name, buckler_resource_paths *paths,
                                     buckler_error *err)
{
    error cause;
    const resource *r;
    *paths = (buckler_resource_paths){};
    return status_of(look_up(name, &r, &cause) && locate(r, paths, &cause), &cause, err);
}

buckler_status buckler_resource_download(const char *name, const buckler_progress *progress,
                                         buckler_error *err)
{
    error cause;
    const resource *r;
    buckler_resource_paths paths;
    bool ok = look_up(name, &r, &cause);
    if (ok && r->kind == WORD_MODEL && !locate(r, &paths, &cause))
        ok = resource_install(catalogue_find(WORD_LIST_RESOURCE), progress, &cause);
    return status_of(ok && resource_install(r, progress, &cause), &cause, err);
}
