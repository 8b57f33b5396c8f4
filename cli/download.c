#include "cli/download.h"

#include "cli/models.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "io/file.h"

static const flag flag_list = {
    .name = "list",
    .kind = FLAG_SWITCH,
    .help = "list the data sets, lexicons and word models",
};

static const flag flag_tokenizer_only = {
    .name = "tokenizer-only",
    .kind = FLAG_SWITCH,
    .help = "leave out a Hugging Face model's weights",
};

bool obtain_resource(const char *name, buckler_resource_paths *paths, error *err)
{
    buckler_error cause;
    buckler_status status = buckler_resource_find(name, paths, &cause);
    if (status == BUCKLER_ERROR_NOT_CACHED) {
        note("%s: downloading it", cause.message);
        progress bytes = progress_start(nullptr);
        const buckler_progress callback = progress_callback(&bytes);
        status = buckler_resource_download(name, &callback, &cause);
        status_clear();
    }
    return succeeded(status, &cause, err);
}

bool find_data_set(const char *name, arena *memory, data_set_paths *paths, error *err)
{
    buckler_resource_paths found;
    return obtain_resource(name, &found, err) &&
           (paths->train = arena_copy(memory, str_of(found.train), err)) &&
           (paths->test = arena_copy(memory, str_of(found.test), err));
}

static bool list_resources(error *err)
{
    enum { NAME_COLUMNS = 26 };
    page out = {};
    const buckler_resource *r;
    for (size_t i = 0; (r = buckler_resource_at(i)); i++)
        put(&out, "%-*s%s\n", NAME_COLUMNS, r->name, r->summary);
    return page_print(&out, err);
}

static bool is_resource(const char *name)
{
    const buckler_resource *r;
    for (size_t i = 0; (r = buckler_resource_at(i)); i++)
        if (strcmp(r->name, name) == 0)
            return true;
    return false;
}

static bool download_resource(const char *name, error *err)
{
    buckler_resource_paths paths;
    if (!obtain_resource(name, &paths, err))
        return false;
    page out = {};
    put_safe(&out, str_of(paths.folder));
    put(&out, "\n");
    return page_print(&out, err);
}

static bool download(const options *o, const char *name, error *err)
{
    if (is_resource(name))
        return download_resource(name, err);
    if (is_folder(name)) {
        note("%s is a folder, so there is nothing to download", name);
        return true;
    }
    if (!download_model(name, !option_given(o, &flag_tokenizer_only), err)) {
        if (!strchr(name, '/'))
            note("--list names the data sets, lexicons and word models");
        return false;
    }
    note("%s is in the cache", name);
    return true;
}

static bool run(const options *o, error *err)
{
    if (option_given(o, &flag_list))
        return o->operands.count == 0 ? list_resources(err)
                                      : FAIL(err, ERROR_USAGE, "--list takes no name");
    if (o->operands.count == 0)
        return download(o, BUCKLER_DEFAULT_VICTIM, err) && download(o, BUCKLER_DEFAULT_MLM, err);
    for (size_t i = 0; i < o->operands.count; i++)
        if (!download(o, o->operands.items[i], err))
            return false;
    return true;
}

const command download_command = {
    .name = "download",
    .summary = "fetch models, data sets and lexicons",
    .operands = "[NAME...]",
    .description =
        "Fetches whatever is missing, so that later runs need no network. A Hugging Face "
        "model goes into Hugging Face's cache. A data set, a lexicon or one of "
        "TextAttack's word models goes into the folder that BUCKLER_DATA names, and its "
        "path is printed. Without a name, it fetches the default victim and masked "
        "language model.",
    .example = "ag_news lstm-ag-news google-bert/bert-base-uncased",
    .groups = GROUPS(OWN_FLAGS(&flag_list, &flag_tokenizer_only)),
    .run = run,
};
