#include "io/checkpoint.h"

#include <stdckdint.h>

#include "base/map.h"
#include "io/file.h"
#include "io/model_files.h"
#include "io/safetensors.h"
#include "io/stored_hash.h"
#include "io/torch_file.h"

/* Views may share bytes, but only so often: the work on a file stays linear in its size. */
enum { MAX_SHARING = 64 };

struct checkpoint {
    arena memory;
    const char *path;
    ARRAY(str) files; /* mapped */
    stored_array tensors;
    string_map by_name;
};

/* What a failed download leaves under the name of the weights. */
static bool explain_other_content(str file, error *err)
{
    size_t blank = 0;
    while (blank < file.size && (file.data[blank] == ' ' || file.data[blank] == '\n' ||
                                 file.data[blank] == '\r' || file.data[blank] == '\t'))
        blank++;
    if (file.size == 0)
        return FAIL(err, ERROR_FORMAT, "the file is empty");
    if (str_starts_with(file, "version https://git-lfs"))
        return FAIL(err, ERROR_FORMAT,
                    "a Git LFS pointer in place of the weights: run `git lfs pull` in its folder");
    if (str_starts_with(str_slice(file, blank, file.size), "<"))
        return FAIL(err, ERROR_FORMAT, "an HTML page in place of the weights: download them again");
    return FAIL(err, ERROR_FORMAT, "neither safetensors nor a file that torch.save wrote");
}

static bool read_tensors(checkpoint *c, str file, error *err)
{
    if (is_safetensors(file))
        return safetensors_read(file, &c->memory, &c->tensors, err);
    if (is_torch_file(file))
        return torch_file_read(file, &c->memory, &c->tensors, err);
    return explain_other_content(file, err);
}

/* Makes the tensors from `first` on, which `file` holds, known by name. */
static bool enter_tensors(checkpoint *c, size_t first, const char *path, str file, error *err)
{
    size_t allowance = MAX_SHARING * file.size;
    for (size_t i = first; i < c->tensors.count; i++) {
        stored_tensor *t = &c->tensors.items[i];
        t->path = path;
        if (ckd_sub(&allowance, allowance, stored_bytes(t)))
            return FAIL(err, ERROR_UNSUPPORTED,
                        "tensor %s: the tensors add up to more than %d times the file", t->name,
                        MAX_SHARING);
        if (checkpoint_find(c, t->name))
            return FAIL(err, ERROR_FORMAT, "tensor %s: it is stored twice", t->name);
        if (!map_put(&c->by_name, str_of(t->name), (int32_t)i, err))
            return false;
    }
    return true;
}

static bool add_file(checkpoint *c, const char *folder, const char *name, error *err)
{
    const char *path = arena_format(&c->memory, err, "%s/%s", folder, name);
    str file;
    if (!path || !array_reserve(&c->files, 1, err) || !file_map(path, &file, err))
        return false;
    c->files.items[c->files.count++] = file;
    const size_t first = c->tensors.count;
    const bool ok = read_tensors(c, file, err) && enter_tensors(c, first, path, file, err);
    file_release(file);
    return ok || FAIL_AT(err, "%s", path);
}

bool checkpoint_open(const char *folder, checkpoint **out, error *err)
{
    *out = nullptr;
    const char *weight_file = first_held(folder, WEIGHT_FILES);
    if (!weight_file)
        return FAIL(err, ERROR_IO,
                    "%s: no weights: expected model.safetensors or pytorch_model.bin", folder);
    return checkpoint_open_file(folder, weight_file, out, err);
}

bool checkpoint_open_file(const char *folder, const char *weight_file, checkpoint **out, error *err)
{
    *out = nullptr;
    checkpoint *c = calloc(1, sizeof *c);
    if (!c)
        return FAIL_MEMORY(err);
    name_array shards = {};
    c->path = arena_format(&c->memory, err, "%s/%s", folder, weight_file);
    bool ok = c->path && list_shards(folder, weight_file, &c->memory, &shards, err);
    for (size_t i = 0; ok && i < shards.count; i++)
        ok = add_file(c, folder, shards.items[i], err);
    array_free(&shards);
    if (ok)
        *out = c;
    else
        checkpoint_close(c);
    return ok;
}

void checkpoint_close(checkpoint *c)
{
    if (!c)
        return;
    for (size_t i = 0; i < c->files.count; i++)
        file_unmap(&c->files.items[i]);
    array_free(&c->files);
    array_free(&c->tensors);
    map_free(&c->by_name);
    arena_free(&c->memory);
    free(c);
}

const char *checkpoint_path(const checkpoint *c)
{
    return c->path;
}

const stored_tensor *checkpoint_find(const checkpoint *c, const char *name)
{
    const int32_t index = map_get(&c->by_name, str_of(name));
    return index == MAP_ABSENT ? nullptr : &c->tensors.items[index];
}

bool checkpoint_hash(const checkpoint *c, int threads, uint64_t *hash, error *err)
{
    const bool ok = stored_hash(&c->tensors, threads, hash, err);
    for (size_t i = 0; i < c->files.count; i++)
        file_release(c->files.items[i]);
    return ok;
}
