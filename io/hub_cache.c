#include "io/hub_cache.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/hub_settings.h"
#include "io/model_files.h"

/* ---- Names ---- */

/* The encoders that were published before names had owners. The first match counts. */
static const struct {
    const char *pattern, *owner;
} OLD_NAMES[] = {
    {"bert-base-*", "google-bert"},
    {"bert-large-*", "google-bert"},
    {"roberta-*-openai-detector", "openai-community"},
    {"roberta-base", "FacebookAI"},
    {"roberta-large", "FacebookAI"},
    {"roberta-large-mnli", "FacebookAI"},
    {"xlm-roberta-base", "FacebookAI"},
    {"xlm-roberta-large*", "FacebookAI"},
    {"albert-*-v[12]", "albert"},
    {"distilbert-base-*", "distilbert"},
    {"distilroberta-base", "distilbert"},
    {"camembert-base", "almanach"},
};

static const char *owner_of_old_name(const char *model)
{
    for (size_t i = 0; i < COUNT_OF(OLD_NAMES); i++)
        if (fnmatch(OLD_NAMES[i].pattern, model, 0) == 0)
            return OLD_NAMES[i].owner;
    return nullptr;
}

/* The model's name without its owner, if the hub knows it by that too, or nullptr. */
static const char *old_name_of(const char *full_name)
{
    const char *model = strchr(full_name, '/') + 1, *owner = owner_of_old_name(model);
    return owner && str_is((str){full_name, (size_t)(model - 1 - full_name)}, owner) ? model
                                                                                     : nullptr;
}

static bool is_hub_name(const char *name)
{
    enum { MAX_PART = 96 };
    const char *slash = strchr(name, '/');
    const str model = str_of(slash ? slash + 1 : name);
    const str owner = {name, slash ? (size_t)(slash - name) : 0};
    return !strstr(name, "--") && !strstr(name, "..") && is_plain_name(model) &&
           model.size <= MAX_PART && owner.size <= MAX_PART &&
           (slash ? is_plain_name(owner) : owner_of_old_name(name) != nullptr);
}

const char *hub_full_name(arena *memory, const char *name, error *err)
{
    if (is_file(name))
        error_set(err, ERROR_IO, "%s: a file, where a model's folder is expected", name);
    else if (!is_hub_name(name))
        error_set(err, ERROR_IO, "%s: no such folder, and not a hub name such as owner/model",
                  name);
    else if (strchr(name, '/'))
        return name;
    else
        return arena_format(memory, err, "%s/%s", owner_of_old_name(name), name);
    return nullptr;
}

bool is_hex(str text, size_t digits)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr("0123456789abcdef", text.data[i]))
            return false;
    return text.size == digits;
}

/* ---- Folders ---- */

static const char *folder_under(arena *memory, const char *parent, const char *name, error *err)
{
    const char *root = hub_cache_root(memory, err), *slash = strchr(name, '/');
    if (!root)
        return nullptr;
    if (!slash)
        return arena_format(memory, err, "%s%s/models--%s", root, parent, name);
    return arena_format(memory, err, "%s%s/models--%.*s--%s", root, parent, (int)(slash - name),
                        name, slash + 1);
}

const char *hub_repo_folder(arena *memory, const char *name, error *err)
{
    return folder_under(memory, "", name, err);
}

const char *hub_lock_folder(arena *memory, const char *name, error *err)
{
    return folder_under(memory, "/.locks", name, err);
}

/* ---- Whether a snapshot is whole ---- */

/* A snapshot holds only what someone has asked for, so a file may be missing from it or from the
 * model. The cache has a folder of empty markers for the second case. */
typedef struct {
    const char *name; /* as the user gave it */
    const char *folder, *markers;
} snapshot;

static bool lacks(const snapshot *s, const char *what, error *err)
{
    return FAIL(err, ERROR_NOT_CACHED, "%s: its copy in %s lacks %s", s->name, s->folder, what);
}

