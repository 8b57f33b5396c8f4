/* Which of a model's files to fetch, and in which order. The files whose absence would go unnoticed
 * come first and the branch's name comes last, so a download that stops never looks whole. */
#include "api/status.h"
#include "base/environment.h"
#include "io/file.h"
#include "io/hub_cache.h"
#include "io/hub_settings.h"
#include "io/model_files.h"
#include "net/blob.h"

static const char *const OPTIONAL_FILES[] = {
    "added_tokens.json",
    "special_tokens_map.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    nullptr,
};

typedef struct {
    const char *name; /* as the user gave it, which is how the cache files it */
    arena memory;
    hub hub;
    const char *markers, *refs; /* folders that need not exist */
    cache_folders cache;
    error *err;
} download;

/* ---- The cache ---- */

static bool prepare_cache(download *d)
{
    arena *memory = &d->memory;
    const char *repo = hub_repo_folder(memory, d->name, d->err), *commit = d->hub.revision;
    if (!repo)
        return false;
    d->cache = (cache_folders){
        .locks = hub_lock_folder(memory, d->name, d->err),
        .blobs = arena_format(memory, d->err, "%s/blobs", repo),
        .snapshot = arena_format(memory, d->err, "%s/snapshots/%s", repo, commit),
    };
    d->markers = arena_format(memory, d->err, "%s/.no_exist/%s", repo, commit);
    d->refs = arena_format(memory, d->err, "%s/refs", repo);
    return d->cache.locks && d->cache.blobs && d->cache.snapshot && d->markers && d->refs &&
           make_folders(d->cache.snapshot, d->err) && make_folders(d->cache.blobs, d->err) &&
           make_folders(d->cache.locks, d->err);
}

static bool write_into(download *d, const char *folder, const char *name, const char *text)
{
    return make_folders(folder, d->err) && file_write_in(folder, name, str_of(text), d->err);
}

/* ---- Single files ---- */

static bool failed_on(const download *d, const char *file)
{
    return FAIL_AT(d->err, "%s: downloading %s", d->name, file);
}

static bool describe(download *d, const char *name, hub_file *file)
{
    return hub_describe(&d->hub, name, file, d->err) || failed_on(d, name);
}

static bool store(download *d, const hub_file *file)
{
    return blob_store(&d->hub, file, &d->cache, d->err) || failed_on(d, file->name);
}

static bool is_held(const download *d, const char *name)
{
    return folder_holds(d->cache.snapshot, name);
}

static bool fetch_if_there(download *d, const char *name)
{
    hub_file file;
    return is_held(d, name) || (describe(d, name, &file) && (!file.etag || store(d, &file)));
}

static bool lacks(const download *d, const char *what)
{
    return FAIL(d->err, ERROR_UNSUPPORTED, "%s: the hub has no %s for it", d->name, what);
}

static bool fetch(download *d, const char *name)
{
    return fetch_if_there(d, name) && (is_held(d, name) || lacks(d, name));
}

/* The first of `names` that the cache holds or, failing that, the hub has. nullptr on failure. */
static const char *fetch_one_of(download *d, const char *const *names, const char *what)
{
    const char *held = first_held(d->cache.snapshot, names);
    for (; !held && *names; names++) {
        if (!fetch_if_there(d, *names))
            return nullptr;
        held = is_held(d, *names) ? *names : nullptr;
    }
    return held || lacks(d, what) ? held : nullptr;
}

/* ---- The parts of a model ---- */

/* Also settles the commit that all else comes from. An unknown model leaves nothing on disk. */
static bool fetch_config(download *d)
{
    hub_file config;
    if (!describe(d, "config.json", &config))
        return false;
    if (!config.etag)
        return FAIL(d->err, ERROR_IO, "%s: no such folder, and no such model with a config.json",
                    d->name);
    return prepare_cache(d) && store(d, &config);
}

static bool fetch_optional_files(download *d)
{
    for (const char *const *name = OPTIONAL_FILES; *name; name++) {
        if (folder_holds(d->markers, *name))
            continue;
        if (!fetch_if_there(d, *name) ||
            !(is_held(d, *name) || write_into(d, d->markers, *name, "")))
            return false;
    }
    return true;
}

static bool fetch_vocabulary(download *d)
{
    const char *vocabulary = fetch_one_of(d, VOCABULARY_FILES, "tokenizer.json or vocabulary");
    const char *companion = vocabulary ? vocabulary_companion(vocabulary) : nullptr;
    return vocabulary && (!companion || fetch(d, companion));
}

static bool fetch_weights(download *d)
{
    const char *weights = fetch_one_of(d, WEIGHT_FILES, "model.safetensors or pytorch_model.bin");
    name_array shards = {};
    bool ok = weights && list_shards(d->cache.snapshot, weights, &d->memory, &shards, d->err);
    for (size_t i = 0; ok && i < shards.count; i++)
        ok = fetch(d, shards.items[i]);
    array_free(&shards);
    return ok;
}

static bool is_on_disk(const char *name, bool with_weights, error *err)
{
    buffer folder = {};
    const bool found = hub_locate(name, with_weights, &folder, err);
    array_free(&folder);
    return found;
}

static bool complete(download *d, bool with_weights, const buckler_progress *progress)
{
    const char *offline = env_value("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
    if (is_on_disk(d->name, with_weights, d->err))
        return true;
    const error lack = *d->err;
    const char *model = hub_full_name(&d->memory, d->name, d->err);
    if (model && hub_switch(offline))
        return FAIL(d->err, ERROR_IO, "%s, and %s forbids downloading", lack.message, offline);
    return model && hub_open(&d->hub, model, &d->memory, progress, d->err) && fetch_config(d) &&
           fetch_optional_files(d) && fetch_vocabulary(d) && (!with_weights || fetch_weights(d)) &&
           write_into(d, d->refs, "main", d->hub.revision);
}

buckler_status buckler_download(const char *name, bool with_weights,
                                const buckler_progress *progress, buckler_error *err)
{
    error cause;
    download d = {.name = name, .err = &cause};
    const bool ok = complete(&d, with_weights, progress);
    hub_close(&d.hub);
    arena_free(&d.memory);
    return status_of(ok, &cause, err);
}