static bool require(const snapshot *s, const char *file, error *err)
{
    return folder_holds(s->folder, file) || lacks(s, file, err);
}

static bool check_tokenizer(const snapshot *s, error *err)
{
    const char *vocabulary = first_held(s->folder, VOCABULARY_FILES);
    if (!vocabulary)
        return lacks(s, "the tokenizer", err);
    const char *companion = vocabulary_companion(vocabulary);
    /* Without its settings, a cased vocabulary would be read as an uncased one. */
    const char *settings = "tokenizer_config.json";
    return (!companion || require(s, companion, err)) &&
           (folder_holds(s->markers, settings) || require(s, settings, err));
}

static bool check_weights(arena *memory, const snapshot *s, error *err)
{
    const char *weight_file = first_held(s->folder, WEIGHT_FILES);
    if (!weight_file)
        return lacks(s, "the weights", err);
    name_array shards = {};
    bool ok = list_shards(s->folder, weight_file, memory, &shards, err);
    for (size_t i = 0; ok && i < shards.count; i++)
        ok = require(s, shards.items[i], err);
    array_free(&shards);
    return ok;
}

/* Sets the folders of the commit that the main branch was last seen at. */
static bool open_snapshot(arena *memory, const char *repo, snapshot *s, error *err)
{
    const char *ref_path = arena_format(memory, err, "%s/refs/main", repo);
    str ref = {"", 0};
    if (!ref_path || (is_file(ref_path) && !file_map(ref_path, &ref, err)))
        return false;
    const str commit = str_slice(ref, 0, ref.size - str_ends_with(ref, "\n"));
    const bool ok =
        (is_hex(commit, COMMIT_DIGITS) ||
         FAIL(err, ERROR_NOT_CACHED, "%s: not a folder, and not in Hugging Face's cache at %s",
              s->name, repo)) &&
        (s->folder = arena_format(memory, err, "%s/snapshots/%.*s", repo, STR_ARGS(commit))) &&
        (s->markers = arena_format(memory, err, "%s/.no_exist/%.*s", repo, STR_ARGS(commit)));
    file_unmap(&ref);
    return ok;
}

static bool find_whole_snapshot(arena *memory, const char *cached_name, bool with_weights,
                                snapshot *s, error *err)
{
    const char *repo = hub_repo_folder(memory, cached_name, err);
    return repo && open_snapshot(memory, repo, s, err) && require(s, "config.json", err) &&
           check_tokenizer(s, err) && (!with_weights || check_weights(memory, s, err));
}

/* ---- Locating ---- */

/* "runs/best" has the form of a hub name, but beside a folder "runs" it is a mistyped path. */
static bool starts_in_folder(const char *name)
{
    char owner[NAME_MAX + 1];
    snprintf(owner, sizeof owner, "%.*s", (int)strcspn(name, "/"), name);
    return is_folder(owner);
}

static const char *locate_in_cache(arena *memory, const char *name, bool with_weights, error *err)
{
    const char *full_name = hub_full_name(memory, name, err);
    if (!full_name)
        return nullptr;
    snapshot s = {.name = name};
    if (find_whole_snapshot(memory, name, with_weights, &s, err))
        return s.folder;

    /* The cache files a model under its name as someone typed it. */
    const char *other_name = full_name == name ? old_name_of(name) : full_name;
    error other_err;
    if (other_name && find_whole_snapshot(memory, other_name, with_weights, &s, &other_err))
        return s.folder;
    if (err->kind == ERROR_NOT_CACHED && !s.folder && !other_name && starts_in_folder(name))
        error_set(err, ERROR_IO, "%s: no such folder (if it is a hub name, download it first)",
                  name);
    return nullptr;
}

bool hub_locate(const char *name, bool with_weights, buffer *folder, error *err)
{
    arena memory = {};
    const char *found = is_folder(name) ? name : locate_in_cache(&memory, name, with_weights, err);
    const bool ok = found && buffer_append(folder, str_of(found), err);
    arena_free(&memory);
    return ok;
}
